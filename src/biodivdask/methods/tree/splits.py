"""The divisive search: the best way to split one group in two."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .model import TIE, Level
from .moves import rss_changes

# Given the species that stay and those that have moved: the change in RSS if each stayer moves.
Evaluator = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Split(NamedTuple):
    moved: np.ndarray
    change: float


def first_lowest(values: np.ndarray) -> int:
    return int(np.argmax(values <= values.min() + TIE))


def best_split(members: np.ndarray, evaluate: Evaluator) -> Split:
    """Isolate the best species, then move the best after it while RSS falls. One must stay."""
    moved, change = np.zeros(len(members), bool), 0.0
    for step in range(len(members) - 1):
        changes = evaluate(members[~moved], members[moved])
        best = first_lowest(changes)
        if step > 0 and changes[best] >= -TIE:
            break
        moved[np.flatnonzero(~moved)[best]] = True
        change += changes[best]
    return Split(members[moved], change)


def split_here(level: Level, members: np.ndarray) -> Split:
    return best_split(members, partial(rss_changes, level))


def divisible_groups(level: Level) -> list[np.ndarray]:
    return [np.flatnonzero(level.group == g) for g in np.flatnonzero(np.bincount(level.group) > 1)]


def after_best(level: Level, splits: Sequence[Split]) -> np.ndarray:
    """The next level's partition, in which the new group takes the next number."""
    group = level.group.copy()
    group[splits[first_lowest(np.array([split.change for split in splits]))].moved] = level.sigma
    return group


def divide(level: Level) -> np.ndarray:
    return after_best(level, [split_here(level, members) for members in divisible_groups(level)])
