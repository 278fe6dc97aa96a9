"""A tree of species, its statistics at each level, and the paper's choice among the levels."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .merges import trunk
from .model import TIE, Level, MotifModel, total_squares
from .splits import divide, first_lowest


class Scores(NamedTuple):
    r2: float
    efficiency: float
    predicting_ratio: float
    motifs: float
    r2_tree: float
    efficiency_tree: float
    aicc_tree: float


class Tree:
    def __init__(self, model: MotifModel) -> None:
        self.model = model
        self.groups: list[np.ndarray] = []
        self.scores: list[Scores] = []
        self.estimates: list[np.ndarray] = []  # (modelled or predicted, function, plot)
        self.validated = 0  # the first local maximum of efficiency, so far

    @property
    def depth(self) -> int:
        return len(self.groups)

    @property
    def chosen(self) -> int:
        return first_lowest(np.array([s.aicc_tree for s in self.scores[: self.validated]])) + 1

    def goes_on(self, fewest: int, most: int) -> bool:
        """It ends one level past the validated depth, but has `fewest` to `most` levels."""
        if self.depth >= min(most, self.model.assemblages.species):
            return False
        return self.depth < fewest or self.validated == self.depth

    def add(self, level: Level) -> None:
        model, own = self.model, level.estimates()
        predictable = ~np.isnan(own[1, 0])
        carried = np.where(predictable, own, self.estimates[-1] if self.depth else _means(model))
        modelled = np.where(np.isnan(own[0]), carried[0], own[0])  # a plot with no species
        n, m = len(predictable), level.motif_count
        squares = total_squares(model.observed)
        rss = np.square(carried - model.observed).sum(axis=2)
        # An exact fit leaves only rounding, which must not decide between levels.
        deviance = n * np.log(np.maximum(rss[0], TIE * squares) / n)
        scores = Scores(
            r2=_explained(model, modelled, slice(None)),
            efficiency=_explained(model, own[1], predictable),
            predicting_ratio=predictable.mean(),
            motifs=m,
            r2_tree=1 - model.weights @ (rss[0] / squares),
            efficiency_tree=1 - model.weights @ (rss[1] / squares),
            aicc_tree=model.weights @ deviance + 2 * m + 2 * m * (m + 1) / (n - m + 1),
        )
        rises = self.depth == 0 or scores.efficiency > self.scores[-1].efficiency + TIE
        if rises and self.validated == self.depth:
            self.validated += 1
        self.groups.append(level.group)
        self.scores.append(scores)
        self.estimates.append(carried)


def _means(model: MotifModel) -> np.ndarray:
    """The level before the first: the mean of all the plots, and of all the others."""
    others = model.centre - model.centred / max(model.assemblages.plots - 1, 1)
    return model.from_mean_scale(np.stack(np.broadcast_arrays(model.centre, others)))


def _explained(model: MotifModel, estimate: np.ndarray, plots: np.ndarray | slice) -> float:
    observed = model.observed[:, plots]
    rss = np.square(estimate[:, plots] - observed).sum(axis=1)
    return 1 - model.weights @ (rss / total_squares(observed))


def grow(
    model: MotifModel,
    start: np.ndarray,
    fewest: int,
    most: int,
    merge: Callable[[MotifModel, np.ndarray], np.ndarray] = trunk,
    divide: Callable[[Level], np.ndarray] = divide,
) -> Tree:
    """The tree through the partition `start`: merged towards the root, split towards the leaves."""
    tree, given = Tree(model), merge(model, start)
    level = Level(model, given[0])
    tree.add(level)
    while tree.goes_on(fewest, most):
        level = Level(model, given[tree.depth] if tree.depth < len(given) else divide(level))
        tree.add(level)
    return tree


def predict_by_level(
    model: MotifModel, known: np.ndarray, groups: Iterable[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """At each level, the functions of the plots that are not `known`, and the sigma behind each.

    A plot keeps its values from the last level at which a known plot of its motif shares a
    species with it. With no such level they are NaN, and sigma is 0.
    """
    predicted, used = np.array(np.nan), np.array(0)
    for sigma, group in enumerate(groups, 1):
        own = Level(model, group).estimates(known)[1][:, ~known]
        unseen = np.isnan(own[0])
        predicted, used = np.where(unseen, predicted, own), np.where(unseen, used, sigma)
        yield predicted, used
