"""The communities' shares in the plots."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ....data.provenance import provenance_of
from ....data.variables import positions
from ....display.style import Figure, panels, short, styled
from ....store.schema import DATA, Run, opened
from ..means import mean_shares
from ..queries import best_fit, has_intervals, shares_of
from ..variables import COMMUNITIES
from .colours import colours

MOST_BARS, MOST_POINTS = 600, 600
MOST_NAMED = 60  # plots, along the axis
BINS = 50  # that stand for more points than the most


@styled
def shares(run: Run, k: int | None = None) -> Figure:
    """Stacked shares, with the plots in the order of their leading community."""
    run = opened(run, COMMUNITIES)
    theta = shares_of(best_fit(run, k))
    plots, k = theta.shape
    theta = theta.iloc[np.lexsort([-theta.max(axis=1), theta.idxmax(axis=1)])]
    bars = theta.groupby(np.arange(plots) * min(plots, MOST_BARS) // plots).mean()
    edges, tops = np.linspace(0, plots, len(bars) + 1), bars.cumsum(axis=1)
    figure, [panel] = panels(1, 1, 3.4)
    for number, colour in enumerate(colours(run, k), 1):
        base = tops[number] - bars[number]
        panel.stairs(tops[number], edges, baseline=base, fill=True, color=colour, label=str(number))
    panel.set(xlim=(0, plots), ylim=(0, 1), ylabel="Share", xlabel="Plots")
    if plots > 1.5 * len(bars):
        panel.set_xlabel(f"Plots (each bar is the mean of about {plots / len(bars):.0f})")
    if plots <= MOST_NAMED:
        panel.set_xticks(
            edges[1:] - 0.5, [short(p, 16) for p in theta.index], rotation=90, fontsize=7
        )
    figure.legend(title="Community", loc="outside right upper", ncols=math.ceil(k / 14))
    return figure


@styled
def along(run: Run, variable: str, k: int | None = None) -> Figure:
    """Shares along a gradient or time: of each plot, or of many the means, with 95% intervals."""
    run = opened(run, COMMUNITIES)
    best = best_fit(run, k)
    k, position = best.sizes["community"], positions(DATA.of(run), variable)
    known = position.notna().to_numpy()
    if crowded := known.sum() > MOST_POINTS:
        bins = pd.factorize(_bins(position), sort=True)[0]
        tables = list(mean_shares(run, bins, k))
        position = position[known].groupby(bins[known]).mean()
    else:
        ends = ["theta", "theta_low", "theta_high"] if has_intervals(best) else ["theta"]
        tables, position = [shares_of(best, end).to_numpy()[known] for end in ends], position[known]
    figure, axes = panels_along(k, position)
    for column, (panel, colour) in enumerate(zip(axes, colours(run, k), strict=True)):
        mean, *bounds = (table[:, column] for table in tables)
        if bounds and crowded:
            panel.fill_between(position, bounds[0], bounds[1], color=colour, alpha=0.3, linewidth=0)
        elif bounds:
            panel.vlines(position, bounds[0], bounds[1], color=colour, alpha=0.3, linewidth=1)
        panel.plot(position, mean, "-" if crowded else ".", color=colour, markersize=4)
        panel.set_ylim(0, None)
    named = provenance_of(DATA.of(run)).named_by if variable == "plot" else None
    figure.supxlabel(short(named or variable, 60), fontsize=9)
    figure.supylabel("Mean share" if crowded else "Share", fontsize=9)
    return figure


def panels_along(k: int, position: pd.Series) -> tuple[Figure, list[Axes]]:
    """One for each community, with an axis for these numbers or dates."""
    figure, axes = panels(k, _columns(k), 1.35, sharex=True)
    for number, panel in enumerate(axes, 1):
        panel.set_title(f"Community {number}")
        if position.dtype.kind == "M":
            panel.xaxis.set_major_locator(dates := AutoDateLocator(minticks=2, maxticks=6))
            panel.xaxis.set_major_formatter(ConciseDateFormatter(dates))
        else:
            panel.locator_params("x", nbins=4 if k > 10 else 8, integer=(position % 1 == 0).all())
    return figure, axes


def _bins(position: pd.Series) -> pd.Series:
    if position.nunique() <= BINS:
        return position
    return position.rank(method="min") * BINS // (position.count() + 1)


def _columns(k: int) -> int:
    if k <= 4:
        return 1
    return 2 if k <= 10 else 4
