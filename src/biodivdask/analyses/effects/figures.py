"""Effects with their intervals, the curves behind them, and predicted maps."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...display.exhibits import Exhibit, View
from ...display.maps import map_panels
from ...display.palette import FAINT, shades
from ...display.style import Figure, panels, short, styled
from ...errors import InputError
from ...store.schema import Run, opened
from ..communities.figures.colours import colours
from ..communities.names import community_names
from .variables import EFFECTS
from .words import term_in_words

MOST_PANELS = 24


def _with(run: Run, variable: str, advice: str) -> xr.Dataset:
    if variable not in (found := EFFECTS.of(run)):
        raise InputError(f"This figure needs {advice}.")
    return found


@styled
def effects(run: Run) -> Figure:
    """For each term, the change in each community's share, with its 95% interval."""
    run = opened(run, EFFECTS)
    found = _with(run, "effect", "effects of covariates").isel(term=slice(MOST_PANELS))
    k = int(found["K"])
    figure, axes = panels(found.sizes["term"], 3, 0.2 * k + 0.5, sharex=True, sharey=True)
    for number, panel in enumerate(axes):
        term = found.isel(term=number)
        mean, low, high = (100 * term[f"effect{end}"].values for end in ("", "_low", "_high"))
        panel.axvline(0, color=FAINT, linewidth=0.7)
        panel.hlines(range(k), low, high, colors=colours(run, k))
        panel.scatter(mean, range(k), 18, colours(run, k), zorder=3)
        panel.set(title=short(term_in_words(term), 40), ylim=(k - 0.5, -0.5))
    axes[0].set_yticks(range(k), [short(name, 44) for name in community_names(run, k)])
    figure.supxlabel("Change in share (percentage points)", fontsize=9)
    return figure


@styled
def curves(run: Run) -> Figure:
    """The mean shares if all plots had each value of a covariate, with 95% intervals."""
    run = opened(run, EFFECTS)
    found = _with(run, "curve", "effects of covariates")
    k, covariates = int(found["K"]), pd.unique(found["point_covariate"].values.astype(object))
    figure, axes = panels(min(len(covariates), MOST_PANELS), 3, 2.6 + 0.04 * k, sharey=True)
    for covariate, panel in zip(covariates, axes, strict=False):
        points = found.isel(point=(found["point_covariate"] == covariate).values)
        for column, colour in enumerate(colours(run, k)):
            _curve(panel, points.isel(community=column), colour, (column + 0.5) / k - 0.5)
        panel.set(xlabel=short(covariate, 40), ylim=(0, None))
    lines = [Line2D([], [], color=colour) for colour in colours(run, k)]
    names = [short(name, 44) for name in community_names(run, k)]
    figure.legend(lines, names, loc="outside lower center", ncols=3)
    figure.supylabel("Mean share", fontsize=9)
    return figure


def _curve(panel: Axes, points: xr.Dataset, colour: str, offset: float) -> None:
    mean, low, high = (points[f"curve{end}"].values for end in ("", "_low", "_high"))
    values = points["point_value"].values
    if np.isfinite(values).all():
        panel.fill_between(values, low, high, color=colour, alpha=0.2, linewidth=0)
        panel.plot(values, mean, color=colour)
        return
    at, labels = np.arange(len(mean)), [short(each, 16) for each in points["point_label"].values]
    panel.vlines(at + 0.6 * offset, low, high, color=colour, linewidth=1)
    panel.plot(at + 0.6 * offset, mean, "o", color=colour, markersize=4)
    panel.set_xticks(at, labels, rotation=90 if len("".join(labels)) > 30 else 0)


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
    figure, axes = map_panels(k, x, y, on_earth)
    is_regular = table.index.is_unique and len(set(x)) * len(set(y)) <= 4 * len(table)
    own = zip(axes, colours(run, k), community_names(run, k), strict=True)
    for column, (panel, colour, name) in enumerate(own):
        top = max(np.ceil(10 * np.nan_to_num(table[column].max()) - 1e-6), 1) / 10
        look: dict[str, Any] = {"cmap": shades(colour), "vmin": 0, "vmax": top, "rasterized": True}
        if is_regular:
            cells = table[column].unstack()
            drawn: Any = panel.pcolormesh(cells.columns, cells.index, cells, **look)
        else:
            size = np.clip(30_000 / len(x) / np.sqrt(max(k, 4)), 1, 40)
            drawn = panel.scatter(x, y, size, table[column], linewidths=0, **look)
        panel.set_title(short(name, 30 if k > 6 else 44))
        inset = panel.inset_axes((1.02, 0.1, 0.035, 0.8))
        figure.colorbar(drawn, inset, ticks=[0, top], format="%g")
        inset.tick_params(labelsize=7, length=0)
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
