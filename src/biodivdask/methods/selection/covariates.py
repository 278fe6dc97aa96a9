"""What the groups must not be credited with: blocks, numbers and place, as regression terms."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from ..labels import indicators
from ..space import on_sphere, regions
from ..tree.model import varies

PLOTS_FOR_A_KNOT, MOST_KNOTS = 25, 12


class Covariates(NamedTuple):
    """Each has a row for each plot."""

    blocks: np.ndarray  # labels from 0, a column for each kind
    numbers: np.ndarray
    points: np.ndarray  # longitude and latitude, or no columns

    @classmethod
    def none(cls, plots: int) -> Covariates:
        return cls(np.zeros((plots, 0), int), np.zeros((plots, 0)), np.zeros((plots, 0)))

    @property
    def has_place(self) -> bool:
        return self.points.size > 0

    def of_plots(self, kept: np.ndarray) -> Covariates:
        return Covariates(self.blocks[kept], self.numbers[kept], self.points[kept])

    def to_remove(self) -> list[sparse.csr_array]:
        """Terms that leave nothing of the blocks and numbers in the residuals."""
        everywhere = np.ones(len(self.blocks), bool)
        blocks = [indicators(labels) for labels in self.blocks.T]
        return blocks + [curve(values, everywhere) for values in self.numbers.T]

    def to_predict(self, known: np.ndarray) -> list[sparse.csr_array]:
        """Terms for shrinking. The `known` plots alone shape them."""
        terms = [indicators(labels) for labels in self.blocks.T]
        for values in self.numbers.T:
            terms += [standardised(values[:, None], known), curve(values, known)]
        if self.has_place:
            nested = regions(on_sphere(self.points), known * 1.0)[::-3]
            terms += [*map(indicators, nested), standardised(on_sphere(self.points), known)]
        return terms


def parameters_of(terms: list[sparse.csr_array]) -> int:
    """Besides the mean, which a term of blocks or a curve also holds."""
    columns = sum(len(np.unique(term.indices[term.data != 0])) for term in terms)
    return columns - sum(bool(np.allclose(term.sum(axis=1), 1)) for term in terms)


def standardised(values: np.ndarray, known: np.ndarray) -> sparse.csr_array:
    """Within the known range. A column that does not vary is 0."""
    columns = np.zeros(values.shape)
    for column, own in zip(columns.T, values.T, strict=True):
        seen = own[known]
        if varies(seen[None]):
            column[:] = (own.clip(seen.min(), seen.max()) - seen.mean()) / seen.std()
    return sparse.csr_array(columns)


def curve(values: np.ndarray, known: np.ndarray) -> sparse.csr_array:
    """Straight pieces between quantiles, and level beyond the known values."""
    count = np.clip(known.sum() // PLOTS_FOR_A_KNOT, 2, MOST_KNOTS)
    knots = np.unique(np.quantile(values[known], np.linspace(0, 1, count)))
    if len(knots) == 1:
        return indicators(np.zeros(len(values), int))
    return BSpline.design_matrix(values.clip(knots[0], knots[-1]), np.pad(knots, 1, "edge"), 1)
