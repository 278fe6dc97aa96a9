"""Trials of either method as shards, and from them cubes by replicate and the varied settings."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from ..communities.model import Mixture
from ..compiled.kernels import source_hash
from ..errors import InputError
from ..execution.shards import Cost, Runner, Shard, digest
from ..inputs.dataset import text
from ..limits import require_within
from ..simulation import clustering, mixtures, trees
from ..store import schema

TREES_IN_A_SHARD, PLOTS_IN_A_SHARD = 25, 60_000  # so that scheduling is a small part of the time


class _Trials:
    def __init__(
        self, truth: Any, varied: Mapping[str, Sequence[Any]], replicates: int, seed: int
    ) -> None:
        self.truth, self.replicates, self.seed = truth, replicates, seed
        self.varied = {name: sorted(set(values)) for name, values in varied.items()}
        self.cases = [dict(zip(varied, row, strict=True)) for row in product(*self.varied.values())]
        code = map(source_hash, ("simulation", "communities", "posterior", "groups"))
        self.basis = digest(*code, _described(truth), seed)

    def _cube(
        self, declared: Mapping[str, schema.Declared], values: Mapping[str, Any], **coords: Any
    ) -> xr.Dataset:
        """`values` are by case and replicate. A setting with one value is no dimension."""
        shape, dims = [len(values) for values in self.varied.values()], (*self.varied, "replicate")
        shaped = {name: np.reshape(v, (*shape, *np.shape(v)[1:])) for name, v in values.items()}
        declared = {name: d._replace(dims=(*dims, *d.dims)) for name, d in declared.items()}
        coords |= {**self.varied, "replicate": np.arange(self.replicates)}
        single = [name for name, values in self.varied.items() if len(values) == 1]
        return schema.build(declared, shaped, coords, {}).squeeze(single)


def _described(truth: Any) -> Any:
    if isinstance(truth, trees.Fitted):
        model = truth.model
        options = model.weights, model.species_means, model.geometric
        return *model.assemblages.species_of_plot, model.observed, *options, truth.group
    return vars(truth)


class TreeTrials(_Trials):
    def run(self, runner: Runner, depth: int) -> xr.Dataset:
        require_within("fits", len(self.cases) * self.replicates // TREES_IN_A_SHARD, "The study")
        shards = [self._shards(case, depth) for case in self.cases]
        runner.compute(_trees, self.truth, [s for each in shards for s in each], "sets of trees")
        values = {
            name: [
                np.concatenate([runner.results.load(s.name, name) for s in each]) for each in shards
            ]
            for name in schema.TREE_TRIALS
        }
        return self._cube(schema.TREE_TRIALS, values, sigma=np.arange(1, depth + 1))

    def _shards(self, case: dict[str, Any], depth: int) -> list[Shard]:
        step = max(1, min(TREES_IN_A_SHARD, PLOTS_IN_A_SHARD // case["plots"]))
        cost = Cost(
            step * case.get("true_sigma", 5) * (case["plots"] + 300) * 3e-6, 3000 * case["plots"]
        )
        shards = []
        for first in range(0, self.replicates, step):
            replicates = range(first, min(first + step, self.replicates))
            arguments = {"replicates": replicates, "depth": depth, "seed": self.seed, "case": case}
            name = f"trees{first}-{digest(self.basis, arguments)}"
            shards.append(Shard(name, arguments, cost, f"{case}, from replicate {first}"))
        return shards


def _trees(
    truth: trees.Truth, replicates: range, depth: int, seed: int, case: dict[str, Any]
) -> dict[str, np.ndarray]:
    own = int(digest(case), 16)
    rngs = (np.random.default_rng([seed, replicate, own]) for replicate in replicates)
    trials = [trees.trial(truth, depth, rng, **case) for rng in rngs]
    return {name: np.array([trial[name] for trial in trials]) for name in trials[0]}


class MixtureTrials(_Trials):
    def check(self, ks: Sequence[int]) -> None:
        require_within("fits", len(self.cases) * self.replicates * len(ks), "The study")
        if self.truth.k not in ks:
            raise InputError(f"--k must include the true K, which is {self.truth.k}.")
        if ks[-1] > (fewest := self.varied["plots"][0]):
            raise InputError(f"K = {ks[-1]} cannot be fitted to {fewest} plots.")

    def run(self, runner: Runner, ks: Sequence[int], compare: bool = False) -> xr.Dataset:
        load, true = runner.results.load, list(ks).index(self.truth.k)
        fits = [self._all("trial", k=k) for k in ks]
        runner.compute(mixtures.fit_trial, self.truth, [s for at_k in fits for s in at_k], "fits")
        values = {
            name: np.transpose([[load(shard.name, name) for shard in at_k] for at_k in fits])
            for name in ("log_likelihood", "aic", "heldout", "similarity")
        }
        values["similarity"] = values["similarity"][:, true]
        values["recovered"] = values["similarity"] >= mixtures.RECOVERED
        values["selected_K"] = np.array(ks)[values["aic"].argmin(axis=1)]
        coords: dict[str, Any] = {"K": list(ks), "true_K": self.truth.k}
        if isinstance(self.truth, mixtures.Gradient) and len(self.varied["plots"]) == 1:
            values |= self._intervals(runner, fits[true])
            coords["community"] = np.arange(1, self.truth.k + 1)
        shaped = {
            n: v.reshape(len(self.cases), self.replicates, *v.shape[1:]) for n, v in values.items()
        }
        cube = self._cube(schema.MIXTURE_TRIALS, shaped, **coords)
        return cube.merge(self._clustering(runner, fits[true])) if compare else cube

    def _all(self, kind: str, **more: Any) -> list[Shard]:
        """One for each case and replicate."""
        shards = []
        for case, replicate in product(self.cases, range(self.replicates)):
            arguments = {**case, **more, "seeds": [self.seed, replicate]}
            cost = Cost(
                (0.3 + 4e-5 * case["plots"]) * (more.get("k", 0) + 20) / 34, 6000 * case["plots"]
            )
            about = f"{case | more}, replicate {replicate}"
            shards.append(Shard(f"{kind}-{digest(self.basis, arguments)}", arguments, cost, about))
        return shards

    def _intervals(self, runner: Runner, fits: list[Shard]) -> dict[str, np.ndarray]:
        load, shards = runner.results.load, self._all("intervals")
        for shard, fit in zip(shards, fits, strict=True):
            shard.arguments["start"] = Mixture(
                load(fit.name, "theta"), load(fit.name, "phi").T + 1e-9
            )
        runner.compute(mixtures.interval_trial, self.truth, shards, "posteriors")
        names = [
            n for n in schema.MIXTURE_TRIALS if "theta" in n or "phi" in n or n == "incomplete"
        ]
        return {name: np.array([load(shard.name, name) for shard in shards]) for name in names}

    def _clustering(self, runner: Runner, fits: list[Shard]) -> xr.Dataset:
        """On the complete data, which is the first case."""
        load, shards = runner.results.load, self._all("clusters")[: self.replicates]
        for shard, fit in zip(shards, fits, strict=False):
            del shard.arguments["missing"]
            shard.arguments["target"] = float(load(fit.name, "log_likelihood"))
        runner.compute(clustering.clustering_trial, self.truth, shards, "clusterings")
        values = {n: np.array([load(shard.name, n) for shard in shards]) for n in schema.CLUSTERING}
        return schema.build(schema.CLUSTERING, values, {"method": text(clustering.METHODS)}, {})
