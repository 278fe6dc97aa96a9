"""The communities' shares in the plots."""

import math

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ....data.provenance import provenance_of
from ....data.variables import positions
from ....display.style import Figure, panels, short, styled
from ....store.schema import DATA, Run, opened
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
    """Shares along a gradient or time, with 95% intervals where the run has them."""
    run = opened(run, COMMUNITIES)
    best = best_fit(run, k)
    k, position = best.sizes["community"], positions(DATA.of(run), variable)
    ends = ["theta", "theta_low", "theta_high"] if has_intervals(best) else ["theta"]
    tables = [shares_of(best, end)[position.notna()] for end in ends]
    position = position.dropna()
    crowded = len(position) > MOST_POINTS
    if crowded:
        bins = _bins(position)
        tables = [table.groupby(bins).mean() for table in tables]
        position = position.groupby(bins).mean()
    figure, axes = panels(k, _columns(k), 1.35, sharex=True)
    for number, (panel, colour) in enumerate(zip(axes, colours(run, k), strict=True), 1):
        mean, *bounds = (table[number] for table in tables)
        if bounds and crowded:
            panel.fill_between(position, *bounds, color=colour, alpha=0.3, linewidth=0)
        elif bounds:
            panel.vlines(position, *bounds, color=colour, alpha=0.3, linewidth=1)
        panel.plot(position, mean, "-" if crowded else ".", color=colour, markersize=4)
        panel.set(title=f"Community {number}", ylim=(0, None))
        if position.dtype.kind == "M":
            panel.xaxis.set_major_locator(dates := AutoDateLocator(minticks=2, maxticks=6))
            panel.xaxis.set_major_formatter(ConciseDateFormatter(dates))
        else:
            panel.locator_params(
                "x",
                nbins=4 if k > 10 else 8,
                integer=position.dtype.kind == "i" or (position % 1 == 0).all(),
            )
    named = provenance_of(DATA.of(run)).named_by if variable == "plot" else None
    figure.supxlabel(short(named or variable, 60), fontsize=9)
    means = "means of plots, and of their intervals" if has_intervals(best) else "means of plots"
    figure.supylabel(f"Share ({means})" if crowded else "Share", fontsize=9)
    return figure


def _bins(position: pd.Series) -> pd.Series:
    if position.nunique() <= BINS:
        return position
    return position.rank(method="min") * BINS // (len(position) + 1)


def _columns(k: int) -> int:
    if k <= 4:
        return 1
    return 2 if k <= 10 else 4
