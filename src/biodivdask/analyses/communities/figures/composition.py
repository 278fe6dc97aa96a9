"""Choosing K, and what the communities are made of."""

from itertools import pairwise

import numpy as np
import xarray as xr
from matplotlib.collections import LineCollection

from ....display.palette import BLUE, FAINT, INK
from ....display.style import Figure, panels, short, styled, whole_ticks
from ....display.text import species_names
from ....methods.mixture.align import similarities
from ....methods.mixture.clumps.choice import ERRORS
from ....store.schema import Run, opened
from ..queries import best_fit, has_intervals
from ..variables import COMMUNITIES
from ..words import words_of
from .colours import colours


@styled
def choice_of_k(run: Run) -> Figure:
    """What chooses K, and the restarts' agreement, at each K."""
    fits = COMMUNITIES.of(run)
    ks, aic, heldout = fits["K"].values, fits["aic"] - fits["aic"].min(), fits["heldout"]
    curves: list[tuple[str, xr.DataArray | None, xr.DataArray]]
    if "heldout_shortfall" in fits:
        figure, axes = panels(2, 2, 2.6)
        shortfall = fits["heldout_shortfall"]
        axes[0].errorbar(ks, shortfall, ERRORS * fits["heldout_error"], fmt="none", color=BLUE)
        curves = [("Held-out log-probability, below the best", None, shortfall)]
    else:
        figure, axes = panels(3, 3, 2.6)
        curves = [
            ("AIC above the best (lower is better)", aic, aic.min("replicate")),
            ("Held-out log-probability (higher is better)", heldout, heldout.mean("replicate")),
        ]
    curves.append(("Agreement between restarts", None, fits["stability"]))
    for panel, (title, each, line) in zip(axes, curves, strict=True):
        if each is not None:
            panel.plot(ks, each.values.T, ".", color=FAINT, markersize=3)
        panel.plot(ks, line, "o-", color=BLUE, markersize=4)
        panel.axvline(int(fits["selected_K"]), color=INK, linestyle=":", linewidth=1)
        panel.set(title=title, xlabel="K")
        whole_ticks(panel)
    axes[-1].set_ylim(0, 1.03)
    return figure


@styled
def splits(run: Run) -> Figure:
    """How communities split as K grows: each is joined to the most similar at the K before."""
    run = opened(run, COMMUNITIES)
    fits = [best_fit(run, k) for k in COMMUNITIES.of(run)["K"].values.tolist()]
    phis, most = [fit["phi"].values for fit in fits], fits[-1].sizes["community"]
    palette = np.array(colours(run, most))
    figure, [panel] = panels(1, 1, max(2.5, 0.24 * most))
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
        sizes = 8 + 500 * fit["share"].values
        panel.scatter([k] * k, fit["community"], sizes, palette[:k], edgecolors="white", zorder=2)
    panel.set(xlabel="K", ylabel="Community", ylim=(most + 0.7, 0.3), yticks=range(1, most + 1))
    whole_ticks(panel, 30)
    return figure


@styled
def profiles(run: Run, k: int | None = None, top: int = 7) -> Figure:
    """Each community's leading species, with 95% intervals where the run has them."""
    run = opened(run, COMMUNITIES)
    best = best_fit(run, k)
    k, names = best.sizes["community"], species_names(best)
    phi, top = 100 * best["phi"].values, min(top, len(names))
    figure, axes = panels(k, 3, 0.17 * top + 0.55)
    for row, (panel, colour) in enumerate(zip(axes, colours(run, k), strict=True)):
        leading = np.argsort(-phi[row], kind="stable")[:top]
        panel.barh(range(top), phi[row, leading], color=colour)
        if has_intervals(best):
            low, high = (100 * best[end].values[row, leading] for end in ("phi_low", "phi_high"))
            panel.hlines(
                range(top), low, high, color=FAINT if colour == "#000000" else INK, linewidth=1
            )
        panel.set_yticks(range(top), [short(names[s], 27) for s in leading], fontsize=8)
        panel.set(
            title=f"{row + 1}: {best['share'].values[row]:.0%} of all", ylim=(top - 0.4, -0.6)
        )
        whole_ticks(panel, 4)
    figure.supxlabel(f"Share of the community's {words_of(best).whole} (%)", fontsize=9)
    return figure
