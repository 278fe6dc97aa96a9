"""The clump model's parameters, and what it asks of a way of observing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ....source import code_hash
from ...compiled.kernels import in_kernels
from ...compiled.randoms import Randoms
from ..tally import Tally

STRETCH = 4096  # cells
STORED = ("phi", "alpha", "clumps_shape", "clumps_mean", "clump_size", "clump_shape")


class Parameters(NamedTuple):
    """All that plots share. Draws have further axes in front."""

    phi: np.ndarray  # (community, species): shares of clumps
    alpha: np.ndarray  # (community,)
    clumps: np.ndarray  # the shape and the mean of the gamma distribution of N
    size: np.ndarray  # (species,): the mean of a clump
    shape: np.ndarray  # of the gamma distribution of a clump's amount; else 1

    @classmethod
    def stacked(cls, draws: Iterable[Parameters]) -> Parameters:
        return cls(*map(np.stack, zip(*draws, strict=True)))

    @property
    def k(self) -> int:
        return int(self.alpha.shape[-1])

    def at(self, index: Any) -> Parameters:
        return Parameters(*(values[index] for values in self))

    def mean(self) -> Parameters:
        return Parameters(*(values.mean(axis=0, dtype=float) for values in self))

    def arrays(self) -> dict[str, np.ndarray]:
        """As they are stored, with phi as its composition."""
        return {
            "phi": self.composition().astype(np.float32),
            "alpha": self.alpha,
            "clumps_shape": self.clumps[..., 0],
            "clumps_mean": self.clumps[..., 1],
            "clump_size": self.size,
            "clump_shape": self.shape,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Parameters:
        size = arrays["clump_size"]
        weights = arrays["phi"] / size[..., None, :]
        phi = (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32)
        clumps = np.stack([arrays["clumps_shape"], arrays["clumps_mean"]], axis=-1)
        return cls(phi, arrays["alpha"], clumps, size, arrays["clump_shape"])

    def composition(self) -> np.ndarray:
        """phi as shares of individuals, or of the amount."""
        weights = self.phi * self.size[..., None, :]
        return weights / weights.sum(axis=-1, keepdims=True)

    def shares(self, intensity: np.ndarray) -> np.ndarray:
        """theta as shares of individuals or of the amount, from expected clumps by community."""
        sizes = (self.phi * self.size).sum(axis=1)
        weights = intensity * (sizes / sizes.max()).astype(np.float32)
        return weights / np.einsum("pk->p", weights)[:, None]


class Records(NamedTuple):
    """A tally's non-zero cells and gaps, for the kernels."""

    starts: np.ndarray  # of each plot's
    plot: np.ndarray
    species: np.ndarray
    value: np.ndarray
    by_value: np.ndarray  # the cells, in an order that makes branches on their values predictable
    species_totals: np.ndarray
    gap: np.ndarray  # of each plot
    gap_starts: np.ndarray
    gap_species: np.ndarray

    @classmethod
    def of(cls, tally: Tally) -> Records:
        table = tally.counts.tocoo()
        return cls(
            starts=tally.counts.indptr.astype(np.uint64),
            plot=table.row.astype(np.uint32),
            species=table.col.astype(np.uint32),
            value=table.data.astype(float),
            by_value=_by_value(table.data),
            species_totals=tally.counts.sum(axis=0).astype(float),
            gap=tally.gap,
            gap_starts=tally.unsurveyed.indptr.astype(np.uint64),
            gap_species=tally.unsurveyed.indices.astype(np.uint32),
        )


def _by_value(values: np.ndarray) -> np.ndarray:
    """Within each stretch of cells that fits the processor's cache."""
    kinds = np.minimum(values, 255).astype(np.uint8)
    firsts = range(0, len(values) + 1, STRETCH)
    orders = [first + kinds[first : first + STRETCH].argsort(kind="stable") for first in firsts]
    return np.concatenate(orders).astype(np.uint32)


class Observing(Protocol):
    """How clumps become data. Each way is a named tuple of arrays, in a file of `observing/`."""

    @classmethod
    def of(cls, cells: Records, size: np.ndarray, shape: float) -> Self: ...

    @staticmethod
    def first_sizes(cells: Records) -> np.ndarray: ...

    @staticmethod
    def parameters(species: int) -> int: ...

    def sizes(self) -> tuple[np.ndarray, float]:
        """The `size` and `shape` that would make it again."""

    @in_kernels
    def draw_clumps(
        self, cells: Records, cell: int, expected: float, randoms: Randoms, rng: np.random.Generator
    ) -> int:
        """Given the cell's value, and the number that was expected before seeing it."""

    @in_kernels
    def log_odds(self, cells: Records, cell: int, expected: float) -> float:
        """Of the cell's value against a zero, with its clumps summed out."""

    @in_kernels
    def learn(
        self, cells: Records, clumps: np.ndarray, by_species: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Draw its own parameters in place, given the clumps of each cell and each species."""

    @staticmethod
    def values(
        parameters: Parameters, species: np.ndarray, clumps: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """What a survey might record in cells of these species that hold these many clumps."""


@dataclass(frozen=True)
class Survey:
    """Plots of which none is empty, and how they were observed."""

    tally: Tally
    way: type[Observing]

    @property
    def content(self) -> object:
        return self.tally, code_hash(self.way.__module__), self.way.__name__

    def aic(self, log_likelihood: np.ndarray, k: np.ndarray) -> np.ndarray:
        """It counts phi, alpha, the prior of N, and the way's own parameters."""
        species = self.tally.counts.shape[1]
        count = k * (species - 1) + np.where(k > 1, k, 0) + 2 + self.way.parameters(species)
        return -2 * log_likelihood + 2 * count

    def rows(self, plots: np.ndarray | slice) -> Survey:
        return Survey(self.tally.rows(plots), self.way)
