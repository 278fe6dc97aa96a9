"""Chains from the best fits, and from their draws the part `posterior`."""

from functools import cached_property
from typing import Any

import dask.array
import numpy as np
import xarray as xr

from ...data.dataset import block_rows, counts_variable, text
from ...engine.plan import Plan, Step
from ...engine.runner import Runner
from ...engine.shards import Shard
from ...methods.mixture.clumps.model import STORED
from ...methods.mixture.clumps.simulate import STATISTICS
from ...methods.mixture.posterior.diagnostics import rhat, tail_ess
from ...methods.mixture.posterior.pooling import Pooled, pool
from ...store.shards import Results
from .fits import by_size
from .fitting import Fitting
from .folding import IMPUTED, PlotsToFold
from .observing import units_of
from .queries import best_labels, overall_share
from .settings import PAPER, Sweep
from .variables import POSTERIOR

CHAINS, CHECKS = "sets of chains", "checks of the fit"


class Sampling:
    def __init__(self, plan: Plan, fitting: Fitting, model: str, settings: Sweep) -> None:
        self.plan, self.fitting, self.model, self.settings = plan, fitting, model, settings

    @cached_property
    def plots(self) -> PlotsToFold:
        return PlotsToFold(self.plan.counts, self.model, self.settings.seed)

    def steps(self, results: Results, fits: xr.Dataset | None, ks: list[int]) -> list[Step]:
        """`fits` is None while any is missing."""
        if fits is None:
            chains = Step(CHAINS, [cost for k in ks for cost in self.fitting.chains_costs(k)])
        else:
            shards = [shard for k in ks for shard in self.fitting.chains_shards(results, fits, k)]
            chains = Step.of(CHAINS, shards, results)
        blocks, checks = [], []
        for k in ks:
            if finished := self._finished(results, fits, k):
                draws = finished[0].kept()
                blocks.append(self.plots.step(results, draws))
                checks.append(Step.of(CHECKS, self.fitting.check_shards(draws), results))
            else:
                blocks.append(self.plots.guessed_step(k))
                checks.append(Step(CHECKS, self.fitting.check_costs(k)))
        return [chains, _joined(self.plots.noun, blocks), _joined(CHECKS, checks)]

    def finished_draws(
        self, results: Results, fits: xr.Dataset | None, k: int
    ) -> dict[str, np.ndarray] | None:
        """As a run of these fits would store them."""
        if not (finished := self._finished(results, fits, k)):
            return None
        pooled, _, order = finished
        draws = pooled.kept()
        return draws | {name: draws[name][:, np.argsort(order)] for name in ("phi", "alpha")}

    def _finished(
        self, results: Results, fits: xr.Dataset | None, k: int
    ) -> tuple[Pooled, np.ndarray, np.ndarray] | None:
        if fits is None:
            return None
        shards = self.fitting.chains_shards(results, fits, k)
        if not all(results.has(shard.name) for shard in shards):
            return None
        return self._pooled(results, fits, k, shards)

    def run(self, runner: Runner, fits: xr.Dataset, ks: list[int]) -> xr.Dataset:
        shards = {k: self.fitting.chains_shards(runner.results, fits, k) for k in ks}
        runner.compute(self.fitting.shared, [shard for k in ks for shard in shards[k]], CHAINS)
        by_k = [self._at_k(runner, fits, k, shards[k]) for k in ks]
        values = {}
        for name in by_k[0]:
            arrays = [_padded(at_k[name], _dims(name), ks[-1]) for at_k in by_k]
            values[name] = dask.array.stack(arrays) if name in IMPUTED else np.stack(arrays)
        coords = {"K": ks, "community": np.arange(1, ks[-1] + 1)}
        if "observed" in values:
            coords["statistic"] = text(STATISTICS)
        posterior = POSTERIOR.build(values, coords, self.plan.data)
        return posterior.assign_attrs(model=self.model, units=units_of(self.plan.data))

    def _at_k(
        self, runner: Runner, fits: xr.Dataset, k: int, shards: list[Shard]
    ) -> dict[str, Any]:
        pooled, best, order = self._pooled(runner.results, fits, k, shards)
        phi, draws, load = pooled.mean("phi"), pooled.kept(), runner.results.load
        phi_low, phi_high = pooled.phi_interval()
        folded = self.plots.fold(runner, draws)
        values: dict[str, Any] = {
            **folded.theta,
            **{name: pooled.mean(name) for name in draws if name in POSTERIOR.variables},
            **{f"{name}_draws": kept for name, kept in draws.items()},
            "share": overall_share(folded.theta["theta"], self.plots.counts),
            "phi_low": phi_low,
            "phi_high": phi_high,
            "rhat": rhat(pooled.phi),
            "ess": tail_ess(pooled.phi),
            "agreement": 1 - np.abs(phi - best).sum(axis=1) / 2,
            "chains": pooled.chains,
            "pooled_chains": len(pooled.phi),
            "sweeps": max(load(shard.name, "sweeps") for shard in shards),
        }
        checks = self.fitting.check_shards(draws)
        runner.compute(self.fitting.shared, checks, CHECKS)
        values |= self.fitting.checked(runner.results, checks)
        for name, array in values.items():
            if "community" in _dims(name):
                values[name] = array.take(np.argsort(order), axis=_dims(name).index("community"))
        for name, matrix in folded.imputed.items():
            values[name] = counts_variable(matrix).chunk({"plot": block_rows(self.plan.data)}).data
        return values

    def _pooled(
        self, results: Results, fits: xr.Dataset, k: int, shards: list[Shard]
    ) -> tuple[Pooled, np.ndarray, np.ndarray]:
        """By size: the draws, the best fit's phi, and the order that puts its communities so."""
        _, best, order = by_size(fits, best_labels(fits, k)["replicate"], k)
        drawn = ("phi", "alpha") if self.model == PAPER else STORED
        starts = [{name: results.load(shard.name, name) for name in drawn} for shard in shards]
        return pool(best, starts), best, order


def _joined(noun: str, steps: list[Step]) -> Step:
    left = [cost for step in steps for cost in step.left]
    return Step(noun, left, [cost for step in steps for cost in step.done])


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
