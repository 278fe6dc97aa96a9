"""The plots' unshrunk shares, and the stages that build on those of the selected K."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse
from threadpoolctl import threadpool_limits

from ...engine.plan import Plan, Stage, Step
from ...engine.runner import Runner
from ...engine.shards import Shard, digest
from ...methods.mixture.posterior.unshrinking import Unshrunk
from ...methods.mixture.tally import Tally
from ...store.schema import Parts
from ...store.shards import Results
from .folding import draws_at
from .observing import as_observed
from .queries import best_labels, model_of
from .stage import CommunitiesStage
from .variables import COMMUNITIES, POSTERIOR

# Of 192 draws, 32 are enough for the smaller part of a variance; and 12 where each takes long.
DRAWS_APART, MANY_PLOTS, FURTHER_APART = 6, 10_000, 16


def unshrunk_of(posterior: xr.Dataset, counts: sparse.csr_array) -> Unshrunk:
    """From the posterior at one K."""
    shares, unmixed, theta = (
        posterior[name].values.astype(float)
        for name in ("theta_unshrunk", "theta_unmixed", "theta")
    )
    tally = Tally.of(as_observed(counts, model_of(posterior)))
    apart = FURTHER_APART if len(theta) > MANY_PLOTS else DRAWS_APART
    return Unshrunk(shares, unmixed, theta, posterior["phi_draws"].values[::apart], tally)


class StageOnShares(Stage):
    """Its shards are functions of the `Unshrunk` shares and of its own `arrays`."""

    noun: str
    arrays: object

    def __init__(self, plan: Plan, communities: CommunitiesStage) -> None:
        self.plan, self._communities, self.most_tasks = plan, communities, communities.most_tasks
        communities.sample_selected_too()

    @abstractmethod
    def shards(self, data_hash: str, k: int) -> Sequence[Shard]: ...

    @abstractmethod
    def part(self, found: dict[str, Any], k: int) -> xr.Dataset:
        """From all that the shards gave."""

    def _shards_for(self, draws: dict[str, np.ndarray] | None, k: int) -> Sequence[Shard]:
        folded = self._communities.sampling.plots.identity(draws) if draws else ""
        return self.shards(digest(folded, self.arrays), k)

    def steps(self, results: Results) -> list[Step]:
        k, draws = self._communities.selected_draws(results)
        return [Step.of(self.noun, self._shards_for(draws, k), results)]

    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        k, posterior = best_labels(done[COMMUNITIES.name])["K"], done[POSTERIOR.name]
        shards = self._shards_for(draws_at(posterior, k), k)
        shares = unshrunk_of(posterior.sel(K=k, community=slice(1, k)), self.plan.counts)
        with threadpool_limits(1):  # last digits would depend on the number of threads
            runner.compute((shares, self.arrays), shards, self.noun)
        found = {
            name: value
            for shard in shards
            for name, value in runner.results.load_all(shard.name).items()
        }
        return {self.name: self.part(found, k)}
