"""The communities in a run: the sweep, and then the intervals."""

from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from ...engine.plan import Plan, Stage, Step
from ...engine.runner import Runner
from ...engine.shards import content_hash
from ...store.schema import Parts
from ...store.shards import Results
from .fits import assemble_fits
from .observing import observe
from .posterior import Sampling
from .queries import best_fit, best_labels
from .settings import Sweep
from .shards import fit_shard
from .variables import COMMUNITIES, POSTERIOR

COMPRESSED = 0.6  # of a fit's size, in the store


class CommunitiesStage(Stage):
    name = COMMUNITIES.name
    settings: Sweep

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        settings = plan.section(Sweep)
        return cls(plan, settings) if settings else None

    def __init__(self, plan: Plan, settings: Sweep) -> None:
        self.data, self.settings = plan.data, settings.fitted_to(*plan.counts.shape)
        self.observed = observe(plan.counts)
        data_hash = content_hash(self.observed)
        self.ks = self.settings.k or ()
        self.shards = {
            (replicate, k): fit_shard(self.observed.tally, data_hash, k, replicate, settings.seed)
            for k in self.ks
            for replicate in range(settings.replicates)
        }
        self.sampling = Sampling(plan, self.observed, data_hash, self.settings)
        self._always_sample_selected = False
        self.most_tasks = max(len(self.shards), settings.starts)
        self.stored_bytes = COMPRESSED * sum(shard.cost.size for shard in self.shards.values())

    def sample_selected_too(self) -> None:
        """For a later stage that needs those intervals, whichever the user asked for."""
        self._always_sample_selected = True

    def steps(self, results: Results) -> list[Step]:
        fits = self.finished_fits(results)
        sampling = self.sampling.steps(results, fits, self._sampled(self.likely_k(fits)))
        return [Step.of("fits", self.shards.values(), results), *sampling]

    def finished_fits(self, results: Results) -> xr.Dataset | None:
        finished = all(results.has(shard.name) for shard in self.shards.values())
        return self._assembled(results, None) if finished else None

    def likely_k(self, fits: xr.Dataset | None) -> int:
        return self.ks[len(self.ks) // 2] if fits is None else best_labels(fits)["K"]

    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        runner.compute(self.observed, self.shards.values(), "fits")
        fits = self._assembled(runner.results, self._earlier_phi(previous))
        parts = {COMMUNITIES.name: fits}
        if ks := self._sampled(best_labels(fits)["K"]):
            parts[POSTERIOR.name] = self.sampling.run(runner, fits, ks)
        return parts

    def _assembled(self, results: Results, earlier: np.ndarray | None) -> xr.Dataset:
        names = {labels: shard.name for labels, shard in self.shards.items()}
        return assemble_fits(self.data, self.observed, names, results, earlier)

    def _sampled(self, selected: int) -> list[int]:
        ks = set(self.settings.sampled(selected))
        if self._always_sample_selected:
            ks.add(selected)
        return sorted(ks)

    def _earlier_phi(self, previous: xr.DataTree | None) -> np.ndarray | None:
        """The previous run's communities by number, on this run's species."""
        if previous is None or COMMUNITIES.find(previous) is None:
            return None
        phi = pd.DataFrame(best_fit(previous)["phi"].to_pandas())
        return phi.reindex(columns=self.data["species"].values, fill_value=0).to_numpy(float)
