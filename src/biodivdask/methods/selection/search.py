"""The best partition for each number of groups.

It climbs by splitting a group, and then lets any species move to any group. From each new level it
also looks back by merging two, since a later split often shows that an earlier one was wrong.
"""

from functools import partial
from itertools import combinations
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from .data import Adjustment, GroupData
from .placing import LEAST_FALL, MOST_GROUPS, ByComposition, cost_of, refined, splits, wandering

LEVELS_PAST_BEST = 2
STARTS, NOISY_SWEEPS = 2, 4  # of the search for a split
MOST_ADJUSTMENTS = 4
WORTH_GOING_BACK = 1  # a fall in cost
DRAWS = 20


class Rung(NamedTuple):
    group: np.ndarray
    cost: float
    data: ByComposition  # adjusted under this partition


class Splitter:
    """One search for splits, with its random starts fixed."""

    def __init__(self, species: int, rng: np.random.Generator) -> None:
        self.halves = rng.random((STARTS, species)) < 0.5
        self.noise = _noise((STARTS * NOISY_SWEEPS, species, 2), rng)

    def __call__(self, data: ByComposition, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return splits(data, group, self.halves, self.noise)


def _noise(shape: tuple[int, int, int], rng: np.random.Generator) -> np.ndarray:
    """With it, a species joins each group by its posterior probability."""
    return 2 * rng.gumbel(size=shape)


def ladder(data: GroupData, most: int, rng: np.random.Generator) -> list[Rung]:
    most = min(most, MOST_GROUPS, int(np.count_nonzero(data.one_group == 0)))
    rungs, sigma = [_adjusted(data, data.one_group)], 1
    while sigma < min(most, best_sigma(rungs) + LEVELS_PAST_BEST):
        finer = _after_split(data, rungs[sigma - 1], rng)
        if sigma == len(rungs):
            rungs.append(finer)
        elif finer.cost < rungs[sigma].cost - LEAST_FALL:
            rungs[sigma] = finer
        sigma += 1
        while sigma > 2 and (better := _after_merge(data, rungs[sigma - 1], rungs[sigma - 2], rng)):
            sigma -= 1
            rungs[sigma - 1] = better
    return rungs


def best_sigma(rungs: list[Rung]) -> int:
    return int(np.argmin([rung.cost for rung in rungs])) + 1


def _after_split(data: GroupData, rung: Rung, rng: np.random.Generator) -> Rung:
    found, falls = Splitter(len(rung.group), rng)(rung.data, rung.group)
    group, _ = _shaken(rung.data, found[falls.argmax()], rng)
    return _settled(data, group)


def _after_merge(
    data: GroupData, rung: Rung, coarser: Rung, rng: np.random.Generator
) -> Rung | None:
    """Nothing, unless it beats the `coarser` one."""
    group = rung.group
    merged = [
        np.where(group == second, first, group - (group > second))
        for first, second in combinations(range(group.max() + 1), 2)
    ]
    group, cost = _shaken(coarser.data, min(merged, key=partial(cost_of, rung.data)), rng)
    if cost > coarser.cost - WORTH_GOING_BACK:
        return None
    settled = _settled(data, group)
    return settled if settled.cost < coarser.cost - WORTH_GOING_BACK else None


def _shaken(
    data: ByComposition, start: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """The better of a plain refinement and a noisy one, and its cost."""
    noise = _noise((2 * NOISY_SWEEPS, len(start), start.max() + 1), rng)
    return min(refined(data, start, noise[:0]), refined(data, start, noise), key=itemgetter(1))


def _settled(data: GroupData, group: np.ndarray) -> Rung:
    """Adjusting and refining in turn."""
    for _ in range(MOST_ADJUSTMENTS):
        rung = _adjusted(data, group)
        group, cost = refined(rung.data, group, np.zeros((0, 0, 0)))
        if cost > rung.cost - LEAST_FALL:
            break
    return rung


def _adjusted(data: GroupData, group: np.ndarray) -> Rung:
    adjusted = Adjustment(data, group).by_composition(data.values)
    return Rung(group, cost_of(adjusted, group), adjusted)


def memberships(rung: Rung, rng: np.random.Generator) -> np.ndarray:
    """By species and group, the share of a short chain's draws. An unplaced species has none."""
    groups = rung.group.max() + 1
    visited = wandering(rung.data, rung.group, _noise((DRAWS, len(rung.group), groups), rng))
    return (visited[..., None] == np.arange(groups)).mean(axis=0)
