"""The paper's way of observing: every individual is an independent draw."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...compiled.kernels import kernel
from ..model import Mixture
from ..tally import Tally, poisson


@dataclass(frozen=True)
class Independent:
    tally: Tally

    @classmethod
    def of(cls, counts: sparse.csr_array) -> Independent:
        return cls(Tally.of(counts))

    @property
    def content(self) -> object:
        return self.tally

    def rows(self, plots: np.ndarray | slice) -> Independent:
        return Independent(self.tally.rows(plots))

    def hold_out(self, share: float, rng: np.random.Generator) -> tuple[Independent, Independent]:
        """Individuals at random, but never all of a plot's."""
        counts, held = self.tally.counts, self.tally.counts.copy()
        held.data = rng.binomial(counts.data, share)
        some_remain = held.sum(axis=1) < counts.sum(axis=1)
        held.data *= np.repeat(some_remain, np.diff(counts.indptr))
        held.eliminate_zeros()
        return (
            Independent(self.tally._replace(counts=counts - held)),
            Independent(self.tally._replace(counts=held)),
        )

    def log_likelihood(self, mixture: Mixture) -> float:
        """The sum of y log(theta phi), in float64."""
        doubles = (np.array(shares, np.float64, order="C") for shares in mixture)
        theta, phi = Mixture.from_weights(*doubles)
        counts, gap = self.tally.counts, self.tally.gap
        plots, species = (index.astype(np.int64) for index in counts.tocoo().coords)
        seen = np.sum(counts.data * np.log(_probabilities(plots, species, theta, phi)))
        incomplete = gap > 0
        surveyed = (theta[incomplete] * self.tally.surveyed(phi)[gap[incomplete]]).sum(axis=1)
        return float(seen - np.sum(counts.sum(axis=1)[incomplete] * np.log(surveyed)))

    def aic(self, log_likelihood: np.ndarray, k: np.ndarray) -> np.ndarray:
        plots, species = self.tally.counts.shape
        return -2 * log_likelihood + 2 * (plots * (k - 1) + k * (species - 1))

    def impute(self, expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return poisson(expected, rng)


@kernel
def _probabilities(
    plots: np.ndarray, species: np.ndarray, theta: np.ndarray, phi: np.ndarray
) -> np.ndarray:
    probability = np.zeros(len(plots))
    for cell in range(len(plots)):
        for k in range(phi.shape[1]):
            probability[cell] += theta[plots[cell], k] * phi[species[cell], k]
    return probability
