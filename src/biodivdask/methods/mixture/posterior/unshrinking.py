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
from ...compiled.lanes import f32, load, multiply_add, store, total
from ...compiled.rows import padded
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
    counts, by_species, k = tally.counts, np.maximum(phi.T, LEAST), len(phi)
    cells = counts.indptr.astype(np.uint64), counts.indices.astype(np.uint32)
    theta = padded(np.full((len(tally.gap), k), 1 / k))
    per_surveyed = padded(1 / tally.surveyed(by_species.astype(float)))
    values = counts.data / counts.data.max(initial=0)  # amounts may be beyond float32
    _climb(*cells, values.astype(f32), padded(by_species), per_surveyed, tally.gap, theta)
    return theta["lanes"][:, :k].astype(float)


@kernel
def _climb(
    starts: np.ndarray,
    species: np.ndarray,
    values: np.ndarray,
    phi: np.ndarray,
    per_surveyed: np.ndarray,
    gap: np.ndarray,
    theta: np.ndarray,
) -> None:
    """`per_surveyed` is 1 over the part of each community that a plot with that gap can record."""
    for _ in range(STEPS):
        for plot in range(len(theta)):
            if starts[plot] < starts[plot + 1]:
                shares = load(theta, plot)
                gained = shares * 0
                for cell in range(starts[plot], starts[plot + 1]):
                    own = shares * load(phi, species[cell])
                    gained = multiply_add(own, values[cell] / total(own), gained)
                gained = gained * load(per_surveyed, gap[plot])
                store(theta, plot, np.maximum(gained / total(gained), LEAST))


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
