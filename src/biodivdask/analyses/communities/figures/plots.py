"""The communities' shares in the plots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.patches import StepPatch

from ....data.provenance import provenance_of
from ....data.variables import per_plot, positions
from ....display.palette import palette
from ....display.style import (
    Figure,
    across,
    panels,
    set_titles,
    short,
    styled,
    whole_ticks,
    wrapped,
)
from ....display.text import in_words
from ....store.schema import DATA, Run, opened
from ..means import mean_shares
from ..names import community_labels
from ..queries import best_fit, has_intervals, shares_of
from ..variables import COMMUNITIES
from .categories import categories_of, legend_of_categories
from .colours import add_legend, colours

MOST_BARS, MOST_POINTS = 600, 600
MOST_NAMED = 50  # plots, along the axis
BINS = 50  # that stand for more points than the most


@styled
def shares(run: Run, k: int | None = None, by: str | None = None) -> Figure:
    """Stacked shares, by the plots' leading community; with a panel for each category `by`."""
    run = opened(run, COMMUNITIES)
    theta, categories = shares_of(best_fit(run, k)), categories_of(run, by)
    k, is_named = theta.shape[1], not by and len(theta) <= across(MOST_NAMED)
    figure, axes = panels(len(categories), 2, 1.5 if by else 2.6, sharey=True)
    for panel, rows in zip(axes, categories.values(), strict=True):
        labels = _stack(panel, theta[rows], colours(run, k))
        if is_named:
            labels = [short(label, 16) for label in labels]
            panel.set_xticks(np.arange(len(labels)) + 0.5, labels, rotation=90, fontsize="small")
    set_titles(axes, list(categories))
    figure.supylabel("Share")
    add_legend(figure, run, k)
    return figure


def _stack(panel: Axes, theta: pd.DataFrame, colours: list[str]) -> list[str]:
    """Gives the plots in their order."""
    plots = len(theta)
    theta = theta.iloc[np.lexsort([-theta.max(axis=1), theta.idxmax(axis=1)])]
    bars = theta.groupby(np.arange(plots) * min(plots, MOST_BARS) // plots).mean()
    edges, tops = np.linspace(0, plots, len(bars) + 1), bars.cumsum(axis=1)
    for number, colour in enumerate(colours, 1):
        base = tops[number] - bars[number]
        # As an artist, since fitting the axes to a patch takes far longer than drawing it.
        panel.add_artist(StepPatch(tops[number], edges, baseline=base, color=colour, linewidth=0))
    each = f", about {plots / len(bars):.0f} to a bar" if plots > 1.5 * len(bars) else ""
    panel.set(xlim=(0, plots), ylim=(0, 1), xlabel=f"Plots{each}")
    whole_ticks(panel, 5)
    return theta.index.tolist()


@styled
def along(run: Run, variable: str, k: int | None = None, by: str | None = None) -> Figure:
    """Shares along a gradient or time, with 95% intervals; in a colour for each category `by`.

    Many plots are shown as their means.
    """
    run = opened(run, COMMUNITIES)
    best, data = best_fit(run, k), DATA.of(run)
    k, position = best.sizes["community"], positions(data, variable)
    categories, crowded = categories_of(run, by), position.count() > MOST_POINTS
    figure, axes = panels_along(community_labels(run, k), position)
    for number, rows in enumerate(categories.values()):
        kept = rows & position.notna().to_numpy()
        if not kept.any():
            continue
        if crowded:
            bins = pd.factorize(_bins(position).where(kept), sort=True)[0]
            tables, at = list(mean_shares(run, bins, k)), position[kept].groupby(bins[kept]).mean()
        else:
            ends = ["theta", "theta_low", "theta_high"] if has_intervals(best) else ["theta"]
            tables, at = [shares_of(best, end).to_numpy()[kept] for end in ends], position[kept]
        for column, colour in enumerate([palette()[number]] * k if by else colours(run, k)):
            _draw_along(axes[column], at, [own[:, column] for own in tables], colour, crowded)
    axes[0].set_ylim(0, None)
    named = provenance_of(data).named_by if variable == "plot" else None
    label_along(axes, named or in_words(per_plot(data, variable)))
    figure.supylabel("Mean share" if crowded else "Share")
    if by:
        legend_of_categories(figure, categories)
    return figure


def _draw_along(
    panel: Axes, at: pd.Series, ends: list[np.ndarray], colour: str, are_means: bool
) -> None:
    if len(ends) > 1 and are_means:
        panel.fill_between(at, ends[1], ends[2], color=colour, alpha=0.3, linewidth=0)
    elif len(ends) > 1:
        panel.vlines(at, ends[1], ends[2], color=colour, alpha=0.3, linewidth=1)
    panel.plot(at, ends[0], "-" if are_means else ".", color=colour, markersize=3)


def panels_along(titles: Sequence[str], position: pd.Series) -> tuple[Figure, list[Axes]]:
    """One for each community, with an axis for these numbers or dates."""
    k = len(titles)
    figure, axes = panels(k, _columns(k), 1.15, sharex=True, sharey=True)
    set_titles(axes, titles)
    if position.dtype.kind == "M":
        axes[0].xaxis.set_major_locator(dates := AutoDateLocator(minticks=2, maxticks=6))
        axes[0].xaxis.set_major_formatter(ConciseDateFormatter(dates))
    else:
        axes[0].locator_params("x", nbins=4, integer=(position % 1 == 0).all())
    return figure, axes


def label_along(axes: Sequence[Axes], label: str) -> None:
    columns = across(_columns(len(axes)))
    for panel in axes[-columns:]:
        panel.set_xlabel(wrapped(label, 0.8 / columns))


def _bins(position: pd.Series) -> pd.Series:
    if position.nunique() <= BINS:
        return position
    return position.rank(method="min") * BINS // (position.count() + 1)


def _columns(k: int) -> int:
    if k <= 4:
        return 1
    return 2 if k <= 10 else 3
