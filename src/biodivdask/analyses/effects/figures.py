"""Effects with their intervals, the curves behind them, and predicted maps."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from ...display.exhibits import Exhibit, View
from ...display.maps import map_panels, share_scale
from ...display.palette import FAINT, shades
from ...display.style import LINE, Figure, across, panels, set_titles, short, styled, wrapped
from ...errors import InputError
from ...store.schema import Run, opened
from ..communities.figures.colours import add_legend, colours
from ..communities.names import community_labels
from .variables import EFFECTS
from .words import term_in_words

MOST_PANELS = 24


def _with(run: Run, variable: str, advice: str) -> xr.Dataset:
    if variable not in (found := EFFECTS.of(run)):
        raise InputError(f"This figure needs {advice}.")
    return found.load()


@styled
def effects(run: Run) -> Figure:
    """For each term, the change in each community's share, with its 95% interval."""
    run = opened(run, EFFECTS)
    found = _with(run, "effect", "effects of covariates").isel(term=slice(MOST_PANELS))
    k = int(found["K"])
    labels = [wrapped(label, 0.55 / across(2)) for label in community_labels(run, k)]
    height = LINE * k * (1.1 + max(label.count("\n") for label in labels)) + 0.3
    figure, axes = panels(found.sizes["term"], 3, height, sharex=True, sharey=True)
    for number, panel in enumerate(axes):
        term = found.isel(term=number)
        mean, low, high = (100 * term[f"effect{end}"].values for end in ("", "_low", "_high"))
        panel.axvline(0, color=FAINT, linewidth=0.7)
        panel.hlines(range(k), low, high, colors=colours(run, k))
        panel.scatter(mean, range(k), 18, colours(run, k), zorder=3)
        panel.set_ylim(k - 0.5, -0.5)
        panel.locator_params("x", nbins=4)
    axes[0].set_yticks(range(k), labels)
    set_titles(axes, [term_in_words(found.isel(term=n)) for n in range(len(axes))], 0.5)
    figure.supxlabel("Change in share (percentage points)")
    return figure


@styled
def curves(run: Run) -> Figure:
    """The mean shares if all plots had each value of a covariate, with 95% intervals."""
    run = opened(run, EFFECTS)
    found = _with(run, "curve", "effects of covariates")
    k, covariates = int(found["K"]), pd.unique(found["point_covariate"].values.astype(object))
    figure, axes = panels(min(len(covariates), MOST_PANELS), 3, 1.9, sharey=True)
    words = dict(zip(found["term_covariate"].values, found["term_words"].values, strict=True))
    for covariate, panel in zip(covariates, axes, strict=False):
        points = found.isel(point=(found["point_covariate"] == covariate).values)
        for column, colour in enumerate(colours(run, k)):
            _curve(panel, points.isel(community=column), colour, (column + 0.5) / k - 0.5)
        panel.set_xlabel(wrapped(words[covariate], 0.8 / across(3)))
    axes[0].set_ylim(0, None)
    add_legend(figure, run, k)
    figure.supylabel("Mean share")
    return figure


def _curve(panel: Axes, points: xr.Dataset, colour: str, offset: float) -> None:
    mean, low, high = (points[f"curve{end}"].values for end in ("", "_low", "_high"))
    values = points["point_value"].values
    if np.isfinite(values).all():
        panel.fill_between(values, low, high, color=colour, alpha=0.2, linewidth=0)
        panel.plot(values, mean, color=colour)
        panel.locator_params("x", nbins=4)
        return
    at, labels = np.arange(len(mean)), [short(each, 16) for each in points["point_label"].values]
    panel.vlines(at + 0.6 * offset, low, high, color=colour, linewidth=1)
    panel.plot(at + 0.6 * offset, mean, "o", color=colour, markersize=4)
    panel.set_xticks(at, labels, rotation=90 if len("".join(labels)) > 18 else 0)


@styled
def predicted_map(run: Run, uncertainty: bool = False) -> Figure:
    """Each community's expected share; or with `uncertainty`, the width of its 95% interval."""
    run = opened(run, EFFECTS)
    found = _with(run, "x", "predictions at coordinates")
    shown = found["predicted_high"] - found["predicted_low"] if uncertainty else found["predicted"]
    table = pd.DataFrame(shown.values, [found["y"].values, found["x"].values])
    table = table[np.isfinite(table.index.to_frame()).all(axis=1)]
    y, x = table.index.to_frame().to_numpy().T
    k, on_earth = int(found["K"]), json.loads(found.attrs["axes"])["in_degrees"]
    figure, axes = map_panels(community_labels(run, k), x, y, on_earth)
    drawn: list[Any] = []
    is_regular = table.index.is_unique and len(set(x)) * len(set(y)) <= 4 * len(table)
    for column, (panel, colour) in enumerate(zip(axes, colours(run, k), strict=True)):
        look: dict[str, Any] = {"cmap": shades(colour), "rasterized": True}
        if is_regular:
            cells = table[column].unstack()
            drawn.append(panel.pcolormesh(cells.columns, cells.index, cells, **look))
        else:
            size = np.clip(15_000 / len(x) / np.sqrt(max(k, 4)), 1, 25)
            drawn.append(panel.scatter(x, y, size, table[column], linewidths=0, **look))
    share_scale(drawn, "Width of the 95% interval" if uncertainty else "Predicted share")
    return figure


def gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    found = EFFECTS.of(run)
    if found["K"] == 1:
        return
    if "effect" in found:
        caption = "Changes in share, with 95% intervals. A number rises by one standard deviation."
        yield Exhibit.of(effects, run, caption)
        caption = "Mean shares if every plot had that value, with 95% intervals."
        yield Exhibit.of(curves, run, caption)
    if "x" in found and found["predicted"].notnull().any():
        caption = "Predicted shares. The map is blank where it would extrapolate."
        yield Exhibit.of(predicted_map, run, caption)
        caption = "The width of the 95% interval of each predicted share."
        widths = Exhibit.of(predicted_map, run, caption, uncertainty=True)
        yield widths._replace(name="predicted_uncertainty")
