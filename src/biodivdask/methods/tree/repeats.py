"""The plots as sampled: which of them repeat one another, and so must be kept together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .assemblages import by_first_appearance
from .model import MotifModel

FOLDS = 5
_FOLDING = 0


@dataclass(frozen=True)
class TreeData:
    unaveraged: MotifModel
    location: np.ndarray  # shared by the visits of one place
    averaged: bool  # whether plots of one composition make one row
    start: np.ndarray  # the partition that every tree passes through

    @property
    def content(self) -> tuple[object, ...]:
        """All that a tree of it depends on, for a hash."""
        return self.unaveraged.content, self.location, self.averaged, self.start

    @property
    def composition(self) -> np.ndarray:
        return self.unaveraged.assemblages.distinct.of_plot

    @cached_property
    def row(self) -> np.ndarray:
        return self.composition if self.averaged else np.arange(len(self.location))

    @cached_property
    def model(self) -> MotifModel:
        if not self.averaged:
            return self.unaveraged
        distinct = self.unaveraged.of_plots(self.unaveraged.assemblages.distinct.first_plot)
        return replace(
            distinct, observed=self.unaveraged.assemblages.distinct.means(self.unaveraged.observed)
        )

    @cached_property
    def unit(self) -> np.ndarray:
        """Numbers the sets of plots that a composition or a location links."""
        n = len(self.location)
        links = sparse.coo_array(
            (np.ones(n), (self.composition, n + self.location)), (2 * n, 2 * n)
        )
        _, component = connected_components(links, directed=False)
        return by_first_appearance(component[self.composition])[0]

    def held_out(self, subsample: int, seed: int) -> np.ndarray:
        """A fifth of the units, as a mask of plots. Five subsamples hold out every plot once."""
        repeat, fold = divmod(subsample, FOLDS)
        order = np.random.default_rng([seed, _FOLDING, repeat]).permutation(self.unit.max() + 1)
        return order[self.unit] % FOLDS == fold

    def rows_of(self, plots: np.ndarray) -> np.ndarray:
        return np.bincount(self.row, plots) > 0
