"""What the communities share out: counts by plot and species, with their gaps."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse


class Tally(NamedTuple):
    """Counts or amounts, and the species that were not surveyed. Many plots share one such gap."""

    counts: sparse.csr_array
    gap: np.ndarray  # of each plot; 0 is none
    unsurveyed: sparse.csr_array  # (gap, species)

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Tally:
        """From a matrix in which NaN means not surveyed."""
        counts, missing = matrix.copy(), matrix.astype(np.float64, copy=True)
        counts.data = np.nan_to_num(matrix.data)
        missing.data = np.isnan(matrix.data).astype(float)
        for part in counts, missing:
            part.eliminate_zeros()
            part.sort_indices()
        gap, numbers = np.zeros(matrix.shape[0], np.uint32), {b"": 0}
        for plot in np.flatnonzero(np.diff(missing.indptr)):
            species = missing.indices[missing.indptr[plot] : missing.indptr[plot + 1]]
            gap[plot] = numbers.setdefault(species.tobytes(), len(numbers))
        number, first = np.unique(gap, return_index=True)
        rows = [sparse.csr_array((1, matrix.shape[1])), missing[first[number > 0]]]
        whole = np.all((counts.data == np.floor(counts.data)) & (counts.data < 2**53))
        values = counts.astype(np.int64 if whole else np.float64)
        return cls(values, gap, sparse.vstack(rows, format="csr"))

    def rows(self, plots: np.ndarray | slice) -> Tally:
        used, gap = np.unique(np.append(0, self.gap[plots]), return_inverse=True)
        return Tally(self.counts[plots], gap[1:].astype(np.uint32), self.unsurveyed[used])

    def capped(self, times_the_median: float) -> Tally:
        """With larger plots scaled down to that total. It is this very tally if there are none."""
        totals = self.counts.sum(axis=1)
        scale = np.minimum(times_the_median * np.median(totals) / totals, 1)
        if scale.min() == 1:
            return self
        counts = self.counts.astype(float)
        counts.data *= np.repeat(scale, np.diff(counts.indptr))
        return self._replace(counts=counts)

    def surveyed(self, phi: np.ndarray) -> np.ndarray:
        """For each gap, the share of each community that was surveyed. Species are phi's rows."""
        hidden = self.unsurveyed @ phi.reshape(len(phi), -1)
        return np.maximum(1 - hidden, 1e-12).reshape(-1, *phi.shape[1:])


class PackedTally:
    """A tally laid out for the kernels. Row i is the tally's row `order[i]`."""

    def __init__(self, tally: Tally) -> None:
        # Neighbouring plots of equal richness make the kernels' inner loops predictable.
        self.order = np.argsort(np.diff(tally.counts.indptr), kind="stable")
        self.counts = tally.counts[self.order].astype(np.float32)
        self.by_plot = _unsigned(self.counts)
        self.plot_totals = self.counts.sum(axis=1)
        self.species_totals = self.counts.sum(axis=0)
        self.individuals = int(tally.counts.sum())
        self.gap = tally.gap[self.order]
        self.gap_starts, self.gap_species, _ = _unsigned(tally.unsurveyed)

    @cached_property
    def by_species(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _unsigned(self.counts.tocsc())


def _unsigned(matrix: sparse.sparray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Starts, indices and values. Unsigned indices spare numba its test for negative ones."""
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data


def poisson(expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws in cells that were not surveyed. Their expectation can pass what NumPy takes."""
    return rng.poisson(expected.clip(max=1e15))
