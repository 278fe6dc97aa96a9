"""Each plot's shares without the pull of the prior, for means and regressions.

A posterior mean is the best guess at one plot, but it leans towards the common mixture, and more so
in a small plot. Means over plots then differ by too little, and by their plots' sizes.

So each plot is also read without a prior. Any such reading has a lean of its own, if only because
it takes clumps and presences for individuals. That lean is measured on copies of the plot,
simulated from its posterior, and taken off. The result is noisy, and right in the mean.

- `theta_unshrunk` is read by EM, which keeps it close to 0 and 1 even where the model is wrong.
- `theta_unmixed` is read by least squares. Where two communities are alike it can lie far outside
  them, but it is linear in the species, so it never makes a gradual change look abrupt.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...compiled.kernels import kernel
from ..tally import Tally
from .change import unmixing

STEPS = 12
COPIES = 24  # which add 4% to the variance of a plot's own noise
LEAST = 1e-12  # of a species' share

type Copy = tuple[np.ndarray, sparse.csr_array]  # shares, and what a survey of them might record
type Reader = Callable[[Tally, np.ndarray], np.ndarray]  # of shares, given phi


def draw_species(
    in_plot: np.ndarray, phi: np.ndarray, rng: np.random.Generator
) -> sparse.csr_array:
    """By plot and species, from so many draws by plot and community."""
    plots, species = [], []
    for draws, own in zip(in_plot.T, phi.astype(float), strict=True):
        plots.append(np.repeat(np.arange(len(draws)), draws))
        species.append(rng.choice(len(own), draws.sum(), p=own / own.sum()))
    at = np.concatenate(plots), np.concatenate(species)
    return sparse.csr_array((np.ones(len(at[0]), int), at), (len(in_plot), phi.shape[1]))


def without_prior(tally: Tally, phi: np.ndarray, copies: Sequence[Copy]) -> dict[str, np.ndarray]:
    unsurveyed = tally.unsurveyed[tally.gap]
    surveys = [tally._replace(counts=values - values * unsurveyed) for _, values in copies]
    occupied = np.array([own.counts.sum(axis=1) > 0 for own in surveys])  # as the real plots are
    weights = (occupied / occupied.sum(axis=0).clip(1))[..., None]
    true, found = np.array([shares for shares, _ in copies]), {}
    for name, read in READERS.items():
        lean = weights * (np.array([read(own, phi) for own in surveys]) - true)
        found[name] = (read(tally, phi) - lean.sum(axis=0)).astype(np.float32)
    return found


def _by_least_squares(tally: Tally, phi: np.ndarray) -> np.ndarray:
    inverse = unmixing(np.maximum(phi, LEAST, dtype=float)[None], np.ones(len(phi)))[0]
    shares = tally.counts @ inverse.T
    return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)


def _by_em(tally: Tally, phi: np.ndarray) -> np.ndarray:
    counts, by_species = tally.counts, np.ascontiguousarray(np.maximum(phi.T, LEAST), float)
    cells = counts.indptr.astype(np.int64), counts.indices.astype(np.int64)
    surveyed = tally.surveyed(by_species)[tally.gap]
    return _climb(*cells, counts.data.astype(float), by_species, surveyed)


@kernel
def _climb(
    starts: np.ndarray,
    species: np.ndarray,
    values: np.ndarray,
    phi: np.ndarray,
    surveyed: np.ndarray,
) -> np.ndarray:
    """From even shares. `surveyed` is the part of each community that a plot could record."""
    plots, k = surveyed.shape
    theta, gained = np.empty((plots, k)), np.empty(k)
    for plot in range(plots):
        for c in range(k):
            theta[plot, c] = 1 / k
        for _ in range(STEPS):
            for c in range(k):
                gained[c] = 1e-200
            for cell in range(starts[plot], starts[plot + 1]):
                expected = 0.0
                for c in range(k):
                    expected += theta[plot, c] * phi[species[cell], c]
                for c in range(k):
                    gained[c] += phi[species[cell], c] * (values[cell] / expected)
            total = 0.0
            for c in range(k):
                theta[plot, c] *= gained[c] / surveyed[plot, c]
                total += theta[plot, c]
            for c in range(k):
                theta[plot, c] = max(theta[plot, c] / total, 1e-30)
    return theta


READERS: dict[str, Reader] = {"theta_unshrunk": _by_em, "theta_unmixed": _by_least_squares}


class Unshrunk(NamedTuple):
    """Those shares, and what it takes to carry the uncertainty of phi into them."""

    shares: np.ndarray
    unmixed: np.ndarray
    theta: np.ndarray
    phi: np.ndarray  # by draw
    tally: Tally

    def rows(self, kept: np.ndarray) -> Unshrunk:
        tally = self.tally.rows(np.flatnonzero(kept))
        return Unshrunk(self.shares[kept], self.unmixed[kept], self.theta[kept], self.phi, tally)

    def errors(self, of: str = "theta_unshrunk") -> Iterator[np.ndarray]:
        """For each draw of phi, how the shares would differ from those under its mean."""
        usual = READERS[of](self.tally, self.phi.mean(axis=0))
        for draw in self.phi:
            yield READERS[of](self.tally, draw) - usual
