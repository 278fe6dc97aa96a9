"""Chains from the best fits, and from their draws the `posterior` group."""

from typing import Any

import dask.array
import numpy as np
import xarray as xr

from ..communities.model import Mixture, Tally
from ..compiled.kernels import source_hash
from ..execution.shards import Runner, Shard, digest
from ..inputs.dataset import block_rows, counts_variable
from ..posterior.pooling import pool
from ..posterior.sampler import PRIORS, draws
from ..store import schema
from . import costs
from .communities import CommunitiesStage, by_size
from .folding import folded


class PosteriorStage:
    def __init__(self, sweep: CommunitiesStage) -> None:
        self.sweep, self.settings = sweep, sweep.settings
        sampling = self.settings.prior, self.settings.sweeps
        self.basis = digest(source_hash("posterior"), sweep.basis, sampling)

    def run(self, runner: Runner, fits: xr.Dataset, ks: list[int]) -> xr.Dataset:
        shards = {k: self._shards(fits, k) for k in ks}
        starts = [shard for at_k in shards.values() for shard in at_k]
        runner.compute(_chains, self.sweep.tally, starts, "sets of chains")
        parts = [self._at_k(runner, fits, k, shards[k]) for k in ks]
        values: dict[str, Any] = {}
        for name in parts[0]:
            dims = schema.POSTERIOR[name].dims[1:]
            arrays = [_padded(part[name], dims, ks[-1]) for part in parts]
            values[name] = (dask.array if name.startswith("imputed") else np).stack(arrays)
        coords = {"K": ks, "community": np.arange(1, ks[-1] + 1)}
        labels = self.sweep.data["counts"].coords.variables
        return schema.build(schema.POSTERIOR, values, coords, labels)

    def _shards(self, fits: xr.Dataset, k: int) -> list[Shard]:
        ranked = np.argsort(-fits["log_likelihood"].sel(K=k).values, kind="stable")
        shards = []
        for number in range(self.settings.starts):
            replicate = int(ranked[number % len(ranked)])
            theta, phi, _ = by_size(fits, replicate, k)
            arguments = {
                "start": Mixture(theta, phi.T),
                "prior": self.settings.prior,
                "sweeps": self.settings.sweeps,
                "seeds": [self.settings.seed, k, number, 2],
            }
            name, about = f"chains-K{k}-{number}-r{replicate}", f"K = {k}, replicate {replicate}"
            cost = costs.of_chains(self.sweep.tally, k, self.settings.sweeps)
            shards.append(Shard(f"{name}-{self.basis}", arguments, cost, about))
        return shards

    def _at_k(
        self, runner: Runner, fits: xr.Dataset, k: int, shards: list[Shard]
    ) -> dict[str, Any]:
        _, reference, order = by_size(fits, int(fits["best_replicate"].sel(K=k)), k)
        load = runner.results.load
        values = pool(reference, [{n: load(s.name, n) for n in ("phi", "alpha")} for s in shards])
        kept = values["phi_draws"], values["alpha_draws"]
        theta, imputed = folded(runner, self.sweep.counts, *kept, self.settings.seed)
        values |= theta | {"sweeps": max(load(shard.name, "sweeps") for shard in shards)}
        for name, array in values.items():
            if "community" in (dims := schema.POSTERIOR[name].dims[1:]):
                values[name] = array.take(np.argsort(order), axis=dims.index("community"))
        chunks = {"plot": block_rows(self.sweep.data)}
        return values | {n: counts_variable(m).chunk(chunks).data for n, m in imputed.items()}


def _chains(
    tally: Tally, start: Mixture, prior: str, sweeps: int | None, seeds: list[int]
) -> dict[str, np.ndarray]:
    return draws(tally, start, PRIORS[prior], sweeps, np.random.default_rng(seeds))


def _padded(array: Any, dims: tuple[str, ...], communities: int) -> Any:
    if "community" not in dims:
        return array
    widths = [
        (0, communities - n if dim == "community" else 0)
        for dim, n in zip(dims, array.shape, strict=True)
    ]
    return np.pad(array.astype(np.float32), widths, constant_values=np.nan)
