"""The tree of species, and its scores."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ...display.exhibits import Exhibit, View
from ...display.palette import BLUE, FAINT, GREEN, INK, ORANGE
from ...display.style import (
    LINE,
    Figure,
    across,
    legend_below,
    panels,
    short,
    styled,
    whole_ticks,
    wrapped,
)
from ...display.text import plain_names
from ...errors import first_few
from ...store.schema import Run
from . import queries
from .queries import as_fitted, commonest_motifs, estimates, level_of, motif_table
from .stored import groups_of
from .variables import GROUPS
from .words import function_words, held_out_score, members

MOST_NAMED, MOTIFS_DRAWN, MOST_POINTS = 14, 24, 3000
_OTHER_SCORES = {
    "heldout_predictor": ("The predictor", BLUE, "-"),
    "heldout_ridge": ("By ridge", FAINT, "--"),
    "heldout_richness": ("By richness", FAINT, "-."),
}
LEAF_LINES = 2.2  # a leaf's first line, and the gap below it


@styled
def scores(run: Run) -> Figure:
    """The paper's scores at each sigma, and the held-out score beside simpler models."""
    tree = GROUPS.of(run)
    whole, sigma = tree.sel(replicate=0), tree["sigma"].values
    has_subsamples = tree.sizes["replicate"] > 1
    figure, axes = panels(4 if has_subsamples else 3, 2, 1.7)
    for panel, title, ending in (axes[0], "Each level", ""), (axes[1], "The tree so far", "_tree"):
        panel.plot(sigma, whole[f"r2{ending}"], "o-", color=INK, label="R²")
        panel.plot(sigma, whole[f"efficiency{ending}"], "s-", color=ORANGE, label="Efficiency")
        panel.set_title(title)
    axes[0].plot(sigma, whole["predicting_ratio"], "^-", color=BLUE, label="Predicting ratio")
    axes[2].plot(sigma, whole["aicc_tree"] - whole["aicc_tree"].min(), "o-", color=INK)
    axes[2].set_title("AICc above the best")
    if has_subsamples:
        heldout = tree["heldout_efficiency"]
        axes[3].plot(sigma, heldout.values.T, ".", color=FAINT, markersize=3)
        axes[3].plot(sigma, heldout.mean("replicate"), "D-", color=GREEN, label="Tree, held out")
        for name, (label, colour, line) in _OTHER_SCORES.items():
            if np.isfinite(score := held_out_score(tree, name)):
                axes[3].axhline(score, color=colour, linestyle=line, label=label)
        axes[3].set_title("Efficiency on unseen plots")
    for panel in axes:
        panel.axvline(int(tree["selected_sigma"]), color=INK, linestyle=":", linewidth=1)
        panel.set_xlabel("Functional groups")
        whole_ticks(panel, 6)
    keys = {
        str(line.get_label()): line
        for panel in axes
        for line in panel.get_legend_handles_labels()[0]
    }
    legend_below(figure, list(keys.values()), list(keys))
    return figure


@styled
def species_tree(run: Run, sigma: int | None = None) -> Figure:
    """The paper's tree to sigma (default: all), with how often subsamples make each split."""
    tree = groups_of(run)
    depth = tree.sizes["sigma"] if sigma is None else level_of(tree, sigma)
    levels = tree["group"].sel(replicate=0).values[:depth]
    labels = _leaf_labels(tree, levels)
    lines = sum(label.count("\n") + LEAF_LINES for label in labels.values())
    figure, [panel, side] = panels(2, 2, 0.125 * lines + 0.3, sharey=True, width_ratios=[2, 3])
    height, top = np.empty(tree.sizes["species"]), 0.0
    for group, label in labels.items():
        middle = top + label.count("\n") / 2
        side.text(0, middle, label, va="center", in_layout=False)
        height[levels[-1] == group] = middle
        top += label.count("\n") + LEAF_LINES
    _draw_branches(panel, tree, levels, height)
    panel.axvspan(int(tree["paper_sigma"]) + 0.1, depth + 0.5, color="#eeeeee", zorder=0)
    panel.set(xlabel="Functional groups", ylim=(lines - 1, -1.2), yticks=[], xlim=(1, depth + 0.5))
    panel.spines["left"].set_visible(False)
    whole_ticks(panel, across(8))
    side.set_axis_off()
    return figure


def _leaf_labels(tree: xr.Dataset, levels: np.ndarray) -> dict[int, str]:
    """For each group of the last level, from the top: its species and their selected groups."""
    leaves, names = levels[-1], np.array(plain_names(tree))
    selected = tree["selected_group"].values
    labels = {}
    for group in dict.fromkeys(leaves[np.lexsort(levels[::-1])]):
        species = np.flatnonzero(leaves == group)
        plots = tree["presence"].isel(species=species).values.sum(axis=0)
        commonest_first = species[np.argsort(-plots, kind="stable")]
        named = [f"{names[s]} [{selected[s] or '-'}]" for s in commonest_first]
        labels[group] = wrapped(first_few(named, across(MOST_NAMED)), 0.58)
    return labels


def _draw_branches(panel: Axes, tree: xr.Dataset, levels: np.ndarray, leaves: np.ndarray) -> None:
    """From the species' heights as `leaves` back to the root, joining one split at each level."""
    height, depth = leaves.copy(), len(levels)
    panel.hlines(np.unique(height), depth, depth + 0.5, color=INK)
    for level in range(depth, 1, -1):
        before, after = levels[level - 2], levels[level - 1]
        parent = next(g for g in np.unique(before) if len(set(after[before == g])) > 1)
        first, second = (after == g for g in np.unique(after[before == parent]))
        panel.vlines(level, height[first][0], height[second][0], color=INK)
        middle = (height[first][0] + height[second][0]) / 2
        height[before == parent] = middle
        panel.hlines(np.unique(height), level - 1, level, color=INK)
        together = tree["support"].isel(sigma=level - 1).values[np.ix_(first, second)]
        if np.isfinite(together).any():
            panel.annotate(
                f"{1 - np.nanmean(together):.0%}",
                (level, middle),
                (-2, 2),
                textcoords="offset points",
                ha="right",
                fontsize="small",
                color=BLUE,
            )


@styled
def modelled(run: Run, sigma: int | None = None) -> Figure:
    """The modelled function against the observed, with a bar to the prediction without the plot."""
    tree = groups_of(run)
    rows = as_fitted(estimates(tree, sigma).assign(row=tree["row"]))
    functions = rows["function"].values
    figure, axes = panels(len(functions), 2, 3)
    words = function_words(run)
    for panel, name in zip(axes, functions, strict=True):
        seen, fitted, predicted = (
            rows[n].sel(function=name).values for n in ("observed", "modelled", "predicted")
        )
        if len(seen) > MOST_POINTS:
            drawn = panel.hexbin(
                seen, fitted, gridsize=50, mincnt=1, cmap="cividis_r", linewidths=0, rasterized=True
            )
            figure.colorbar(drawn, label="Plots")
        else:
            panel.vlines(seen, fitted, predicted, color=FAINT, linewidth=0.7)
            panel.scatter(
                seen, fitted, np.clip(2000 / len(seen), 4, 20), BLUE, linewidths=0, zorder=2
            )
        panel.axline((seen.mean(),) * 2, slope=1, color=INK, linewidth=0.7)
        panel.set(xlabel=wrapped(f"Observed {words[name]}", 0.4 * 2 / across(2)), ylabel="Modelled")
        panel.locator_params(nbins=5)
    return figure


@styled
def motifs(run: Run, sigma: int | None = None) -> Figure:
    """The function of the commonest motifs: the middle half of their plots, and the range."""
    by_function = motif_table(GROUPS.of(run), sigma).groupby("function", sort=False)
    shown = min(MOTIFS_DRAWN, int(by_function.size().max()))
    figure, axes = panels(len(by_function), 2, 0.17 * shown + 0.5)
    for panel, (name, table) in zip(axes, by_function, strict=True):
        common = commonest_motifs(table, shown)[::-1]
        boxes = [
            {
                "med": m.median,
                "q1": m.q1,
                "q3": m.q3,
                "whislo": m.min,
                "whishi": m.max,
                "label": f"{short(m.Index[1])} (n = {m.plots:,})",
            }
            for m in common.itertuples()
        ]
        panel.bxp(
            boxes,
            orientation="horizontal",
            showfliers=False,
            widths=0.6,
            medianprops={"color": BLUE, "linewidth": 2},
        )
        panel.set(
            xlabel=wrapped(function_words(run)[str(name)], 0.5 / across(2)), ylabel="Groups present"
        )
        if shown < len(table):
            panel.set_title(f"{shown} commonest of {len(table):,}")
    return figure


@styled
def group_effects(run: Run) -> Figure:
    """What each selected group adds to a function, with its 95% interval."""
    tree = groups_of(run)
    by_function = queries.group_effects(tree).groupby("function", sort=False)
    labels = [
        wrapped(f"{number}: {first_few(names, 3)}", 0.45)
        for number, names in members(tree, plain=True).items()
        if number
    ]
    lines = 1.5 + max(label.count("\n") for label in labels)
    figure, axes = panels(len(by_function), 1, LINE * lines * len(labels) + 0.3)
    for panel, (name, table) in zip(axes, by_function, strict=True):
        effect, low, high = table.to_numpy().T
        heights = np.arange(len(labels))
        panel.axvline(0, color=FAINT, linewidth=0.7)
        panel.hlines(heights, low, high, color=BLUE)
        panel.plot(effect, heights, "o", color=BLUE)
        panel.set_yticks(heights, labels)
        panel.set(
            xlabel=wrapped(f"Adds to {function_words(run)[str(name)]}", 0.45),
            ylim=(len(labels) - 0.5, -0.5),
        )
    return figure


def gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    tree = GROUPS.of(run)
    if "effect" in tree and tree["effect"].notnull().any():
        caption = "What each group adds to plots whose other species are alike, with 95% intervals."
        yield Exhibit.of(group_effects, run, caption)
    caption = (
        "The paper's tree, shaded past its own choice, with how often subsamples part the same "
        "species. Each species' selected group is in brackets."
    )
    yield Exhibit.of(species_tree, run, caption).as_detail()
    caption = (
        "Scores by the number of groups. The dotted line is the selected number. Grey dots are "
        "subsamples."
    )
    yield Exhibit.of(scores, run, caption).as_detail()
    caption = (
        "Each plot as the groups model it. The line is 1:1. Any bars lead to the prediction "
        "without that plot."
    )
    yield Exhibit.of(modelled, run, caption, sigma=view.sigma).as_detail()
    if (view.sigma or tree["selected_sigma"]) > 1:
        caption = "Medians, quartiles and ranges, by the groups that a plot holds."
        yield Exhibit.of(motifs, run, caption, sigma=view.sigma)
