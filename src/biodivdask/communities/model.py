"""The model's data and parameters, and the paper's AIC."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse


class Tally(NamedTuple):
    """Counts, and the species that were not surveyed. Many plots share one such gap."""

    counts: sparse.csr_array
    gap: np.ndarray  # of each plot; 0 is none
    unsurveyed: sparse.csr_array  # (gap, species)

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Tally":
        """From a matrix in which NaN means not surveyed."""
        counts, missing = matrix.copy(), matrix.astype(np.float64, copy=True)
        counts.data, missing.data = np.nan_to_num(matrix.data), np.isnan(matrix.data) * 1.0
        for part in counts, missing:
            part.eliminate_zeros()
            part.sort_indices()
        gap, numbers = np.zeros(matrix.shape[0], np.uint32), {b"": 0}
        for plot in np.flatnonzero(np.diff(missing.indptr)):
            species = missing.indices[missing.indptr[plot] : missing.indptr[plot + 1]]
            gap[plot] = numbers.setdefault(species.tobytes(), len(numbers))
        number, first = np.unique(gap, return_index=True)
        rows = [sparse.csr_array((1, matrix.shape[1])), missing[first[number > 0]]]
        return cls(counts.astype(np.int64), gap, sparse.vstack(rows, format="csr"))

    def rows(self, plots: np.ndarray | slice) -> "Tally":
        used, gap = np.unique(np.append(0, self.gap[plots]), return_inverse=True)
        return Tally(self.counts[plots], gap[1:].astype(np.uint32), self.unsurveyed[used])

    def surveyed(self, phi: np.ndarray) -> np.ndarray:
        """For each gap, the share of each community that was surveyed. Species are phi's rows."""
        hidden = self.unsurveyed @ phi.reshape(len(phi), -1)
        return np.maximum(1 - hidden, 1e-12).reshape(-1, *phi.shape[1:])


class Cells:
    """A tally laid out for the kernels. Row i is the tally's row `order[i]`."""

    def __init__(self, tally: Tally) -> None:
        # Neighbouring plots of equal richness make the kernels' inner loops predictable.
        self.order = np.argsort(np.diff(tally.counts.indptr), kind="stable")
        self.counts = tally.counts[self.order].astype(np.float32)
        self.by_plot = _unsigned(self.counts)
        self.plot_totals = self.counts.sum(axis=1)
        self.species_totals = self.counts.sum(axis=0)
        self.individuals = int(tally.counts.sum())
        self.gaps = tally.gap[self.order], self.plot_totals, *_unsigned(tally.unsurveyed)[:2]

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
