"""Maps, with the outlines of the states."""

from functools import cache
from typing import Any

import numpy as np
from bokeh_sampledata import us_states
from matplotlib.axes import Axes
from scipy.stats import binned_statistic_2d

from ..errors import InputError
from ..queries.communities import best_fit, coordinates
from ..queries.parts import Run, part
from .style import WIDTH, Figure, colours, panels, shades, styled

MOST_POINTS, PLOTS_IN_A_CELL = 3000, 6


@styled
def maps(run: Run, k: int | None = None) -> Figure:
    """Where each community is. Many plots are shown as the means of a grid's cells."""
    best, place = best_fit(run, k), coordinates(part(run, "data"))
    if place is None:
        raise InputError(
            "A map needs the plots' `lat` and `lon` in degrees. Read them as metadata."
        )
    known = np.isfinite(place).all(axis=0)
    (lon, lat), theta, k = place[:, known], best["theta"].values[known], best.sizes["community"]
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
        drawn.set_clim(0, top := max(0.1, np.ceil(10 * np.nanquantile(share, 0.998) - 1e-6) / 10))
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


def map_panels(number: int, lon: np.ndarray, lat: np.ndarray) -> tuple[Figure, list[Axes]]:
    margin = 0.04 * max(np.ptp(lon), np.ptp(lat)) or 0.01
    (west, east), (south, north) = ((v.min() - margin, v.max() + margin) for v in (lon, lat))
    stretch = 1 / np.cos(np.radians(np.clip((south + north) / 2, -80, 80)))
    tall = float(np.clip(stretch * (north - south) / (east - west), 0.35, 1.6))
    columns = min(number, 5 if number > 12 else 4 if number > 6 else 3)
    figure, axes = panels(number, columns, 0.85 * tall * WIDTH / max(columns, 2) + 0.3)
    for panel in axes:
        panel.plot(
            *_outlines(), color="#666666", linewidth=0.35, zorder=3, scalex=False, scaley=False
        )
        panel.set(xlim=(west, east), ylim=(south, north), aspect=stretch)
        panel.set_axis_off()
    return figure, axes


@cache
def _outlines() -> np.ndarray:
    """The Census Bureau's, as one line with gaps."""
    states = [state["geometry"] for state in us_states.records()]
    rings = [part.exterior.coords for state in states for part in getattr(state, "geoms", [state])]
    return np.concatenate([[*ring, (np.nan, np.nan)] for ring in rings]).T
