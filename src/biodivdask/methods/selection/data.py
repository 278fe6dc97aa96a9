"""The plots as the search for groups takes them: function = motif's mean + covariates + error."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..labels import indicators
from ..space import on_sphere, regions
from ..tree.baselines import richness_terms
from ..tree.model import total_squares
from ..tree.repeats import TreeData
from .covariates import Covariates, parameters_of, standardised
from .place import planes
from .placing import MOST_GROUPS, UNPLACED, ByComposition
from .regression import Regression

FEWEST_UNITS = 20  # neighbourhoods, for a test of them to have any power
FEWEST_TO_PLACE = 5  # plots that hold a species


@dataclass(frozen=True)
class GroupData:
    tree: TreeData
    covariates: Covariates

    @property
    def content(self) -> tuple[object, ...]:
        """All that defines it, for a hash."""
        return self.tree.content, self.covariates

    @property
    def presence(self) -> sparse.csr_array:
        return self.tree.unaveraged.assemblages.presence

    def of_plots(self, kept: np.ndarray) -> GroupData:
        model, location = self.tree.unaveraged.of_plots(kept), self.tree.location[kept]
        tree = replace(self.tree, unaveraged=model, location=location)
        return GroupData(tree, self.covariates.of_plots(kept))

    @cached_property
    def row(self) -> np.ndarray:
        """Shared by plots that count as one. Those of different places are no repeats."""
        return np.arange(len(self.tree.row)) if self.covariates.has_place else self.tree.row

    @cached_property
    def weights(self) -> np.ndarray:
        return 1 / np.bincount(self.row)[self.row]

    @cached_property
    def cluster(self) -> np.ndarray:
        """Shared by plots whose errors may be alike: visits to one place, or repeats in one row."""
        first_of_row = np.unique(self.row, return_index=True)[1]
        return np.unique(self.tree.location[first_of_row], return_inverse=True)[1][self.row]

    @cached_property
    def unit(self) -> np.ndarray:
        """Shared by plots that are one piece of evidence: a cluster, or a neighbourhood of them.

        Even within a neighbourhood, the nearest plots are the most alike.
        """
        if not self.covariates.has_place or self._neighbourhood.max() < FEWEST_UNITS:
            return self.cluster
        return self._neighbourhood[np.unique(self.cluster, return_index=True)[1]][self.cluster]

    @cached_property
    def _neighbourhood(self) -> np.ndarray:
        visits = np.bincount(self.cluster)[self.cluster]
        return regions(on_sphere(self.covariates.points), 1 / visits)[-1]

    @cached_property
    def one_group(self) -> np.ndarray:
        return np.where(self.presence.sum(axis=0) >= FEWEST_TO_PLACE, 0, UNPLACED)

    @cached_property
    def values(self) -> np.ndarray:
        """The functions, on scales at which their squares can be added up."""
        model = self.tree.unaveraged
        return (
            model.centred
            * np.nan_to_num(model.weights / total_squares(model.centred))[:, None] ** 0.5
        )

    @cached_property
    def covariate_terms(self) -> list[sparse.csr_array]:
        place = (
            planes(self._neighbourhood, self.covariates.points) if self.covariates.has_place else []
        )
        return [*self.covariates.to_remove(), *place]

    @cached_property
    def other_causes(self) -> list[sparse.csr_array]:
        """With richness, or any split would seem real wherever more species give more."""
        return [*self.covariate_terms, richness_term(self.tree.unaveraged.assemblages.richness)]

    @cached_property
    def freedom(self) -> float:
        """Visits that find a place's composition unchanged count as one."""
        cases = len(np.unique(self.cluster * len(self.cluster) + self.tree.composition))
        return max(cases - self.weights.mean() * parameters_of(self.other_causes), 1)


def richness_term(richness: np.ndarray, known: np.ndarray | None = None) -> sparse.csr_array:
    known = np.ones(len(richness), bool) if known is None else known
    return standardised(richness_terms(richness), known)


def motifs_of(presence: sparse.csr_array, group: np.ndarray) -> np.ndarray:
    """Each plot's motif, numbered from 0. Unplaced species have no part in it."""
    return motifs_among((presence @ indicators(group)).toarray() > 0)


def motifs_among(holds: np.ndarray) -> np.ndarray:
    motif = np.zeros(len(holds), int)
    for first in range(0, holds.shape[1], MOST_GROUPS):  # a stored tree may have any number
        block = holds[:, first : first + MOST_GROUPS]
        bits = block @ (1 << np.arange(block.shape[1]))
        _, motif = np.unique((motif << MOST_GROUPS) + bits, return_inverse=True)
    return motif


class Adjustment:
    """The other causes, fitted together with one partition's motifs.

    Fitted alone, they would take part of the groups' effect, and leave its shadow as more groups.
    """

    def __init__(
        self, data: GroupData, group: np.ndarray, precision: np.ndarray | None = None
    ) -> None:
        """The `precision` of each motif is a whole number, so that totals return to exactly 0."""
        self.data, self.motif = data, motifs_of(data.presence, group)
        self._weights = data.weights if precision is None else data.weights * precision[self.motif]
        self.regression = Regression([indicators(self.motif), *data.other_causes], self._weights)

    def by_composition(self, values: np.ndarray) -> ByComposition:
        """What the other causes leave of these values."""
        data, distinct = self.data, self.data.tree.unaveraged.assemblages.distinct
        coefficients, weights = self.regression.coefficients(values), self._weights
        left = values - self.regression.fitted(coefficients) + coefficients[:, self.motif]
        left -= (left * weights).sum(axis=1, keepdims=True) / weights.sum()
        weighted = left * weights / np.sqrt(weights.sum() / data.weights.sum())
        of_row = np.bincount(data.row, weights)
        squares = sum((np.bincount(data.row, each) ** 2 / of_row).sum() for each in weighted)
        plots = np.bincount(distinct.of_plot, weights).round()
        totals = np.ascontiguousarray(np.column_stack([plots, *distinct.sums(weighted)]))
        return ByComposition(distinct.of_species, totals, float(squares), float(data.freedom))
