"""The plots as sampled: which of them repeat one another, and so must be kept together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .model import Model

FOLDS = 5
_FOLDING, _SHUFFLING = 0, 1


@dataclass(frozen=True)
class Survey:
    plots: Model  # with every plot on its own
    location: np.ndarray  # shared by the visits of one place
    averaged: bool  # whether plots of one composition make one row
    start: np.ndarray  # the partition that every tree passes through

    @property
    def composition(self) -> np.ndarray:
        return self.plots.assemblages.distinct.of_plot

    @cached_property
    def row(self) -> np.ndarray:
        return self.composition if self.averaged else np.arange(len(self.location))

    @cached_property
    def model(self) -> Model:
        if not self.averaged:
            return self.plots
        distinct = self.plots.of_plots(np.unique(self.row, return_index=True)[1])
        return replace(distinct, observed=self._by_row(self.plots.observed))

    def _by_row(self, observed: np.ndarray) -> np.ndarray:
        sums = np.array([np.bincount(self.row, function) for function in observed])
        return sums / np.bincount(self.row)

    @cached_property
    def unit(self) -> np.ndarray:
        """Numbers the sets of plots that a composition or a location links."""
        n = len(self.location)
        links = sparse.coo_array(
            (np.ones(n), (self.composition, n + self.location)), (2 * n, 2 * n)
        )
        return _by_first_appearance(
            connected_components(links, directed=False)[1][self.composition]
        )

    def held_out(self, split: int, seed: int) -> np.ndarray:
        """A fifth of the units, as a mask of plots. Each five splits hold out every plot once."""
        repeat, fold = divmod(split, FOLDS)
        order = np.random.default_rng([seed, _FOLDING, repeat]).permutation(self.unit.max() + 1)
        return order[self.unit] % FOLDS == fold

    def rows_of(self, plots: np.ndarray) -> np.ndarray:
        return np.bincount(self.row, plots) > 0

    def shuffled(self, number: int, seed: int) -> Model:
        """Each location takes another's functions, visit for visit, repeated if too few."""
        visits, plots = np.bincount(self.location), np.argsort(self.location, kind="stable")
        first, taker = visits.cumsum() - visits, self.location[plots]
        giver = np.random.default_rng([seed, _SHUFFLING, number]).permutation(len(visits))[taker]
        visit = (np.arange(len(plots)) - first[taker]) % visits[giver]
        observed = np.empty_like(self.plots.observed)
        observed[:, plots] = self.plots.observed[:, plots[first[giver] + visit]]
        return replace(self.model, observed=self._by_row(observed))


def _by_first_appearance(labels: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
