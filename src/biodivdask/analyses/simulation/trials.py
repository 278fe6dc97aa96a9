"""Trials of either method, as cubes by replicate and the varied settings."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from ...data.dataset import text
from ...engine.runner import Runner
from ...engine.shards import Shard, content_hash
from ...errors import InputError
from ...limits import require_within
from ...methods.mixture.clumps.choice import choose
from ...methods.mixture.model import Mixture
from ...methods.simulation.clumps import FittedClumps, clump_trial
from ...methods.simulation.clustering import METHODS, clustering_trial
from ...methods.simulation.mixtures import RECOVERED, Gradient, fit_trial, interval_trial
from ...store.schema import Declared, Part
from ..communities.settings import PAPER
from .shards import TREES_IN_A_SHARD, mixture_shard, tree_shards
from .variables import CLUSTERING, FIT_SCORES, INTERVALS, MIXTURE_TRIALS, TREE_TRIALS


class _Trials:
    def __init__(
        self, truth: Any, varied: Mapping[str, Sequence[Any]], replicates: int, seed: int
    ) -> None:
        self.truth, self.replicates, self.seed = truth, replicates, seed
        self.truth_hash = content_hash(truth)
        self.varied = {name: sorted(set(values)) for name, values in varied.items()}
        self.cases = [dict(zip(varied, row, strict=True)) for row in product(*self.varied.values())]

    def _assembled(self, part: Part, values: Mapping[str, np.ndarray], **coords: Any) -> xr.Dataset:
        """`values` have a row for each case and replicate. One value makes no dimension."""
        dims = (*self.varied, "replicate")
        shape = (*map(len, self.varied.values()), self.replicates)
        shaped = {name: rows.reshape(*shape, *rows.shape[1:]) for name, rows in values.items()}
        variables = {
            name: Declared((*dims, *own), meaning)
            for name, (own, meaning) in part.variables.items()
        }
        coords |= {**self.varied, "replicate": np.arange(self.replicates)}
        single = [name for name, values in self.varied.items() if len(values) == 1]
        return Part(part.name, variables).build(shaped, coords).squeeze(single)


class TreeTrials(_Trials):
    def run(self, runner: Runner, depth: int) -> xr.Dataset:
        require_within("fits", len(self.cases) * self.replicates // TREES_IN_A_SHARD, "The study")
        shards = [
            shard
            for case in self.cases
            for shard in tree_shards(self.truth_hash, case, self.replicates, depth, self.seed)
        ]
        runner.compute(self.truth, shards, "sets of trees")
        values = {
            name: np.concatenate([runner.results.load(shard.name, name) for shard in shards])
            for name in TREE_TRIALS.variables
        }
        return self._assembled(TREE_TRIALS, values, sigma=np.arange(1, depth + 1))


class MixtureTrials(_Trials):
    def check(self, ks: Sequence[int]) -> None:
        require_within("fits", len(self.cases) * self.replicates * len(ks), "The study")
        if self.truth.k not in ks:
            raise InputError(f"--k must include the true K, which is {self.truth.k}.")
        if ks[-1] > (fewest := self.varied["plots"][0]):
            raise InputError(f"K = {ks[-1]} cannot be fitted to {fewest} plots.")

    def run(self, runner: Runner, ks: Sequence[int], compare: bool = False) -> xr.Dataset:
        by_clumps = isinstance(self.truth, FittedClumps)
        trial = clump_trial if by_clumps else fit_trial
        fits = {
            k: [self._shard(trial, case | {"k": k}, replicate) for case, replicate in self._rows]
            for k in ks
        }
        runner.compute(self.truth, [shard for at_k in fits.values() for shard in at_k], "fits")
        true_fits = fits[self.truth.k]
        values = {
            name: np.transpose([_stacked(runner, at_k, name) for at_k in fits.values()])
            for name in FIT_SCORES
        }
        values["similarity"] = _stacked(runner, true_fits, "similarity")
        values["recovered"] = values["similarity"] >= RECOVERED
        if by_clumps:
            values["selected_K"] = np.array(
                [_by_heldout(runner, fits, row) for row in range(len(true_fits))]
            )
        else:
            values["selected_K"] = np.array(ks)[values["aic"].argmin(axis=1)]
        coords: dict[str, Any] = {"K": list(ks), "true_K": self.truth.k}
        if isinstance(self.truth, Gradient) and len(self.varied["plots"]) == 1:
            values |= self._intervals(runner, true_fits)
            coords["community"] = np.arange(1, self.truth.k + 1)
        trials = self._assembled(MIXTURE_TRIALS, values, **coords)
        trials.attrs["model"] = self.truth.model if by_clumps else PAPER
        return trials.merge(self._clustering(runner, true_fits)) if compare else trials

    @property
    def _rows(self) -> list[tuple[dict[str, Any], int]]:
        return list(product(self.cases, range(self.replicates)))

    def _shard(
        self, trial: Callable[..., Any], case: dict[str, Any], replicate: int, **given: Any
    ) -> Shard:
        return mixture_shard(trial, self.truth_hash, case, replicate, self.seed, **given)

    def _intervals(self, runner: Runner, fits: list[Shard]) -> dict[str, np.ndarray]:
        load, shards = runner.results.load, []
        for (case, replicate), fitted in zip(self._rows, fits, strict=True):
            start = Mixture(load(fitted.name, "theta"), load(fitted.name, "phi").T + 1e-9)
            shards.append(self._shard(interval_trial, case, replicate, start=start))
        runner.compute(self.truth, shards, "posteriors")
        return {name: _stacked(runner, shards, name) for name in INTERVALS}

    def _clustering(self, runner: Runner, fits: list[Shard]) -> xr.Dataset:
        """On the complete data, which is the first case."""
        case = {"plots": self.cases[0]["plots"]}
        targets = _stacked(runner, fits[: self.replicates], "log_likelihood").tolist()
        shards = [
            self._shard(clustering_trial, case, replicate, target=target)
            for replicate, target in enumerate(targets)
        ]
        runner.compute(self.truth, shards, "clusterings")
        values = {name: _stacked(runner, shards, name) for name in CLUSTERING.variables}
        return CLUSTERING.build(values, {"method": text(METHODS)})


def _by_heldout(runner: Runner, fits: Mapping[int, list[Shard]], row: int) -> int:
    scores = {k: runner.results.load(at_k[row].name, "by_plot")[None] for k, at_k in fits.items()}
    return choose(scores, np.arange(scores[min(scores)].size)).selected


def _stacked(runner: Runner, shards: list[Shard], name: str) -> np.ndarray:
    return np.array([runner.results.load(shard.name, name) for shard in shards])
