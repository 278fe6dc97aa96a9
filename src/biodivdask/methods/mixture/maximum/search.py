"""The search for the highest of the likelihood's many peaks."""

from collections.abc import Callable
from functools import partial
from itertools import cycle

import numpy as np

from ..model import Mixture
from ..tally import PackedTally, Tally
from .em import Smoothing, climb
from .moves import add_community, blur, closest_pairs, merge
from .partition import anneal

# Keeps every share far enough from zero that a short climb can raise it again.
SEARCHING = Smoothing(theta=1e-3, phi=1e-2)
FIRST_SAMPLE = 80_000  # the most cells on which a search begins
GROWTH = 4  # from one sample to the next
EFFORT = 68_000_000  # cells x (K + 9) x the cost of the moves, on each sample
MOST_COST = 200  # of the moves on one sample, however small
PATIENCE = 24  # proposals in a row that gain next to nothing
STEPS = 30  # of EM, before a proposal is judged
MERGES_TRIED = 3


def explore(tally: Tally, k: int, rng: np.random.Generator) -> np.ndarray:
    """Find phi from nothing. A large table is searched on growing samples of its plots."""
    plots = len(tally.gap)
    sizes = [plots]
    while sizes[0] / plots * tally.counts.nnz > FIRST_SAMPLE and sizes[0] > 100 * k:
        sizes.insert(0, sizes[0] // GROWTH)
    shuffled = rng.permutation(plots)
    if len(sizes) > 1:
        sizes.pop()  # `improve` will have all the plots
    samples = [PackedTally(tally.rows(shuffled[:size])) for size in sizes]
    phi = _annealed(samples[0], k, rng).phi
    for sample in samples:
        phi = improve(sample, phi, rng).phi
    return phi


def first_guess(cells: PackedTally, k: int, rng: np.random.Generator) -> np.ndarray:
    """phi at a peak, with no search for a higher one."""
    return climb(cells, _annealed(cells, k, rng), SEARCHING, STEPS).mixture.phi


def _annealed(cells: PackedTally, k: int, rng: np.random.Generator) -> Mixture:
    home = rng.integers(k, size=len(cells.species_totals))
    return anneal(cells, home, k, rng, hottest=0.2, sweeps=60)


def improve(cells: PackedTally, phi: np.ndarray, rng: np.random.Generator) -> Mixture:
    """Climb from phi, then propose jumps to other peaks and keep those that are higher."""
    best = climb(cells, Mixture.from_communities(len(cells.order), phi), SEARCHING, STEPS)
    k, failures = best.mixture.k, 0
    budget = min(EFFORT // (cells.counts.nnz * (k + 9)), MOST_COST) if k > 1 else 0
    for move, cost in cycle(_MOVES):
        budget -= cost
        if budget < 0 or failures == PATIENCE:
            break
        proposal = climb(cells, move(cells, best.mixture, rng), SEARCHING, STEPS)
        gain = proposal.log_likelihood - best.log_likelihood
        if gain > 0:
            best = proposal
        failures = 0 if gain > 1 + 1e-4 * cells.individuals else failures + 1
    return best.mixture


def _regroup_species(cells: PackedTally, mixture: Mixture, rng: np.random.Generator) -> Mixture:
    """Shuffle the species of three communities among them, and let all species settle again."""
    home = (mixture.phi * mixture.sizes(cells.plot_totals)).argmax(axis=1)
    chosen = rng.permutation(mixture.k)[:3]
    shuffled = np.isin(home, chosen)
    home[shuffled] = rng.choice(chosen, shuffled.sum())
    return anneal(cells, home, mixture.k, rng, hottest=0.05, sweeps=6)


def _swap_communities(
    cells: PackedTally, mixture: Mixture, rng: np.random.Generator, keep_new: bool = False
) -> Mixture:
    """Add up to three communities, then merge back down to K.

    A weak but real community looks cheap to merge until it has had time to grow,
    so `keep_new` merges only the old ones.
    """
    k, added = mixture.k, int(rng.integers(1, 4))
    if keep_new:
        added = min(added, k - 1)
    for _ in range(added):
        mixture = add_community(cells, mixture, rng)
    mixture = climb(cells, blur(cells, mixture), SEARCHING, 20).mixture
    while mixture.k > k:
        among = mixture.k - added if keep_new else mixture.k
        pairs = closest_pairs(cells.plot_totals, mixture, among)
        trials = (
            climb(cells, blur(cells, merge(cells, mixture, *pair)), SEARCHING, 6)
            for pair in pairs[:MERGES_TRIED]
        )
        mixture = max(trials, key=lambda peak: peak.log_likelihood).mixture
    return mixture


_MOVES: list[tuple[Callable[[PackedTally, Mixture, np.random.Generator], Mixture], int]] = [
    (_regroup_species, 1),
    (_swap_communities, 2),
    (_regroup_species, 1),
    (partial(_swap_communities, keep_new=True), 2),
]
