"""The model's data and parameters, and the paper's AIC."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse


class Cells:
    """A count matrix laid out for the kernels. Row i is the matrix's row `order[i]`."""

    def __init__(self, counts: sparse.csr_array) -> None:
        # Neighbouring plots of equal richness make the kernels' inner loops predictable.
        self.order = np.argsort(np.diff(counts.indptr), kind="stable")
        self.counts = counts[self.order].astype(np.float32)
        self.by_plot = _unsigned(self.counts)
        self.plot_totals = self.counts.sum(axis=1)
        self.species_totals = self.counts.sum(axis=0)
        self.individuals = int(counts.sum())

    @cached_property
    def by_species(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _unsigned(self.counts.tocsc())


def _unsigned(matrix: sparse.sparray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Starts, indices and values. Unsigned indices spare numba its test for negative ones."""
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data


class Mixture(NamedTuple):
    """Shares, with communities as the last axis of both: (plot, K) and (species, K)."""

    theta: np.ndarray
    phi: np.ndarray

    @classmethod
    def from_weights(cls, theta: np.ndarray, phi: np.ndarray) -> "Mixture":
        return cls(theta / theta.sum(axis=1, keepdims=True), phi / phi.sum(axis=0))

    @classmethod
    def from_communities(cls, plots: int, phi: np.ndarray) -> "Mixture":
        return cls(np.full((plots, phi.shape[1]), 1 / phi.shape[1], np.float32), phi)

    @property
    def k(self) -> int:
        return int(self.phi.shape[1])

    def sizes(self, plot_totals: np.ndarray) -> np.ndarray:
        """Each community's individuals. Not `@`: BLAS results vary with its thread count."""
        return np.einsum("p,pk->k", plot_totals, self.theta, dtype=np.float64)


def aic(log_likelihood: np.ndarray, plots: int, species: int, k: np.ndarray) -> np.ndarray:
    return -2 * log_likelihood + 2 * (plots * (k - 1) + k * (species - 1))
