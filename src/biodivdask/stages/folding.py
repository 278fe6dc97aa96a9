"""Folding plots into a posterior, in shards of plots."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..communities.model import Tally
from ..compiled.kernels import source_hash
from ..execution.shards import Runner, Shard, digest
from ..posterior.folding import fold_in
from . import costs

BLOCK = 16_000  # shares and imputed cells, whose draws a shard holds at once
THETA, IMPUTED = ("theta", "theta_low", "theta_high"), ("imputed", "imputed_low", "imputed_high")


class _Shared(NamedTuple):
    tally: Tally
    phi: np.ndarray
    alpha: np.ndarray


def folded(
    runner: Runner, counts: sparse.csr_array, phi: np.ndarray, alpha: np.ndarray, seed: int
) -> tuple[dict[str, np.ndarray], dict[str, sparse.csr_array]]:
    """theta with its interval, and the counts with their NaN imputed, if there are any.

    A plot with no individuals stays NaN.
    """
    counts = counts.sorted_indices()
    whole = Tally.of(counts)
    occupied = whole.counts.sum(axis=1) > 0
    tally, k = whole.rows(np.flatnonzero(occupied)), phi.shape[1]
    sizes = np.cumsum(k + np.diff(tally.unsurveyed.indptr)[tally.gap])
    bounds = [*np.unique(sizes // BLOCK, return_index=True)[1].tolist(), len(sizes)]
    code = source_hash("posterior"), source_hash("communities")
    basis = digest(code, counts.indptr, counts.indices, counts.data, phi, alpha, seed)
    cost = costs.of_folding(tally, k, len(bounds) - 1)
    shards = [
        Shard(f"theta-K{k}-{first}-{basis}", {"first": first, "end": end, "seed": seed}, cost)
        for first, end in pairwise(bounds)
    ]
    runner.compute(_fold_block, _Shared(tally, phi, alpha), shards, "blocks of plots")

    def joined(name: str) -> np.ndarray:
        return np.concatenate([runner.results.load(shard.name, name) for shard in shards])

    theta = {name: np.full((len(occupied), k), np.nan, np.float32) for name in THETA}
    for name, values in theta.items():
        values[occupied] = joined(name)
    gaps = np.isnan(counts.data) & np.repeat(occupied, np.diff(counts.indptr))
    imputed = {name: counts.copy() for name in IMPUTED if gaps.any()}
    for name, matrix in imputed.items():
        matrix.data[gaps] = joined(name)
    return theta, imputed


def _fold_block(folding: _Shared, first: int, end: int, seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng([seed, folding.phi.shape[1], first, 1])
    return fold_in(folding.tally.rows(slice(first, end)), folding.phi, folding.alpha, rng)
