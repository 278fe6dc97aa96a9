"""Where the communities are."""

from typing import Any

import numpy as np
from scipy.stats import binned_statistic_2d

from ....data.roles import map_points
from ....display.maps import map_panels
from ....display.palette import shades
from ....display.style import Figure, styled
from ....store.schema import DATA, Run, opened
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
    figure, axes = map_panels(k, lon, lat)
    cells = min(90, int(np.sqrt(len(lon) / PLOTS_IN_A_CELL)))
    for row, (panel, colour) in enumerate(zip(axes, colours(run, k), strict=True)):
        look: dict[str, Any] = {"cmap": shades(colour), "vmin": 0, "rasterized": True}
        share = theta[:, row]
        if len(lon) > MOST_POINTS:
            share, *edges, _ = binned_statistic_2d(lon, lat, share, bins=cells)
            drawn: Any = panel.pcolormesh(*edges, share.T, **look)
        else:
            order, size = np.argsort(share), np.clip(30_000 / len(lon) / np.sqrt(max(k, 4)), 3, 40)
            drawn = panel.scatter(lon[order], lat[order], size, share[order], linewidths=0, **look)
        tenths = np.ceil(10 * np.nanquantile(share, 0.998) - 1e-6)
        top = max(tenths, 1) / 10
        drawn.set_clim(0, top)
        panel.set_title(f"Community {row + 1}")
        inset = panel.inset_axes((1.02, 0.1, 0.035, 0.8))
        figure.colorbar(
            drawn,
            inset,
            ticks=[0, top],
            format="%g",
            extend="max" if np.nanmax(share) > top + 1e-6 else "neither",
        )
        inset.tick_params(labelsize=7, length=0)
    return figure
