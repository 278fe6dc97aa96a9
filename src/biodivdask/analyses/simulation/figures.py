"""The curves of a simulation study."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from ...display.exhibits import Exhibit, View
from ...display.palette import BLUE, GREEN, INK, OKABE_ITO, ORANGE
from ...display.style import Figure, panels, styled, whole_ticks
from ...errors import InputError
from .variables import INTERVALS, MIXTURE_TRIALS, TREE_TRIALS, VARIED

_TITLES = {
    "true_sigma": "True groups",
    "error": "Relative error",
    "plots": "Plots",
    "missing": "Plots with gaps",
}


@styled
def simulation(study: xr.DataTree | xr.Dataset) -> Figure:
    """Medians and quartiles along the varied setting; for a gradient, its first replicate.

    With several varied settings, give one group of the study with the others selected.
    """
    parts = (
        [study] if isinstance(study, xr.Dataset) else [node.to_dataset() for node in study.leaves]
    )
    if any(TREE_TRIALS.find(each) is None and MIXTURE_TRIALS.find(each) is None for each in parts):
        raise InputError("Give a simulation, or one of its groups.")
    if set(INTERVALS) <= set(parts[0]):
        return _gradient(parts[0].isel(replicate=0))
    figure, axes = panels(3 * len(parts), 3, 2.2)
    for row, trials in enumerate(parts):
        if len(varied := [name for name in VARIED if name in trials.dims]) > 1:
            raise InputError(f"Select one value of all but one of {varied}.")
        if not varied:
            varied = ["plots"]
            trials = trials.drop_vars("plots").expand_dims(plots=[trials["plots"].item()])
        [name] = varied
        own = axes[3 * row : 3 * row + 3]
        draw = _mixtures if TREE_TRIALS.find(trials) is None else _trees
        draw(own, trials, trials[name].values)
        for panel in own:
            _along(panel, trials[name])
            if panel.get_legend_handles_labels()[0]:
                panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=2)
    return figure


def _along(panel: Axes, values: xr.DataArray) -> None:
    panel.set_xlabel(_TITLES[str(values.name)])
    if values.name == "true_sigma":
        whole_ticks(panel)
    elif values.min() > 0:
        ticks = values.values[:: math.ceil(len(values) / 5)]
        panel.set_xscale("log")
        panel.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        panel.minorticks_off()


def _band(panel: Axes, x: np.ndarray, values: xr.DataArray, colour: str, label: str = "") -> None:
    low, middle, high = values.astype(float).quantile([0.25, 0.5, 0.75], "replicate")
    panel.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    panel.plot(x, middle, "o-", color=colour, markersize=4, label=label)


def _trees(axes: list[Axes], trials: xr.Dataset, x: np.ndarray) -> None:
    chosen = trials.sel(sigma=trials["chosen_sigma"])
    _band(axes[0], x, chosen["r2_tree"], INK, "Tree R²")
    _band(axes[0], x, chosen["efficiency_tree"], ORANGE, "Efficiency")
    _band(axes[1], x, trials["chosen_sigma"], INK, "The paper's rule")
    if "selected_sigma" in trials:
        _band(axes[1], x, trials["selected_sigma"], GREEN, "Default")
    axes[1].plot(x, np.broadcast_to(trials["true_sigma"], x.shape), ":", color=BLUE, label="Truth")
    _band(axes[2], x, trials["jaccard"], BLUE, "True groups")
    if "plots" in trials.dims:
        _band(axes[2], x, trials["jaccard_merged"], ORANGE, "Largest two merged")
    for panel, title in zip(axes, ["Fit", "Groups chosen", "Jaccard index"], strict=True):
        panel.set_title(title)


def _mixtures(axes: list[Axes], trials: xr.Dataset, x: np.ndarray) -> None:
    _band(axes[0], x, trials["similarity"], BLUE)
    _band(axes[1], x, trials["selected_K"], INK)
    axes[1].axhline(int(trials["true_K"]), linestyle=":", color=BLUE, label="Truth")
    axes[2].plot(x, trials["recovered"].mean("replicate"), "o-", color=BLUE)
    axes[2].set_ylim(-0.03, 1.03)
    titles = ["Similarity of the worst community", "K chosen", "Share of trials recovered"]
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(title)


def _gradient(trial: xr.Dataset) -> Figure:
    cases = [trial.sel(missing=m) for m in trial["missing"]] if "missing" in trial.dims else [trial]
    clusterings = trial.sizes.get("method", 0)
    figure, axes = panels(2 * len(cases) + (1 if clusterings else 0), 2, 1.9)
    for row, case in enumerate(cases):
        for panel, name, dim in zip(
            axes[2 * row :], ("theta", "phi"), ("plot", "species"), strict=False
        ):
            x = np.arange(case.sizes[dim]) + 1
            for number, colour in zip(case["community"], OKABE_ITO, strict=False):
                one = case.sel(community=number)
                panel.fill_between(
                    x,
                    one[f"{name}_low"],
                    one[f"{name}_high"],
                    color=colour,
                    alpha=0.35,
                    linewidth=0,
                )
                panel.plot(
                    x, one[f"true_{name}"], color=colour, linewidth=1 if dim == "plot" else 0.5
                )
            gaps = (
                f"gaps in {float(case['missing']):.0%} of the plots"
                if case["missing"]
                else "complete"
            )
            panel.set(title=f"True {name} and its 95% intervals: {gaps}", xlabel=dim.capitalize())
    if clusterings:
        axes[-1].imshow(
            (trial["cluster"] + 2) % 8,
            aspect="auto",
            cmap=ListedColormap(OKABE_ITO),
            vmin=-0.5,
            vmax=7.5,
            interpolation="nearest",
        )
        axes[-1].set_yticks(range(clusterings), trial["method"].values)
        axes[-1].set(title="Clusters of the complete data", xlabel="Plot")
    return figure


def gallery(study: xr.DataTree, view: View) -> Iterator[Exhibit]:
    """Along the last varied setting: one figure for each case of the others."""
    trials = next(iter(study.children.values())).to_dataset()
    others = [name for name in VARIED if name in trials.dims][:-1]
    for values in product(*(trials[name].values for name in others)):
        case = dict(zip(others, values, strict=True))
        name = "_".join(["simulation", *(f"{name}_{value:g}" for name, value in case.items())])
        yield Exhibit(name, partial(simulation, trials.sel(case) if case else study), "")
