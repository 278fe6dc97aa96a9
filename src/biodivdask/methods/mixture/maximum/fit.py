"""One maximum-likelihood fit, with its held-out score: what a shard computes."""

from typing import NamedTuple

import numpy as np

from ..model import Mixture, Observed
from ..tally import PackedTally
from .em import Peak, Smoothing, climb
from .search import explore, improve

HELD_OUT = 0.1
_HOLDING_OUT = 0  # its random stream; the search's is K
# Costs the log-likelihood at most 1e-7 a parameter, and keeps float32 clear of denormals.
VANISHING = Smoothing(theta=1e-7, phi=1e-7)
TOLERANCE = 2e-7  # for each individual; about what float32 resolves
MOST_STEPS = 5000
# A plot of millions among plots of dozens drowns their gains in float32's rounding, and holds its
# communities still. So the search counts none as more than this many median plots.
HEAVIEST = 100
ABSENT = 1e-4  # individuals; EM only ever approaches a share of zero


class Fit(NamedTuple):
    theta: np.ndarray  # (plot, community)
    phi: np.ndarray  # (community, species)
    share: np.ndarray  # of all individuals, in each community
    log_likelihood: float
    heldout: float
    converged: bool


def fit(observed: Observed, k: int, replicate: int, seed: int) -> Fit:
    """Fit K communities to plots of which none is empty."""
    # The split ignores K, so that one replicate's held-out scores compare across K.
    training, held = observed.hold_out(
        HELD_OUT, np.random.default_rng([seed, replicate, _HOLDING_OUT])
    )
    rng = np.random.default_rng([seed, replicate, k])
    # The held-out individuals are scored before anything has been fitted to them.
    phi = explore(training.tally.capped(HEAVIEST), k, rng)
    heldout = _heldout_score(PackedTally(training.tally), held, phi)

    cells = PackedTally(observed.tally)
    peak = _highest_peak(observed, cells, phi, rng)
    theta, phi = peak.mixture
    theta = np.where(theta * cells.plot_totals[:, None] < ABSENT, 0, theta)
    theta = (theta / theta.sum(axis=1, keepdims=True))[np.argsort(cells.order)]
    reached = observed.log_likelihood(Mixture(theta, phi))
    share = peak.mixture.sizes(cells.plot_totals)
    return Fit(
        theta, np.ascontiguousarray(phi.T), share / share.sum(), reached, heldout, peak.converged
    )


def _highest_peak(
    observed: Observed, cells: PackedTally, phi: np.ndarray, rng: np.random.Generator
) -> Peak:
    if (capped := observed.tally.capped(HEAVIEST)) is observed.tally:
        return polish(cells, improve(cells, phi, rng))
    lighter = PackedTally(capped)  # its plots are in the same order
    start = polish(lighter, improve(lighter, phi, rng)).mixture
    # Where many plots were capped, their full weight may favour another peak.
    peaks = polish(cells, start), polish(cells, improve(cells, start.phi, rng))
    in_order = observed.rows(cells.order)
    return max(peaks, key=lambda peak: in_order.log_likelihood(peak.mixture))


def polish(cells: PackedTally, start: Mixture) -> Peak:
    """Climb to the nearest maximum of the likelihood itself."""
    return climb(cells, start, VANISHING, MOST_STEPS, TOLERANCE * cells.individuals)


def _heldout_score(training: PackedTally, held: Observed, phi: np.ndarray) -> float:
    """The mean log-probability of a held-out individual."""
    if held.tally.counts.nnz == 0:
        return np.nan
    # The maximum itself calls much impossible. One individual a plot and half of one a
    # species, shared among the communities, soften it by the same amount at every K.
    k = phi.shape[1]
    start = Mixture.from_communities(len(training.order), phi)
    smoothed = climb(training, start, Smoothing(theta=1 / k, phi=0.5 / k), 40).mixture
    return held.rows(training.order).log_likelihood(smoothed) / float(held.tally.counts.sum())
