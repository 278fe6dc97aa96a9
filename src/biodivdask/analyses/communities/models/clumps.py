"""The clump models: a search and chain for each replicate, and K by held-out plots."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ....engine.shards import Cost, Shard, content_hash
from ....methods.mixture.align import FOUND
from ....methods.mixture.clumps import posterior
from ....methods.mixture.clumps.choice import Choice, choose, first_to_try, may_follow, next_to_try
from ....methods.mixture.clumps.model import STORED
from ....methods.mixture.clumps.replicate import work
from ....methods.mixture.clumps.simulate import check
from ....store.shards import Results
from ..fits import ranked_replicates
from ..fitting import Fitting
from ..settings import Sweep, most_k
from ..shards.clumps import Placed, chains, search, surveys, sweep_seconds

GUESSED_K = (8, 10, 11, 12, 16)  # as for a forest
SURVEYS, CELLS_IN_A_CHECK = 96, 3_000_000  # that are simulated: in all, and by one shard
_CHAINS, _CHECK = 2, 3  # keep their random streams apart


class ByClumps(Fitting):
    shared: Placed

    def __init__(self, placed: Placed, settings: Sweep) -> None:
        self.shared, self.settings, self.data_hash = placed, settings, content_hash(placed)
        self.tally = placed.survey.tally
        self.most = most_k(*self.tally.counts.shape)

    def fit_shard(self, k: int, replicate: int) -> Shard:
        plots, species = self.tally.counts.shape
        cost = Cost(
            seconds=work(self.tally.counts.nnz, k) * sweep_seconds(self.tally, k),
            memory=self._memory(k) + 1200 * species * k,
            size=4 * (plots + species) * (k + 1),
        )
        arguments = {"k": k, "number": replicate, **self._options("prior", "seed")}
        label, about = f"K{k}-r{replicate}", f"K = {k}, replicate {replicate}"
        return Shard.of(label, search, self.data_hash, arguments, cost, about)

    def _options(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in names}

    def _memory(self, k: int) -> float:
        return 150 * self.tally.counts.nnz + 50 * sum(self.tally.counts.shape) * (k + 8)

    def next_k(self, results: Results, fitted: Sequence[int]) -> list[int]:
        if self.settings.k:
            return [] if fitted else list(self.settings.k)
        if not fitted:
            return sorted({*first_to_try(self.most), *self.settings.listed_intervals})
        return next_to_try(self._choice(results, fitted), self.most)

    def may_follow(self, fitted: Sequence[int], next_ks: Sequence[int]) -> list[int]:
        return [] if self.settings.k else may_follow(fitted, next_ks, self.most)

    def guessed_k(self, known: Sequence[int]) -> list[int]:
        return [] if self.settings.k else [k for k in GUESSED_K if max(known) < k <= self.most]

    def _loaded(self, results: Results, k: int, variable: str) -> np.ndarray:
        shards = (self.fit_shard(k, number) for number in range(self.settings.replicates))
        return np.array([results.load(shard.name, variable) for shard in shards])

    def _choice(self, results: Results, ks: Sequence[int]) -> Choice:
        return choose({k: self._loaded(results, k, "by_plot") for k in ks}, self.shared.place)

    def scores(
        self, results: Results, ks: Sequence[int], log_likelihood: np.ndarray
    ) -> dict[str, Any]:
        choice = self._choice(results, ks)
        return {
            "aic": self.shared.survey.aic(log_likelihood, np.array(ks)),
            "selected_K": choice.selected,
            "heldout_shortfall": choice.shortfall,
            "heldout_error": choice.error,
            "clump_size": np.stack([self._loaded(results, k, "clump_size") for k in ks], axis=1),
        }

    def chains_shards(self, results: Results, fits: xr.Dataset, k: int) -> list[Shard]:
        """From the best replicate, and the next best of those that found the same communities."""
        at_k = fits[["log_likelihood", "agreement"]].sel(K=k, community=slice(1, k))
        ranked = ranked_replicates(at_k["log_likelihood"].values)
        alike, shards = ranked[(at_k["agreement"].values[ranked] >= FOUND).all(axis=1)], []
        costs = self.chains_costs(k)
        for number, cost in enumerate(costs):
            source = int(alike[number * self.settings.starts // len(costs) % len(alike)])
            fit = self.fit_shard(k, source).name
            arguments = {
                "start": {name: results.load(fit, name) for name in STORED},
                "seeds": [self.settings.seed, k, number, _CHAINS],
                **self._options("prior", "sweeps"),
            }
            label, about = f"chains-K{k}-{number}", f"K = {k}, replicate {source}"
            shards.append(Shard.of(label, chains, self.data_hash, arguments, cost, about))
        return shards

    def chains_costs(self, k: int) -> list[Cost]:
        cells, species = self.tally.counts.nnz, self.tally.counts.shape[1]
        together = posterior.chains_together(cells)
        size = 4 * together * posterior.DRAWS * (k + 2) * species
        usual = posterior.WARM_UP + max(posterior.FEWEST_SWEEPS, posterior.most_sweeps(cells) / 4)
        seconds = together * (self.settings.sweeps or usual) * sweep_seconds(self.tally, k)
        shards = self.settings.starts * posterior.CHAINS // together
        return [Cost(seconds, self._memory(k) + 8 * size, size)] * shards

    def check_shards(self, draws: Mapping[str, np.ndarray]) -> list[Shard]:
        k, shards = draws["phi"].shape[1], []
        costs = self.check_costs(k)
        used = np.linspace(0, len(draws["phi"]), SURVEYS, endpoint=False, dtype=int)
        for number, own in enumerate(np.array_split(used, len(costs))):
            arguments = {
                "draws": {name: values[own] for name, values in draws.items()},
                "seeds": [self.settings.seed, k, number, _CHECK],
            }
            label = f"check-K{k}-{number}"
            shards.append(Shard.of(label, surveys, self.data_hash, arguments, costs[number]))
        return shards

    def check_costs(self, k: int) -> list[Cost]:
        shards = min(1 + SURVEYS * self.tally.counts.nnz // CELLS_IN_A_CHECK, SURVEYS)
        size = 24 * SURVEYS * self.tally.counts.shape[1] / shards
        seconds = 10 * SURVEYS * sweep_seconds(self.tally, k) / shards
        return [Cost(seconds, self._memory(k), size)] * shards

    def checked(self, results: Results, shards: Sequence[Shard]) -> dict[str, np.ndarray]:
        simulated = [results.load(shard.name, "simulated") for shard in shards]
        return check(self.shared.survey, np.concatenate(simulated))
