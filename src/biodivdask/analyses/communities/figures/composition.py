"""Choosing K, and what the communities are made of."""

from itertools import pairwise

import numpy as np
import xarray as xr
from matplotlib.collections import LineCollection

from ....display.palette import BLUE, FAINT, INK
from ....display.style import LINE, Figure, across, panels, set_titles, styled, whole_ticks, wrapped
from ....display.text import plain_names
from ....methods.mixture.align import similarities
from ....methods.mixture.clumps.choice import ERRORS
from ....store.schema import Run, opened
from ..names import community_labels
from ..queries import best_fit, has_intervals
from ..variables import COMMUNITIES
from ..words import words_of
from .colours import colours

LEAST_SHOWN = 0.5  # percent of a community


@styled
def choice_of_k(run: Run) -> Figure:
    """What chooses K, and the restarts' agreement, at each K."""
    fits = COMMUNITIES.of(run)
    ks, aic, heldout = fits["K"].values, fits["aic"] - fits["aic"].min(), fits["heldout"]
    curves: list[tuple[str, xr.DataArray | None, xr.DataArray]]
    if "heldout_shortfall" in fits:
        figure, axes = panels(2, 2, 2)
        shortfall = fits["heldout_shortfall"]
        axes[0].errorbar(ks, shortfall, ERRORS * fits["heldout_error"], fmt="none", color=BLUE)
        curves = [("Held-out log-probability, below the best", None, shortfall)]
    else:
        figure, axes = panels(3, 3, 2)
        curves = [
            ("AIC above the best", aic, aic.min("replicate")),
            ("Held-out log-probability", heldout, heldout.mean("replicate")),
        ]
    curves.append(("Agreement between restarts", None, fits["stability"]))
    for panel, (title, each, line) in zip(axes, curves, strict=True):
        if each is not None:
            panel.plot(ks, each.values.T, ".", color=FAINT, markersize=3)
        panel.plot(ks, line, "o-", color=BLUE, markersize=4)
        panel.axvline(int(fits["selected_K"]), color=INK, linestyle=":", linewidth=1)
        panel.set(title=title, xlabel="Number of communities")
        whole_ticks(panel)
    axes[-1].set(xlim=axes[0].get_xlim(), ylim=(0, 1.03))
    axes[0].ticklabel_format(axis="y", style="plain")
    return figure


@styled
def splits(run: Run) -> Figure:
    """How communities split as K grows: each is joined to the most similar at the K before."""
    run = opened(run, COMMUNITIES)
    fits = [best_fit(run, k) for k in COMMUNITIES.of(run)["K"].values.tolist()]
    phis, most = [fit["phi"].values for fit in fits], fits[-1].sizes["community"]
    palette = np.array(colours(run, most))
    labels = [wrapped(label, 0.45) for label in community_labels(run, most)]
    lines = 1 + max(label.count("\n") for label in labels)
    figure, [panel] = panels(1, 1, max(2, (0.05 + LINE * lines) * most))
    for before, after in pairwise(phis):
        similarity = similarities(before, after)
        ends = [
            [(len(before), old + 1), (len(after), new + 1)]
            for new, old in enumerate(similarity.argmax(axis=0))
        ]
        widths = 0.3 + 2.5 * similarity.max(axis=0)
        panel.add_collection(
            LineCollection(ends, colors=palette[: len(after)], linewidths=widths, alpha=0.6)
        )
    for fit in fits:
        k = fit.sizes["community"]
        sizes = 6 + 250 * fit["share"].values
        panel.scatter([k] * k, fit["community"], sizes, palette[:k], edgecolors="white", zorder=2)
    panel.set(xlabel="Number of communities", ylim=(most + 0.7, 0.3))
    panel.set_yticks(range(1, most + 1), labels)
    panel.set_title(f"Named as at {most}", loc="right")
    whole_ticks(panel, across(24))
    return figure


@styled
def profiles(run: Run, k: int | None = None, top: int = 7) -> Figure:
    """Each community's leading species, with 95% intervals where the run has them."""
    run = opened(run, COMMUNITIES)
    best = best_fit(run, k)
    k, phi = best.sizes["community"], 100 * best["phi"].values
    leading = [
        np.argsort(-row, kind="stable")[: np.clip((row > LEAST_SHOWN).sum(), 1, top)] for row in phi
    ]
    names, share = plain_names(best), 0.52 / across(2)
    labels = [[wrapped(names[s], share) for s in own] for own in leading]
    lines = [np.array([1.3 + label.count("\n") for label in own]) for own in labels]
    tallest = max(map(sum, lines))
    figure, axes = panels(k, 2, 0.75 * LINE * tallest + 0.3, sharex=True)
    for row, (panel, colour) in enumerate(zip(axes, colours(run, k), strict=True)):
        heights, own = lines[row].cumsum() - lines[row] / 2, leading[row]
        panel.barh(heights, phi[row, own], 1, color=colour)
        if has_intervals(best):
            low, high = (100 * best[end].values[row, own] for end in ("phi_low", "phi_high"))
            panel.hlines(heights, low, high, color=FAINT if colour == "#000000" else INK, lw=1)
        panel.set_yticks(heights, labels[row])
        panel.set_ylim(tallest, 0)
        whole_ticks(panel, 4)
    set_titles(axes, community_labels(run, k), 0.45)
    figure.supxlabel(f"Share of the community's {words_of(best).whole} (%)")
    return figure
