"""The number of groups that the data supports: splits that lower the cost, and are no chance."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..tree.assemblages import by_first_appearance
from ..tree.validation import Arrays
from .data import GroupData
from .placing import UNPLACED
from .search import best_sigma, ladder
from .testing import FEWEST_TO_PASS, SIGNIFICANCE, SplitTest, Verdict, verdict

_SEARCHING = 5


def partitions(data: GroupData, most: int, seed: int) -> Arrays:
    """From one group up to the partition of least cost, each with its largest group first."""
    rungs = ladder(data, most, np.random.default_rng([seed, _SEARCHING]))
    return {"group": np.array([_by_size(rung.group) for rung in rungs[: best_sigma(rungs)]])}


def _by_size(group: np.ndarray) -> np.ndarray:
    placed, numbered = group != UNPLACED, group.copy()
    labels, _ = by_first_appearance(group[placed])
    numbered[placed] = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
    return numbered


def gains(data: GroupData, group: np.ndarray, numbers: range, seed: int) -> Arrays:
    """The first of a test's sets of shuffles also has the data's own gain."""
    test = SplitTest(data, group, seed)
    observed = {} if numbers.start else {"observed": np.array(test.observed())}
    return observed | {"shuffled": np.array([*test.shuffled(numbers)])}


def supported(levels: np.ndarray, test: Callable[[int], Verdict]) -> np.ndarray:
    """The finest partition that is reached by passing tests. Each is of the split to a sigma.

    Where groups act only together, an early split may fail and a later one be beyond doubt. If so
    many groups are needed then fewer will not do, so the count starts there.
    """
    sigma = next((finer for finer in range(len(levels), 1, -1) if test(finer).beyond_doubt), 1)
    while sigma < len(levels) and test(sigma + 1).p_value <= SIGNIFICANCE:
        sigma += 1
    # With one group, no species is too rare to place.
    return levels[sigma - 1] if sigma > 1 else np.zeros_like(levels[0])


def select(data: GroupData, most: int, seed: int) -> np.ndarray:
    """All of it in one call, and with the fewest shuffles that can pass, for simulations."""
    levels, shuffles = partitions(data, most, seed)["group"], FEWEST_TO_PASS - 1

    @cache
    def test(sigma: int) -> Verdict:
        split = SplitTest(data, levels[sigma - 2], seed)
        end = verdict(split.observed(), split.shuffled(range(shuffles)), shuffles, False)
        assert end  # it had all its shuffles
        return end

    return supported(levels, test)
