"""The search among the posterior's modes, which is also a chain's warm-up.

Gibbs sweeps seldom leave a mode. So the search merges two communities and founds another, lets
a chain settle from there, and keeps whichever mode makes the plots more probable.
"""

from typing import NamedTuple

import numpy as np

from ..maximum.search import first_guess
from ..tally import PackedTally
from .chain import Chain, Plots, Start
from .evidence import log_probabilities_near
from .model import Parameters, Survey
from .moves import founded, merged, unexplained

FIRST_SWEEPS = 88
SETTLING, DRAWS, SPACING = 32, 8, 4  # of a proposal's chain
MERGING = 16  # sweeps
LEAST_PATIENCE = 5  # moves in a row without a clear gain, after which the search ends
CLEAR = 2  # standard errors


class _Mode(NamedTuple):
    chain: Chain
    mean: Start
    scores: np.ndarray  # by plot


def first_chain(survey: Survey, k: int, prior: str, rng: np.random.Generator) -> Chain:
    """Clumps as one community would have them, and the paper's first guess among those."""
    plots = Plots(survey)
    count, species = survey.tally.counts.shape
    occurrences = np.bincount(plots.cells.species, minlength=species)[None] + 0.1
    one = Parameters(
        phi=occurrences / occurrences.sum(),
        alpha=np.ones(1),
        clumps=np.array([2, 2 * len(plots.cells.value) / count]),
        size=survey.way.first_sizes(plots.cells),
        shape=np.array(1.0),
    )
    chain = Chain(plots, one, None, rng, prior)
    chain.advance(SETTLING)
    one, clumps = chain.parameters(), survey.tally._replace(counts=chain.clump_table())
    phi = 0.9 * first_guess(PackedTally(clumps), k, rng).T + 0.1 * one.phi
    chain = Chain(plots, one._replace(phi=phi, alpha=np.full(k, 2 / k)), None, rng, prior)
    chain.advance(FIRST_SWEEPS)
    return chain


def improve(chain: Chain, moves: int) -> Chain:
    """The chain of the best mode that these many moves find, or fewer if they find nothing."""
    if chain.k == 1 or moves == 0:
        return chain
    plots, prior, rng, best = chain.plots, chain.prior, chain.rng, _settled(chain)
    fruitless, patience = 0, max(moves // 3, LEAST_PATIENCE)
    for move in range(moves):
        fewer, source = merged(best.mean, rng), best.chain
        # By turns: exchange a community for one that is missing; or split anew after the merge.
        if move % 2:
            source = Chain(plots, *fewer, rng, prior)
            source.advance(MERGING)
            fewer = Start(source.parameters(), source.intensity)
        proposal = _settled(Chain(plots, *founded(fewer, unexplained(source, rng)), rng, prior))
        gains = proposal.scores - best.scores
        if gains.sum() > 0:
            best = proposal
        fruitless = 0 if gains.sum() > CLEAR * np.sqrt(np.sum(gains**2)) else fruitless + 1
        if fruitless == patience:
            break
    return best.chain


def _settled(chain: Chain) -> _Mode:
    chain.advance(SETTLING)
    draws, seen, intensity = [], [], np.zeros_like(chain.intensity)
    for draw in chain.draws(DRAWS, SPACING):
        draws.append(draw)
        seen.append(chain.in_plot.copy())
        intensity += chain.intensity / DRAWS
    mean = Parameters.stacked(draws).mean()
    return _Mode(chain, Start(mean, intensity), log_probabilities_near(chain, mean, seen[1::2]))
