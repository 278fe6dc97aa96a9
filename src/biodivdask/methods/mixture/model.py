"""The mixture's parameters, and what it asks of a way of observing plots."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from .tally import Tally


class Mixture(NamedTuple):
    """Shares, with communities as the last axis of both: (plot, K) and (species, K)."""

    theta: np.ndarray
    phi: np.ndarray

    @classmethod
    def from_weights(cls, theta: np.ndarray, phi: np.ndarray) -> Mixture:
        return cls(theta / theta.sum(axis=1, keepdims=True), phi / phi.sum(axis=0))

    @classmethod
    def from_communities(cls, plots: int, phi: np.ndarray) -> Mixture:
        return cls(np.full((plots, phi.shape[1]), 1 / phi.shape[1], np.float32), phi)

    @property
    def k(self) -> int:
        return int(self.phi.shape[1])

    def sizes(self, plot_totals: np.ndarray) -> np.ndarray:
        """Each community's individuals. Not `@`: BLAS results vary with its thread count."""
        return np.einsum("p,pk->k", plot_totals, self.theta, dtype=np.float64)


class Observed(Protocol):
    """Plots as they were observed. Each way of observing is one file in `observing/`.

    The search and the chains see only the `tally`: independent draws from each plot's mixture.
    All that depends on how those draws become the data is here.
    """

    @property
    def tally(self) -> Tally: ...

    @property
    def content(self) -> object:
        """All that defines it, for a hash."""

    def rows(self, plots: np.ndarray | slice) -> Self: ...

    def hold_out(self, share: float, rng: np.random.Generator) -> tuple[Self, Self]:
        """The data to fit, and about this share of it to predict."""

    def log_likelihood(self, mixture: Mixture) -> float:
        """Conditioned on the species that were surveyed."""

    def aic(self, log_likelihood: np.ndarray, k: np.ndarray) -> np.ndarray: ...

    def impute(self, expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """What a survey might have recorded in cells that expect this many draws."""
