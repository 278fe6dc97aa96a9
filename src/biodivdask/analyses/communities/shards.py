"""The shards of the communities: fits, sets of chains, and blocks of plots to fold in.

Their costs were fitted to simulated forests on the machine of docs/benchmarks.md.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...engine.shards import Cost, Shard, content_hash, digest
from ...methods.mixture.maximum.fit import fit
from ...methods.mixture.model import Mixture, Observed
from ...methods.mixture.posterior.assignments import LANES
from ...methods.mixture.posterior.folding import fold_in
from ...methods.mixture.posterior.sampler import (
    DRAWS,
    FEWEST_SWEEPS,
    PRIORS,
    chain_count,
    most_sweeps,
    run_chains,
    sweep_work,
)
from ...methods.mixture.tally import Tally

BLOCK = 16_000  # shares and imputed cells, whose draws a shard holds at once
FOLDING_SWEEPS, FOLDING_DRAWS = 280, 768
_FOLDING, _CHAINS = 1, 2  # keep their random streams apart


def fit_shard(tally: Tally, data_hash: str, k: int, replicate: int, seed: int) -> Shard:
    (plots, species), cells = tally.counts.shape, tally.counts.nnz
    cost = Cost(
        seconds=(0.3 + 1.8e-6 * cells) * (k + 20) / 34,
        memory=120 * cells + 40 * (plots + 4 * species) * (k + 8),
        size=4 * (plots + 2 * species) * k,
    )
    arguments = {"k": k, "replicate": replicate, "seed": seed}
    about = f"K = {k}, replicate {replicate}"
    return Shard.of(f"K{k}-r{replicate}", _fit, data_hash, arguments, cost, about)


def _fit(observed: Observed, k: int, replicate: int, seed: int) -> dict[str, Any]:
    return fit(observed, k, replicate, seed)._asdict()


def chains_shard(
    tally: Tally,
    data_hash: str,
    start: Mixture,
    number: int,
    replicate: int,
    *,
    prior: str,
    sweeps: int | None,
    seed: int,
) -> Shard:
    """The `number`th set at its K, which starts from the fit of this replicate."""
    arguments = {
        "start": start,
        "prior": prior,
        "sweeps": sweeps,
        "seeds": [seed, start.k, number, _CHAINS],
    }
    cost = chains_cost(tally, start.k, sweeps)
    about = f"K = {start.k}, replicate {replicate}"
    return Shard.of(f"chains-K{start.k}-{number}", _chains, data_hash, arguments, cost, about)


def chains_cost(tally: Tally, k: int, sweeps: int | None) -> Cost:
    plots, species = tally.counts.shape
    size = 4 * chain_count(tally, k) * DRAWS * k * species
    sweeps = sweeps or max(FEWEST_SWEEPS, int(most_sweeps(tally, k) / 1.5))
    memory = 6 * size + 12 * LANES * plots * k + 100 * tally.counts.nnz
    return Cost(sweeps * _sweep_seconds(tally, k), memory, size)


def _chains(
    observed: Observed, start: Mixture, prior: str, sweeps: int | None, seeds: list[int]
) -> dict[str, np.ndarray]:
    return run_chains(observed.tally, start, PRIORS[prior], sweeps, np.random.default_rng(seeds))


class ToFold(NamedTuple):
    """Plots of which none is empty, and the draws to fold them into."""

    observed: Observed
    phi: np.ndarray
    alpha: np.ndarray


def folding_shards(shared: ToFold, seed: int) -> list[Shard]:
    tally, k = shared.observed.tally, shared.phi.shape[1]
    data_hash = digest(content_hash(shared.observed), shared.phi, shared.alpha)
    shards = []
    for (first, end), cost in zip(_blocks(tally, k), folding_costs(tally, k), strict=True):
        arguments = {"first": first, "end": end, "seed": seed}
        shards.append(Shard.of(f"theta-K{k}-{first}", _fold, data_hash, arguments, cost))
    return shards


def folding_costs(tally: Tally, k: int) -> list[Cost]:
    blocks = len(_blocks(tally, k))
    values = _values_by_plot(tally, k).sum() / blocks
    seconds = FOLDING_SWEEPS * _sweep_seconds(tally, k) / blocks + 3e-8 * FOLDING_DRAWS * values
    return [Cost(seconds, 16 * FOLDING_DRAWS * values, 12 * values)] * blocks


def _blocks(tally: Tally, k: int) -> list[tuple[int, int]]:
    block_of_plot = np.cumsum(_values_by_plot(tally, k)) // BLOCK
    _, firsts = np.unique(block_of_plot, return_index=True)
    return list(pairwise([*firsts.tolist(), len(block_of_plot)]))


def _values_by_plot(tally: Tally, k: int) -> np.ndarray:
    return k + np.diff(tally.unsurveyed.indptr)[tally.gap]


def _fold(shared: ToFold, first: int, end: int, seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng([seed, shared.phi.shape[1], first, _FOLDING])
    return fold_in(shared.observed.rows(slice(first, end)), shared.phi, shared.alpha, rng)


def _sweep_seconds(tally: Tally, k: int) -> float:
    return 2.7e-9 * sweep_work(tally, k) * (1 + 16 / k)
