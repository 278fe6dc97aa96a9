"""Where the communities are."""

from typing import Any

import numpy as np
from scipy.stats import binned_statistic_2d

from ....data.roles import map_points, side_by_side
from ....display.maps import map_panels, share_scale
from ....display.palette import shades
from ....display.style import Figure, styled
from ....store.schema import DATA, Run, opened
from ..names import community_labels
from ..queries import best_fit
from ..variables import COMMUNITIES
from .colours import colours

MOST_POINTS, PLOTS_IN_A_CELL = 3000, 6


@styled
def maps(run: Run, k: int | None = None) -> Figure:
    """Where each community is. Many plots are shown as the means of a grid's cells."""
    run = opened(run, COMMUNITIES)
    best, points = best_fit(run, k), map_points(DATA.of(run))
    known = np.isfinite(points).all(axis=1)
    lon, lat = points[known].T
    theta, k = best["theta"].values[known], best.sizes["community"]
    lon = side_by_side(lon)
    figure, axes = map_panels(community_labels(run, k), lon, lat)
    drawn: list[Any] = []
    cells = min(90, int(np.sqrt(len(lon) / PLOTS_IN_A_CELL)))
    for row, (panel, colour) in enumerate(zip(axes, colours(run, k), strict=True)):
        look: dict[str, Any] = {"cmap": shades(colour), "vmin": 0, "rasterized": True}
        share = theta[:, row]
        if len(lon) > MOST_POINTS:
            share, *edges, _ = binned_statistic_2d(lon, lat, share, bins=cells)
            drawn.append(panel.pcolormesh(*edges, share.T, **look))
        else:
            order, size = np.argsort(share), np.clip(15_000 / len(lon) / np.sqrt(max(k, 4)), 2, 25)
            dots = panel.scatter(lon[order], lat[order], size, share[order], linewidths=0, **look)
            drawn.append(dots)
    share_scale(drawn, "Share of a plot")
    return figure
