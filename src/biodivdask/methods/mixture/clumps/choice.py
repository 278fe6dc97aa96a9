"""Choosing K by held-out plots, and which K to try."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .replicate import FOLDS

ERRORS = 1.645  # standard errors within which a K predicts as well as the best: a test at 5%
FEWEST_PLACES = 4  # that are scored; fewer can agree by chance, and have next to no error
FIRST_K = (1, 2, 4)
RUNGS = (8, 12, 16, 24, 32, 48, 64, 96, 128, 192)
AHEAD = 4  # times the K that is being fitted
RESOLUTION = 8  # K is settled to within this fraction of itself
# In a deep table, any gain is significant. So past this many communities, each must add this share
# of all that they add to the score.
MANY, WORTHWHILE = 32, 0.001


class Choice(NamedTuple):
    ks: list[int]
    shortfall: np.ndarray  # by K: the mean log-probability of a held-out plot, below the best K's
    error: np.ndarray  # its standard error

    @property
    def selected(self) -> int:
        """The smallest K that predicts as well as the best."""
        worse = self.shortfall > ERRORS * self.error
        return self.ks[int(worse.argmin())]


def choose(scores: Mapping[int, np.ndarray], place: np.ndarray) -> Choice:
    """For each K, `scores` is by replicate and plot, with NaN where a plot was fitted."""
    ks = sorted(scores)
    times = np.isfinite(scores[ks[0]]).sum(axis=0)
    scored, unknown = times > 0, np.full(len(ks), np.nan)
    if not scored.any():
        return Choice(ks, unknown, unknown)
    by_plot = np.array([np.nansum(scores[k], axis=0, dtype=float)[scored] for k in ks])
    by_plot /= times[scored]
    means = by_plot.mean(axis=1)
    cost = WORTHWHILE * (means.max() - means[0]) * np.maximum(np.array(ks) - MANY, 0)
    gaps = by_plot[(means - cost).argmax()] - by_plot
    shortfall = gaps.mean(axis=1)
    # Visits to one place are not independent, so their differences are added up first.
    places, number = np.unique(place[scored], return_inverse=True)
    if len(places) < FEWEST_PLACES:
        return Choice(ks, shortfall, unknown)
    by_place = np.array([np.bincount(number, row) for row in gaps - shortfall[:, None]])
    error = by_place.std(axis=1, ddof=1) * np.sqrt(len(places)) / scored.sum()
    # The fits vary too, and the folds share their plots (Nadeau and Bengio 2003).
    return Choice(ks, shortfall, error * np.sqrt(1 + scored.mean() * FOLDS / (FOLDS - 1)))


def first_to_try(most: int) -> list[int]:
    return sorted({min(k, most) for k in FIRST_K})


def may_follow(fitted: Sequence[int], next_ks: Sequence[int], most: int) -> list[int]:
    """The K that could be asked for soon after the next ones, the likeliest first."""
    lowest = max((k for k in fitted if k < min(next_ks)), default=0) + 1
    highest = min((k - 1 for k in fitted if k > max(next_ks)), default=AHEAD * max(next_ks))
    others = set(range(lowest, min(highest, most) + 1)) - {*fitted, *next_ks}
    return sorted(others, key=lambda k: (k not in RUNGS, k))


def next_to_try(choice: Choice, most: int) -> list[int]:
    """Up the rungs until the score levels off, and then in on the selected K from both sides."""
    ks, selected = choice.ks, choice.selected
    if selected == ks[-1] < most:
        return [min([most, *(k for k in RUNGS if k > selected)])]
    step, at, wanted = max(1, selected // RESOLUTION), ks.index(selected), []
    if at > 0 and selected - ks[at - 1] > step:
        wanted.append((selected + ks[at - 1]) // 2)
    elif selected < ks[-1] and ks[at + 1] - selected > step:
        wanted.append((selected + ks[at + 1]) // 2)
    return wanted
