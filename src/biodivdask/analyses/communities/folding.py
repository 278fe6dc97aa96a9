"""Folding plots into a posterior: the fitted ones, a baseline, or new ones."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import sparse

from ...engine.plan import Step
from ...engine.runner import Runner
from ...errors import InputError
from ...methods.mixture.posterior.pooling import KEPT
from ...store.shards import Results
from .observing import observe
from .shards import ToFold, folding_costs, folding_shards

THETA = ("theta", "theta_low", "theta_high")
IMPUTED = ("imputed", "imputed_low", "imputed_high")


class Folded(NamedTuple):
    theta: dict[str, np.ndarray]  # with its interval; NaN for a plot with no individuals
    imputed: dict[str, sparse.csr_array]  # the counts with their NaN filled, if they have any


class PlotsToFold:
    def __init__(self, counts: sparse.csr_array, seed: int, noun: str = "blocks of plots") -> None:
        self.counts, self.seed, self.noun = counts.sorted_indices(), seed, noun
        whole = observe(self.counts)
        self.occupied = whole.tally.counts.sum(axis=1) > 0
        self.observed = whole.rows(np.flatnonzero(self.occupied))

    def guessed_step(self, k: int) -> Step:
        return Step(self.noun, folding_costs(self.observed.tally, k))

    def step(self, results: Results, phi: np.ndarray, alpha: np.ndarray) -> Step:
        shards = folding_shards(ToFold(self.observed, phi, alpha), self.seed)
        return Step.of(self.noun, shards, results)

    def fold(self, runner: Runner, phi: np.ndarray, alpha: np.ndarray) -> Folded:
        shared = ToFold(self.observed, phi, alpha)
        shards = folding_shards(shared, self.seed)
        runner.compute(shared, shards, self.noun)

        def joined(name: str) -> np.ndarray:
            return np.concatenate([runner.results.load(shard.name, name) for shard in shards])

        shape = len(self.occupied), phi.shape[1]
        theta = {name: np.full(shape, np.nan, np.float32) for name in THETA}
        for name, values in theta.items():
            values[self.occupied] = joined(name)
        gaps = np.isnan(self.counts.data) & np.repeat(self.occupied, np.diff(self.counts.indptr))
        imputed = {name: self.counts.copy() for name in IMPUTED} if gaps.any() else {}
        for name, matrix in imputed.items():
            matrix.data[gaps] = joined(name)
        return Folded(theta, imputed)


def draws_at(posterior: xr.Dataset, k: int) -> tuple[np.ndarray, np.ndarray]:
    at_k = posterior.sel(K=k, community=slice(1, k)).transpose("draw", "community", "species", ...)
    if (
        at_k.sizes["draw"] != KEPT
        or not np.allclose(at_k["phi_draws"].sum("species"), 1, atol=1e-3)
        or at_k.sizes["community"] != k
    ):
        raise InputError("Give the whole posterior, with all its draws, communities and species.")
    return at_k["phi_draws"].values, at_k["alpha_draws"].values
