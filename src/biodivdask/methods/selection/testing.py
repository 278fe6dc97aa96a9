"""Testing a split: would the search gain as much if the groups above it were the whole story?

A shuffle keeps each plot's model under those groups, and turns its residual over or not, by the
toss of a coin for each unit (a wild bootstrap). So no value leaves its block or its place, and
each plot keeps its own scatter.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..tree.model import TIE
from .data import Adjustment, GroupData
from .placing import LEAST_FALL
from .search import Splitter

SIGNIFICANCE = 0.05
FEWEST_TO_PASS = 20  # the fewest shuffles that can give a p-value below 5%
FAR = 1.5  # times the range of the first shuffles
PLOTS_OF_POOLED_VARIANCE = 10
_STARTS, _SHUFFLING = 2, 3


class SplitTest:
    def __init__(self, data: GroupData, group: np.ndarray, seed: int) -> None:
        self._data, self._group, self._seed = data, group, seed
        plain = Adjustment(data, group)
        self._residuals = plain.regression.residuals(data.values)
        self._adjustment = Adjustment(data, group, _precision(plain.motif, self._residuals))
        self._splitter = Splitter(len(group), np.random.default_rng([seed, _STARTS]))

    def observed(self) -> float:
        return self._gain(self._data.values)

    def shuffled(self, numbers: Iterable[int]) -> Iterator[float]:
        unit, sigma = self._data.unit, self._group.max() + 1
        for number in numbers:
            rng = np.random.default_rng([self._seed, _SHUFFLING, sigma, number])
            turned = rng.integers(2, size=unit.max() + 1)[unit]
            yield self._gain(self._data.values - 2 * turned * self._residuals)

    def _gain(self, values: np.ndarray) -> float:
        """The fall in cost from the best split of any one group."""
        _, falls = self._splitter(self._adjustment.by_composition(values), self._group)
        return float(falls.max())


def _precision(motif: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Of each motif. Unweighted, the motifs that scatter most would decide every split."""
    squares = np.square(residuals).sum(axis=0) + TIE / len(motif)
    pooled = PLOTS_OF_POOLED_VARIANCE * squares.mean()
    variance = (np.bincount(motif, squares) + pooled) / (
        np.bincount(motif) + PLOTS_OF_POOLED_VARIANCE
    )
    return np.round(np.minimum(8 * variance.max() / variance, 1000))


class Verdict(NamedTuple):
    p_value: float
    shuffles: int
    beyond_doubt: bool = False


def verdict(
    observed: float, shuffled: Iterable[float], most: int, may_pass_early: bool
) -> Verdict | None:
    """None, if more shuffles are needed.

    The test ends when so many shuffles have done as well that it can no longer pass (Besag and
    Clifford 1991), or early on if the data is further above every shuffle than they are apart.
    """
    as_good, enough, first = 0, (most + 1) // FEWEST_TO_PASS, []
    for count, value in enumerate(shuffled, 1):
        if count <= FEWEST_TO_PASS:
            first.append(value)
        as_good += value >= observed - LEAST_FALL
        if as_good == enough:
            return Verdict((as_good + 1) / (count + 1) if count == most else as_good / count, count)
        lead, apart = observed - max(first), max(first) - min(first)
        if count == most or (may_pass_early and count == FEWEST_TO_PASS and lead > apart):
            return Verdict((as_good + 1) / (count + 1), count, lead > FAR * apart)
    return None
