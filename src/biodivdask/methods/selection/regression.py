"""Penalised least squares on sparse terms, by conjugate gradients.

A library's solver would give last digits that depend on its number of threads, and the search
would make whole groups of those.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..compiled.kernels import apart, kernel
from ..tree.motifs import Lists, lists_of, span

MOST_STEPS = 500
NO_PENALTY = 1e-9  # settles the columns that repeat others


class Regression:
    def __init__(self, terms: Sequence[sparse.csr_array], weights: np.ndarray) -> None:
        self.columns = sparse.hstack(terms, format="csr", dtype=float)
        self.widths, self.weights = [term.shape[1] for term in terms], weights
        self._lists = lists_of(self.columns)
        self.column_squares = self.columns.power(2).T @ weights

    def coefficients(
        self,
        values: np.ndarray,
        penalties: np.ndarray | None = None,
        start: np.ndarray | None = None,
        tolerance: float = 1e-6,
    ) -> np.ndarray:
        """For each row of `values`. There is one penalty for each term."""
        by_column = np.repeat(
            np.full(len(self.widths), NO_PENALTY) if penalties is None else penalties, self.widths
        )
        found = np.zeros((len(values), len(by_column))) if start is None else start.copy()
        matrix = self._lists, self.columns.data, self.weights, by_column
        targets = np.ascontiguousarray((self.columns.T @ (values * self.weights).T).T)
        for target, solution in zip(targets, found, strict=True):
            _solve(matrix, self.column_squares + by_column, target, solution, tolerance)
        return found

    def fitted(self, coefficients: np.ndarray) -> np.ndarray:
        return (self.columns @ coefficients.T).T

    def residuals(self, values: np.ndarray) -> np.ndarray:
        return values - self.fitted(self.coefficients(values))


_Matrix = tuple[Lists, np.ndarray, np.ndarray, np.ndarray]


@kernel
def _solve(
    matrix: _Matrix, diagonal: np.ndarray, target: np.ndarray, found: np.ndarray, tolerance: float
) -> None:
    left, direction, image = np.empty_like(found), np.empty_like(found), np.empty_like(found)
    _apply(matrix, found, image)
    size = enough = 0.0
    for j in range(len(found)):
        left[j] = target[j] - image[j]
        direction[j] = left[j] / diagonal[j]
        size += left[j] * direction[j]
        enough += tolerance**2 * target[j] ** 2 / diagonal[j]
    for _ in range(MOST_STEPS):
        if size <= enough:
            break
        _apply(matrix, direction, image)
        curvature, earlier_size, size = 0.0, size, 0.0
        for j in range(len(found)):
            curvature += direction[j] * image[j]
        step = earlier_size / curvature
        for j in range(len(found)):
            found[j] += step * direction[j]
            left[j] -= step * image[j]
            size += left[j] ** 2 / diagonal[j]
        for j in range(len(found)):
            direction[j] = left[j] / diagonal[j] + size / earlier_size * direction[j]


@apart
def _apply(matrix: _Matrix, vector: np.ndarray, image: np.ndarray) -> None:
    """image = (X' W X + penalties) vector."""
    columns, entries, weights, penalties = matrix
    for j in range(len(vector)):
        image[j] = penalties[j] * vector[j]
    for plot in range(len(weights)):
        fitted = 0.0
        for e in span(columns, plot):
            fitted += entries[e] * vector[columns.item[e]]
        fitted *= weights[plot]
        for e in span(columns, plot):
            image[columns.item[e]] += entries[e] * fitted
