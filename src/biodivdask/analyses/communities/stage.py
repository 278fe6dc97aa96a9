"""The communities in a run: the sweep, and then the intervals."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from ...data.roles import place_numbers, roles_of
from ...engine.plan import Plan, Stage, Step
from ...engine.runner import Runner
from ...engine.shards import Shard
from ...errors import RunError
from ...methods.mixture.clumps.model import Survey
from ...methods.mixture.clumps.replicate import FOLDS
from ...store.schema import Parts
from ...store.shards import Results, ResultsInMemory
from .fits import assemble_fits
from .fitting import Fitting
from .folding import PlotsToFold
from .models.clumps import ByClumps
from .models.independent import ByMaximum
from .observing import default_model, observe, require_fittable
from .posterior import Sampling
from .queries import best_fit, best_labels
from .settings import Sweep
from .shards.clumps import Placed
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
        self.model = settings.model or default_model(plan.data, plan.counts)
        require_fittable(plan.data, plan.counts, self.model)
        self.data, self.settings = plan.data, settings.fitted_to(self.model, *plan.counts.shape)
        observed = observe(plan.counts, self.model)
        self.fitting: Fitting
        if isinstance(observed, Survey):
            self.fitting = ByClumps(Placed(observed, _places(plan.data)), self.settings)
        else:
            self.fitting = ByMaximum(observed, self.settings)
        self.sampling = Sampling(plan, self.fitting, self.model, self.settings)
        self._always_sample_selected = False
        shards = self.shards(self.likely_ks(ResultsInMemory())).values()
        self.most_tasks = max(len(shards), len(self.fitting.chains_costs(1)))
        self.stored_bytes = COMPRESSED * sum(shard.cost.size for shard in shards)

    def sample_selected_too(self) -> None:
        """For a later stage that needs those intervals, whichever the user asked for."""
        self._always_sample_selected = True

    def shards(self, ks: Sequence[int]) -> dict[tuple[int, int], Shard]:
        """By replicate and K."""
        replicates = range(self.settings.replicates)
        return {(r, k): self.fitting.fit_shard(k, r) for k in ks for r in replicates}

    def _known_ks(self, results: Results) -> tuple[list[int], bool]:
        """As far as the finished fits decide the sweep, and whether that is its end."""
        ks: list[int] = []
        while more := self.fitting.next_k(results, ks):
            ks = sorted([*ks, *more])
            if not all(results.has(shard.name) for shard in self.shards(more).values()):
                return ks, False
        return ks, True

    def likely_ks(self, results: Results) -> list[int]:
        ks, finished = self._known_ks(results)
        return ks if finished else [*ks, *self.fitting.guessed_k(ks)]

    def steps(self, results: Results) -> list[Step]:
        ks, fits = self.likely_ks(results), self.finished_fits(results)
        sampled = self._sampled(ks, self.likely_k(results, fits))
        sampling = self.sampling.steps(results, fits, sampled)
        return [Step.of("fits", self.shards(ks).values(), results), *sampling]

    def folding_step(self, plots: PlotsToFold, results: Results) -> Step:
        """Of a later stage's plots, at the selected K."""
        k, draws = self.selected_draws(results)
        return plots.step(results, draws) if draws else plots.guessed_step(k)

    def selected_draws(self, results: Results) -> tuple[int, dict[str, np.ndarray] | None]:
        """The likely K, and its draws if they are finished."""
        fits = self.finished_fits(results)
        k = self.likely_k(results, fits)
        return k, self.sampling.finished_draws(results, fits, k)

    def finished_fits(self, results: Results) -> xr.Dataset | None:
        ks, finished = self._known_ks(results)
        return self._assembled(results, ks, None) if finished else None

    def likely_k(self, results: Results, fits: xr.Dataset | None) -> int:
        if fits is not None:
            return best_labels(fits)["K"]
        ks = self.likely_ks(results)
        return ks[len(ks) // 2]

    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        ks: list[int] = []
        while more := self.fitting.next_k(runner.results, ks):
            noun = "fits" if self.settings.k else f"fits at K = {', '.join(map(str, more))}"
            self._fit(runner, ks, more, noun)
            ks = sorted([*ks, *more])
        fits = self._assembled(runner.results, ks, self._earlier_phi(previous))
        parts = {COMMUNITIES.name: fits}
        if sampled := self._sampled(ks, best_labels(fits)["K"]):
            parts[POSTERIOR.name] = self.sampling.run(runner, fits, sampled)
        return parts

    def _fit(self, runner: Runner, ks: list[int], more: list[int], noun: str) -> None:
        """Idle cores fit the K that may follow. Those count only if the sweep asks for them."""

        def missing() -> int:
            return sum(not runner.results.has(shard.name) for shard in self.shards(more).values())

        likely = self.fitting.may_follow(ks, more)
        idle = max(runner.cores() - needed, 0) if likely and (needed := missing()) else 0
        shards = self.shards([*more, *likely[: idle // self.settings.replicates]])
        try:
            runner.compute(self.fitting.shared, shards.values(), noun)
        except RunError:
            if missing():
                raise

    def _assembled(self, results: Results, ks: list[int], earlier: np.ndarray | None) -> xr.Dataset:
        names = {labels: shard.name for labels, shard in self.shards(ks).items()}
        fits = assemble_fits(self.data, self.fitting, names, results, earlier)
        return fits.assign_attrs(model=self.model)

    def _sampled(self, fitted: list[int], selected: int) -> list[int]:
        ks = set(self.settings.sampled(fitted, selected))
        if self._always_sample_selected:
            ks.add(selected)
        return sorted(ks)

    def _earlier_phi(self, previous: xr.DataTree | None) -> np.ndarray | None:
        """The previous run's communities by number, on this run's species."""
        if previous is None or COMMUNITIES.find(previous) is None:
            return None
        phi = pd.DataFrame(best_fit(COMMUNITIES.of(previous))["phi"].to_pandas())
        return phi.reindex(columns=self.data["species"].values, fill_value=0).to_numpy(float)


def _places(data: xr.Dataset) -> np.ndarray:
    """What is held out together. A few places are regions, whose plots are no repeat visits."""
    place = place_numbers(data, roles_of(data).place)
    return place if place.max() + 1 >= FOLDS else np.arange(len(place))
