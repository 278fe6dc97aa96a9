"""Folding plots into a posterior: the fitted ones, a baseline, or new ones."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import sparse

from ...engine.plan import Step
from ...engine.runner import Runner
from ...engine.shards import Cost, Shard, content_hash, digest
from ...errors import InputError
from ...methods.mixture.clumps.model import STORED
from ...methods.mixture.posterior.pooling import KEPT
from ...store.shards import Results
from .observing import as_observed, observe
from .settings import PAPER
from .shards import clumps, independent

THETA = ("theta", "theta_low", "theta_high", "theta_unshrunk", "theta_unmixed")
IMPUTED = ("imputed", "imputed_low", "imputed_high")
BLOCK = 16_000  # shares and imputed cells, whose draws a shard holds at once
DRAWS = 768  # of each of those
_FOLDING = 1  # its random stream


class Folded(NamedTuple):
    theta: dict[str, np.ndarray]  # with its interval, and without the prior; NaN for an empty plot
    imputed: dict[str, sparse.csr_array]  # the counts with their NaN filled, if they have any


class PlotsToFold:
    def __init__(
        self,
        counts: sparse.csr_array,
        model: str,
        seed: int,
        noun: str = "blocks of plots",
        draws_apart: int = 1,
    ) -> None:
        """Means need fewer draws than intervals do."""
        self._apart = draws_apart
        self.counts, self.seed, self.noun = as_observed(counts, model).sorted_indices(), seed, noun
        whole = observe(self.counts, model)
        self.occupied = whole.tally.counts.sum(axis=1) > 0
        self.observed = whole.rows(np.flatnonzero(self.occupied))
        self._shards_module = independent if model == PAPER else clumps

    def guessed_step(self, k: int) -> Step:
        return Step(self.noun, [self._cost(k)] * len(self._blocks(k)))

    def step(self, results: Results, draws: Mapping[str, np.ndarray]) -> Step:
        return Step.of(self.noun, self._shards(self._thinned(draws)), results)

    def fold(self, runner: Runner, draws: Mapping[str, np.ndarray]) -> Folded:
        shards = self._shards(draws := self._thinned(draws))
        runner.compute((self.observed, draws), shards, self.noun)

        def joined(name: str) -> np.ndarray:
            return np.concatenate([runner.results.load(shard.name, name) for shard in shards])

        shape = len(self.occupied), draws["phi"].shape[1]
        theta = {name: np.full(shape, np.nan, np.float32) for name in THETA}
        for name, values in theta.items():
            values[self.occupied] = joined(name)
        gaps = np.isnan(self.counts.data) & np.repeat(self.occupied, np.diff(self.counts.indptr))
        imputed = {name: self.counts.copy() for name in IMPUTED} if gaps.any() else {}
        for name, matrix in imputed.items():
            matrix.data[gaps] = joined(name)
        return Folded(theta, imputed)

    def identity(self, draws: Mapping[str, np.ndarray]) -> str:
        """A hash of all that the folded shares depend on."""
        return digest([shard.name for shard in self._shards(self._thinned(draws))])

    def _thinned(self, draws: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: each[:: self._apart] for name, each in draws.items()}

    def _shards(self, draws: Mapping[str, np.ndarray]) -> list[Shard]:
        k, fold = draws["phi"].shape[1], self._shards_module.fold
        data_hash, cost = digest(content_hash(self.observed), sorted(draws.items())), self._cost(k)
        shards = []
        for first, end in self._blocks(k):
            arguments = {"first": first, "end": end, "seeds": [self.seed, k, first, _FOLDING]}
            shards.append(Shard.of(f"theta-K{k}-{first}", fold, data_hash, arguments, cost))
        return shards

    def _cost(self, k: int) -> Cost:
        blocks, module = len(self._blocks(k)), self._shards_module
        values = self._values_by_plot(k).sum() / blocks
        sweeping = module.FOLDING_SWEEPS * module.sweep_seconds(self.observed.tally, k) / blocks
        held = DRAWS * values / self._apart
        return Cost(sweeping / self._apart + 3e-8 * held, 16 * held, 12 * values)

    def _blocks(self, k: int) -> list[tuple[int, int]]:
        block_of_plot = np.cumsum(self._values_by_plot(k)) // BLOCK
        _, firsts = np.unique(block_of_plot, return_index=True)
        return list(pairwise([*firsts.tolist(), len(block_of_plot)]))

    def _values_by_plot(self, k: int) -> np.ndarray:
        tally = self.observed.tally
        return k + np.diff(tally.unsurveyed.indptr)[tally.gap]


def draws_at(posterior: xr.Dataset, k: int) -> dict[str, np.ndarray]:
    at_k = posterior.sel(K=k, community=slice(1, k)).transpose("draw", "community", "species", ...)
    if (
        at_k.sizes["draw"] != KEPT
        or not np.allclose(at_k["phi_draws"].sum("species"), 1, atol=1e-3)
        or at_k.sizes["community"] != k
    ):
        raise InputError("Give the whole posterior, with all its draws, communities and species.")
    return {name: at_k[f"{name}_draws"].values for name in STORED if f"{name}_draws" in at_k}
