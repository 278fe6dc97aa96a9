"""Panels for maps, with the outlines of the states."""

import math
from functools import cache

import numpy as np
from bokeh_sampledata import us_states
from matplotlib.axes import Axes

from .style import WIDTH, Figure, panels


def map_panels(
    number: int, lon: np.ndarray, lat: np.ndarray, on_earth: bool = True
) -> tuple[Figure, list[Axes]]:
    """Coordinates on a plane get no outlines."""
    margin = 0.04 * max(np.ptp(lon), np.ptp(lat)) or 0.01
    (west, east), (south, north) = ((v.min() - margin, v.max() + margin) for v in (lon, lat))
    stretch = 1 / np.cos(np.radians(np.clip((south + north) / 2, -80, 80))) if on_earth else 1
    tall = float(np.clip(stretch * (north - south) / (east - west), 0.35, 1.6))
    columns = min(number, 2 + math.ceil(number / 6), 5)
    figure, axes = panels(number, columns, 0.85 * tall * WIDTH / max(columns, 2) + 0.3)
    for panel in axes:
        if on_earth:
            look = {"color": "#666666", "linewidth": 0.35, "zorder": 3}
            panel.plot(*_outlines(), scalex=False, scaley=False, **look)  # type: ignore[arg-type]
        panel.set(xlim=(west, east), ylim=(south, north), aspect=stretch)
        panel.set_axis_off()
    return figure, axes


@cache
def _outlines() -> np.ndarray:
    """The Census Bureau's, as one line with gaps."""
    states = [state["geometry"] for state in us_states.records()]
    rings = [part.exterior.coords for state in states for part in getattr(state, "geoms", [state])]
    return np.concatenate([[*ring, (np.nan, np.nan)] for ring in rings]).T
