"""One replicate, an independent search and chain with its held-out score: what a shard computes."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .chain import Chain, Plots
from .evidence import STATES, log_probabilities, log_probabilities_near
from .model import Parameters, Survey
from .search import LEAST_PATIENCE, first_chain, improve

FOLDS = 5
OUTLYING = 5  # times the largest value of its species
SEARCHED_CELLS, PLOTS_EACH = 60_000, 400  # of a large table; but this many for each community
MOVE_EFFORT, FEWEST_MOVES = 400_000, 8  # cells x moves
SWEEP_EFFORT, FEWEST_SWEEPS, MOST_SWEEPS = 6_000_000, 64, 512  # cells x sweeps
CELLS_A_SWEEP = 3  # of a training chain
MOST_DRAWS = 96
AGREEING = 0.9  # the Bray-Curtis similarity of a chain's two halves


class Replicate(NamedTuple):
    theta: np.ndarray  # (plot, community): shares of individuals, or of the amount
    phi: np.ndarray  # (community, species): likewise
    share: np.ndarray
    log_likelihood: float
    heldout: float
    converged: bool
    by_plot: np.ndarray  # the held-out log-probability; NaN for the other plots
    mean: Parameters
    trained: Parameters  # before it saw the held-out plots

    def arrays(self) -> dict[str, Any]:
        values = self._asdict()
        del values["mean"], values["trained"]
        return self.mean.arrays() | values


def held_out(place: np.ndarray, replicate: int, seed: int) -> np.ndarray:
    """Which plots. Each round of replicates holds out every place once, whatever the K."""
    places = place.max() + 1
    if places == 1:
        return np.zeros(len(place), bool)
    folds = min(FOLDS, places)
    shuffled = np.random.default_rng([seed, replicate // folds, 0]).permutation(places)
    return shuffled[place] % folds == replicate % folds


def fit(
    survey: Survey, place: np.ndarray, k: int, replicate: int, seed: int, prior: str
) -> Replicate:
    """`place` numbers the plots that are held out together."""
    rng, held = np.random.default_rng([seed, replicate, k]), held_out(place, replicate, seed)
    training = survey.rows(rng.permutation(np.flatnonzero(~held)))
    cells, chain = survey.tally.counts.nnz, _searched(training, k, prior, rng)
    trained = Parameters.stacked(_draws(chain, _training_sweeps(cells))).mean()
    by_plot = np.full(len(place), np.nan, np.float32)
    by_plot[held] = heldout_scores(survey.rows(np.flatnonzero(held)), training, trained, rng)

    chain = improve(Chain(Plots(survey), trained, None, rng, prior), _moves(cells, k) // 2)
    draws, theta, seen = _means(chain)
    compositions, mean = draws.composition(), draws.mean()
    share = np.einsum("p,pk->k", survey.tally.counts.sum(axis=1), theta, dtype=float)
    share /= share.sum()
    first, second = (half.mean(axis=0) for half in np.split(compositions, 2))
    return Replicate(
        theta=theta,
        phi=compositions.mean(axis=0).astype(np.float32),
        share=share,
        log_likelihood=log_probabilities_near(chain, mean, seen).sum(),
        heldout=by_plot[held].mean(dtype=float) if held.any() else np.nan,
        converged=np.sum(share[:, None] * np.minimum(first, second)) >= AGREEING,
        by_plot=by_plot,
        mean=mean,
        trained=trained,
    )


def heldout_scores(
    held: Survey, training: Survey, trained: Parameters, rng: np.random.Generator
) -> np.ndarray:
    """A value far above any that the fit saw is cut down, or its luck alone would choose K."""
    seen, values = training.tally.counts, held.tally.counts.copy()
    largest = seen.max(axis=0).toarray()
    largest[largest == 0] = np.quantile(seen.data, 0.5, method="lower")
    values.data = np.minimum(values.data, OUTLYING * largest[values.indices])
    capped = Survey(held.tally._replace(counts=values), held.way)
    return log_probabilities(capped, trained, STATES, rng)


def _searched(shuffled: Survey, k: int, prior: str, rng: np.random.Generator) -> Chain:
    """A large table is searched on a sample of its plots."""
    plots, cells = len(shuffled.tally.gap), shuffled.tally.counts.nnz
    searched = max(plots * SEARCHED_CELLS // cells, PLOTS_EACH * k)
    sample = shuffled.rows(slice(searched))
    chain = improve(first_chain(sample, k, prior, rng), _first_moves(sample.tally.counts.nnz, k))
    if searched >= plots:
        return chain
    return Chain(Plots(shuffled), chain.parameters(), None, rng, prior)


def work(cells: int, k: int) -> float:
    """Roughly, in sweeps of the whole table."""
    searched = min(cells, SEARCHED_CELLS)
    most = _first_moves(searched, k)
    moves = min(most, most / 3 + LEAST_PATIENCE)
    chains = _training_sweeps(cells) + _sweeps(cells) + 70
    return (150 + 100 * moves) * searched / cells + 25 * _moves(cells, k) + chains


def _moves(cells: int, k: int) -> int:
    return min(MOVE_EFFORT // cells, 2 * k)


def _first_moves(cells: int, k: int) -> int:
    return max(_moves(cells, k), min(FEWEST_MOVES, k))


def _states(cells: int) -> int:
    return STATES if cells < SEARCHED_CELLS else STATES // 2


def _sweeps(cells: int) -> int:
    return int(np.clip(SWEEP_EFFORT // cells, FEWEST_SWEEPS, MOST_SWEEPS))


def _training_sweeps(cells: int) -> int:
    """The more a table says, the longer its priors drift before they settle."""
    return max(_sweeps(cells) // 2, min(cells // CELLS_A_SWEEP, SWEEP_EFFORT // 2 // cells))


def _draws(chain: Chain, sweeps: int) -> Iterator[Parameters]:
    """After the first quarter of the sweeps."""
    chain.advance(sweeps // 4)
    count = _count(sweeps)
    return chain.draws(count, 3 * sweeps // 4 // count)


def _count(sweeps: int) -> int:
    """Even, and at least two sweeps apart."""
    return min(3 * sweeps // 16 * 2, MOST_DRAWS)


def _means(chain: Chain) -> tuple[Parameters, np.ndarray, list[np.ndarray]]:
    """Draws, the mean of theta, and some of the chain's `in_plot`."""
    sweeps, states = _sweeps(len(chain.clumps)), _states(len(chain.clumps))
    draws, seen, theta = [], deque[np.ndarray](maxlen=states), np.zeros_like(chain.intensity)
    for draw in _draws(chain, sweeps):
        draws.append(draw)
        theta += draw.shares(chain.intensity)
        if len(draws) % (_count(sweeps) // states) == 0:
            seen.append(chain.in_plot.copy())
    return Parameters.stacked(draws), theta / len(draws), list(seen)
