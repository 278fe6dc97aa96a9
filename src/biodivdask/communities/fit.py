"""One maximum-likelihood fit, with its held-out score: what a shard computes."""

from typing import NamedTuple

import numpy as np

from ..compiled.kernels import kernel
from .em import Peak, Smoothing, climb
from .model import Cells, Mixture, Tally
from .search import explore, improve

HELD_OUT = 0.1
# Costs the log-likelihood at most 1e-7 a parameter, and keeps float32 clear of denormals.
VANISHING = Smoothing(theta=1e-7, phi=1e-7)
TOLERANCE = 2e-7  # for each individual; about what float32 resolves
MOST_STEPS = 5000
ABSENT = 1e-4  # individuals; EM only ever approaches a share of zero


class Fit(NamedTuple):
    theta: np.ndarray  # (plot, community)
    phi: np.ndarray  # (community, species)
    share: np.ndarray  # of all individuals, in each community
    log_likelihood: float
    heldout: float
    converged: bool


def fit(tally: Tally, k: int, replicate: int, seed: int) -> Fit:
    """Fit K communities to a tally that has no empty plot."""
    # The split ignores K, so that one replicate's held-out scores compare across K.
    training, held = _split(tally, np.random.default_rng([seed, replicate, 0]))
    rng = np.random.default_rng([seed, replicate, k])
    # The held-out individuals are scored before anything has been fitted to them.
    phi = explore(training, k, rng)
    heldout = _heldout_score(Cells(training), held, phi)

    cells = Cells(tally)
    peak = polish(cells, improve(cells, phi, rng))
    theta, phi = peak.mixture
    theta = np.where(theta * cells.plot_totals[:, None] < ABSENT, 0, theta)
    theta = (theta / theta.sum(axis=1, keepdims=True))[np.argsort(cells.order)]
    reached = log_likelihood(tally, Mixture(theta, phi))
    share = peak.mixture.sizes(cells.plot_totals)
    return Fit(
        theta, np.ascontiguousarray(phi.T), share / share.sum(), reached, heldout, peak.converged
    )


def polish(cells: Cells, start: Mixture) -> Peak:
    """Climb to the nearest maximum of the likelihood itself."""
    return climb(cells, start, VANISHING, MOST_STEPS, TOLERANCE * cells.individuals)


def log_likelihood(tally: Tally, mixture: Mixture) -> float:
    """The sum of y log(theta phi), in float64, conditioned on the species that were surveyed."""
    theta, phi = Mixture.from_weights(*(np.array(part, np.float64, order="C") for part in mixture))
    counts, partial = tally.counts, tally.gap > 0
    plots, species = (index.astype(np.int64) for index in counts.tocoo().coords)
    surveyed = (theta[partial] * tally.surveyed(phi)[tally.gap[partial]]).sum(axis=1)
    seen = np.sum(counts.data * np.log(_probabilities(plots, species, theta, phi)))
    return float(seen - np.sum(counts.sum(axis=1)[partial] * np.log(surveyed)))


@kernel
def _probabilities(
    plots: np.ndarray, species: np.ndarray, theta: np.ndarray, phi: np.ndarray
) -> np.ndarray:
    probability = np.zeros(len(plots))
    for cell in range(len(plots)):
        for k in range(phi.shape[1]):
            probability[cell] += theta[plots[cell], k] * phi[species[cell], k]
    return probability


def _split(tally: Tally, rng: np.random.Generator) -> tuple[Tally, Tally]:
    """Hold out individuals at random, but never all of a plot's."""
    counts, held = tally.counts, tally.counts.copy()
    held.data = rng.binomial(counts.data, HELD_OUT)
    held.data *= np.repeat(held.sum(axis=1) < counts.sum(axis=1), np.diff(counts.indptr))
    held.eliminate_zeros()
    return tally._replace(counts=counts - held), tally._replace(counts=held)


def _heldout_score(training: Cells, held: Tally, phi: np.ndarray) -> float:
    """The mean log-probability of a held-out individual."""
    if held.counts.nnz == 0:
        return np.nan
    # The maximum itself calls much impossible. One individual a plot and half of one a
    # species, shared among the communities, soften it by the same amount at every K.
    k = phi.shape[1]
    start = Mixture.from_communities(len(training.order), phi)
    smoothed = climb(training, start, Smoothing(theta=1 / k, phi=0.5 / k), 40).mixture
    return log_likelihood(held.rows(training.order), smoothed) / float(held.counts.sum())
