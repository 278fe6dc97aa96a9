"""The series of shares, with its shifts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...display.exhibits import Exhibit, View
from ...display.palette import FAINT, INK
from ...display.style import Figure, styled
from ...store.schema import Run, opened
from ..communities.figures.colours import colours
from ..communities.figures.plots import label_along, panels_along
from ..communities.names import community_labels
from .variables import SHIFTS


@styled
def shifts(run: Run) -> Figure:
    """Each survey's mean shares, each regime's, and the 95% intervals of the shifts."""
    run = opened(run, SHIFTS)
    found = SHIFTS.of(run)
    k, times = found.sizes["community"], found["survey_time"].values
    names = community_labels(run, k) if "K" in found.coords else found["community"].values
    edges = np.concatenate([times[:1], found["time"].values, times[-1:]])
    figure, axes = panels_along(list(names), pd.Series(times))
    for column, (panel, colour) in enumerate(zip(axes, colours(run, k), strict=True)):
        for low, high in zip(found["time_low"].values, found["time_high"].values, strict=True):
            panel.axvspan(low, high, color=FAINT, alpha=0.3, linewidth=0)
        panel.plot(times, found["survey_share"][:, column], ".", color=colour, markersize=3)
        means = found["regime_share"].values[:, column]
        panel.step(edges, [*means, means[-1]], where="post", color=INK, linewidth=1)
        panel.set_ylim(-0.03, 1.03)
    label_along(axes, found.attrs["along"])
    figure.supylabel("Share")
    return figure


def gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    if SHIFTS.of(run).sizes["community"] > 1:
        caption = (
            "The shares along the series. Dots are surveys, lines the regimes' means, and bands "
            "the shifts' 95% intervals."
        )
        yield Exhibit.of(shifts, run, caption)
