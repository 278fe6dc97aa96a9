"""Chains from the best fits, and from their draws the part `posterior`."""

from functools import cached_property
from typing import Any

import dask.array
import numpy as np
import xarray as xr

from ...data.dataset import block_rows, counts_variable
from ...engine.plan import Plan, Step
from ...engine.runner import Runner
from ...engine.shards import Shard
from ...methods.mixture.model import Mixture, Observed
from ...methods.mixture.posterior.diagnostics import rhat, tail_ess
from ...methods.mixture.posterior.pooling import Pooled, pool
from ...store.shards import Results
from .fits import by_size, ranked_replicates
from .folding import IMPUTED, PlotsToFold
from .queries import best_labels, overall_share
from .settings import Sweep
from .shards import chains_cost, chains_shard
from .variables import POSTERIOR


class Sampling:
    def __init__(self, plan: Plan, observed: Observed, data_hash: str, settings: Sweep) -> None:
        self.plan, self.observed = plan, observed
        self.data_hash, self.settings = data_hash, settings

    @cached_property
    def _plots(self) -> PlotsToFold:
        return PlotsToFold(self.plan.counts, self.settings.seed)

    def steps(self, results: Results, fits: xr.Dataset | None, ks: list[int]) -> list[Step]:
        """`fits` is None while any is missing."""
        if fits is None:
            costs = [chains_cost(self.observed.tally, k, self.settings.sweeps) for k in ks]
            chains = Step("sets of chains", costs * self.settings.starts)
        else:
            shards = [shard for k in ks for shard in self._shards(fits, k)]
            chains = Step.of("sets of chains", shards, results)
        blocks = [self._folding_step(results, fits, k) for k in ks]
        left = [cost for step in blocks for cost in step.left]
        done = [cost for step in blocks for cost in step.done]
        return [chains, Step("blocks of plots", left, done)]

    def _folding_step(self, results: Results, fits: xr.Dataset | None, k: int) -> Step:
        if finished := self._finished(results, fits, k):
            pooled, _, _ = finished
            return self._plots.step(results, *pooled.kept())
        return self._plots.guessed_step(k)

    def finished_draws(
        self, results: Results, fits: xr.Dataset | None, k: int
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Of phi and alpha, as a run of these fits would store them."""
        if not (finished := self._finished(results, fits, k)):
            return None
        pooled, _, order = finished
        phi, alpha = pooled.kept()
        return phi[:, np.argsort(order)], alpha[:, np.argsort(order)]

    def _finished(
        self, results: Results, fits: xr.Dataset | None, k: int
    ) -> tuple[Pooled, np.ndarray, np.ndarray] | None:
        if fits is None:
            return None
        shards = self._shards(fits, k)
        if not all(results.has(shard.name) for shard in shards):
            return None
        return _pooled(results, fits, k, shards)

    def run(self, runner: Runner, fits: xr.Dataset, ks: list[int]) -> xr.Dataset:
        shards = {k: self._shards(fits, k) for k in ks}
        runner.compute(self.observed, [shard for k in ks for shard in shards[k]], "sets of chains")
        by_k = [self._at_k(runner, fits, k, shards[k]) for k in ks]
        values = {}
        for name in by_k[0]:
            arrays = [_padded(at_k[name], _dims(name), ks[-1]) for at_k in by_k]
            values[name] = dask.array.stack(arrays) if name in IMPUTED else np.stack(arrays)
        coords = {"K": ks, "community": np.arange(1, ks[-1] + 1)}
        return POSTERIOR.build(values, coords, self.plan.data)

    def _shards(self, fits: xr.Dataset, k: int) -> list[Shard]:
        ranked = ranked_replicates(fits["log_likelihood"].sel(K=k).values)
        options = self.settings.model_dump(include={"prior", "sweeps", "seed"})
        shards = []
        for number in range(self.settings.starts):
            replicate = int(ranked[number % len(ranked)])
            theta, phi, _ = by_size(fits, replicate, k)
            start = Mixture(theta, phi.T)
            shards.append(
                chains_shard(
                    self.observed.tally, self.data_hash, start, number, replicate, **options
                )
            )
        return shards

    def _at_k(
        self, runner: Runner, fits: xr.Dataset, k: int, shards: list[Shard]
    ) -> dict[str, Any]:
        pooled, best, order = _pooled(runner.results, fits, k, shards)
        phi = pooled.mean_phi()
        phi_low, phi_high = pooled.phi_interval()
        phi_draws, alpha_draws = pooled.kept()
        folded = self._plots.fold(runner, phi_draws, alpha_draws)
        sweeps = [runner.results.load(shard.name, "sweeps") for shard in shards]
        values: dict[str, Any] = {
            **folded.theta,
            "phi": phi,
            "phi_low": phi_low,
            "phi_high": phi_high,
            "share": overall_share(folded.theta["theta"], self.plan.counts),
            "rhat": rhat(pooled.phi),
            "ess": tail_ess(pooled.phi),
            "agreement": 1 - np.abs(phi - best).sum(axis=1) / 2,
            "alpha": pooled.alpha.mean(axis=(0, 1), dtype=float),
            "phi_draws": phi_draws,
            "alpha_draws": alpha_draws,
            "chains": pooled.chains,
            "pooled_chains": len(pooled.phi),
            "sweeps": max(sweeps),
        }
        for name, array in values.items():
            if "community" in _dims(name):
                values[name] = array.take(np.argsort(order), axis=_dims(name).index("community"))
        for name, matrix in folded.imputed.items():
            values[name] = counts_variable(matrix).chunk({"plot": block_rows(self.plan.data)}).data
        return values


def _pooled(
    results: Results, fits: xr.Dataset, k: int, shards: list[Shard]
) -> tuple[Pooled, np.ndarray, np.ndarray]:
    """By size: the draws, the best fit's phi, and the order that puts its communities so."""
    _, best, order = by_size(fits, best_labels(fits, k)["replicate"], k)
    starts = [
        {name: results.load(shard.name, name) for name in ("phi", "alpha")} for shard in shards
    ]
    return pool(best, starts), best, order


def _dims(name: str) -> tuple[str, ...]:
    """At one K."""
    return POSTERIOR.variables[name].dims[1:]


def _padded(array: Any, dims: tuple[str, ...], communities: int) -> Any:
    if "community" not in dims:
        return array
    widths = [
        (0, communities - n if dim == "community" else 0)
        for dim, n in zip(dims, array.shape, strict=True)
    ]
    return np.pad(array.astype(np.float32), widths, constant_values=np.nan)
