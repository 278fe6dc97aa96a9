"""An earlier survey folded in and compared, as the part `change`."""

from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ...data.checks import prepare_counts
from ...data.dataset import text, without_nan
from ...data.provenance import notes_of, with_notes
from ...data.species import onto_species, require_recorded, unknown_note
from ...engine.plan import Plan, Stage, Step
from ...engine.runner import Runner
from ...engine.shards import digest
from ...errors import InputError, some
from ...methods.mixture.posterior.change import PairedCounts, differences, regional_change
from ...store.schema import Parts
from ...store.shards import Results
from ..communities.folding import PlotsToFold, draws_at
from ..communities.queries import best_labels
from ..communities.stage import CommunitiesStage
from ..communities.variables import COMMUNITIES, POSTERIOR
from .pairing import pair_plots
from .settings import Comparison
from .variables import CHANGE

DRAWS_APART = 4  # of phi; their variance needs fewer than an interval does


class ChangeStage(Stage):
    name = CHANGE.name

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        settings, sweep = plan.section(Comparison), plan.stage(CommunitiesStage)
        return cls(plan, sweep, settings) if settings and sweep else None

    def __init__(self, plan: Plan, sweep: CommunitiesStage, settings: Comparison) -> None:
        self.sweep, self.settings, self.most_tasks = sweep, settings, sweep.most_tasks
        sweep.always_sample_selected = True
        [baseline] = plan.earlier_surveys
        # Its absent species stay: one that was never seen may not have been surveyed.
        self.baseline, own = prepare_counts(baseline, individuals=True, all_species=True)
        require_recorded(self.baseline, sweep.data)
        counts, unknown = onto_species(self.baseline, own, sweep.data)
        self.notes = [unknown_note(self.baseline, own, unknown)]
        plots, self.regions = pair_plots(self.baseline, sweep.data, settings)
        self.plots = plots.assign(number=plots.groupby(["region", "pair"]).ngroup())
        self.sides = [self.plots[self.plots["later"] == later] for later in (False, True)]
        seen = without_nan(own)[self.sides[0]["row"].to_numpy()]
        totals = pd.DataFrame({"unknown": seen[:, unknown].sum(axis=1), "all": seen.sum(axis=1)})
        totals = totals.groupby(self.sides[0]["region"].to_numpy()).sum()
        self.vanished = totals["unknown"] / totals["all"]
        self.surveys = [
            PairedCounts(matrix[side["row"].to_numpy()], side["number"].to_numpy())
            for matrix, side in zip((counts, plan.counts), self.sides, strict=True)
        ]
        self.changed = differences(self.surveys[0], self.surveys[1], self.plots["number"].max() + 1)
        if not self.changed.comparable.any():
            raise InputError("No pair of plots has individuals of species that both surveys cover.")
        described = self.plots.to_csv(), self.baseline.attrs, self.notes
        self.other_input = digest(counts, described)
        self.earlier = PlotsToFold(
            self.surveys[0].counts, sweep.settings.seed, "blocks of earlier plots"
        )

    def steps(self, results: Results) -> list[Step]:
        """Always a guess: these shards depend on how the run will number its communities."""
        return [self.earlier.guessed_step(self.sweep.likely_k(self.sweep.finished_fits(results)))]

    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        posterior, k = done[POSTERIOR.name], best_labels(done[COMMUNITIES.name])["K"]
        (before, after), changed = self.surveys, self.changed
        phi, alpha = draws_at(posterior, k)
        earlier = self.earlier.fold(runner, phi, alpha).theta["theta"]
        later = posterior["theta"].sel(K=k).values[self.sides[1]["row"].to_numpy(), :k]
        pairs = self._pairs()
        theta = [
            survey.by_pair(len(pairs), np.isfinite(shares[:, 0])) @ np.nan_to_num(shares)
            for survey, shares in ((before, earlier), (after, later))
        ]
        # With fewer species than communities, their changes cannot be told apart.
        surveyed = phi.shape[2] - np.diff(changed.unsurveyed.indptr)[changed.gap]
        kept = pairs[changed.comparable & (surveyed >= k)]
        regions = {}
        for region, rows in kept.groupby("region").groups.items():
            at = rows.to_numpy()
            mean = (theta[0][at] + theta[1][at]).mean(axis=0) / 2
            regions[region] = regional_change(changed, at, mean, phi[::DRAWS_APART])
        values: dict[str, Any] = {
            name: np.reshape([region[name] for region in regions.values()], (-1, k))
            for name in ("change", "change_low", "change_high", "declining")
        }
        by_pair = [region["pair_change"] for region in regions.values()]
        values |= {
            "pairs": kept.groupby("region").size().to_numpy(),
            "vanished": self.vanished[list(regions)].to_numpy(),
            "binned": kept.groupby("region")["binned"].first().to_numpy(bool),
            "pair_change": np.concatenate([np.empty((0, k)), *by_pair]),
            "theta_before": theta[0][kept.index],
            "theta_after": theta[1][kept.index],
            "pair_region": text(kept["region"]),
            "plots_before": text(kept["before"]),
            "plots_after": text(kept["after"]),
            "lat": kept["lat"].to_numpy(),
            "lon": kept["lon"].to_numpy(),
        }
        coords = {"region": text(regions), "community": np.arange(1, k + 1), "K": k}
        change = CHANGE.build(values, coords | {"pair": text(kept["pair"])})
        return {
            CHANGE.name: with_notes(change, *self._account(len(pairs) - len(kept), set(regions)))
        }

    def _pairs(self) -> pd.DataFrame:
        pairs = self.plots.groupby("number").agg(
            {"region": "first", "pair": "first", "binned": "first", "lat": "mean", "lon": "mean"}
        )
        for name, side in zip(("before", "after"), self.sides, strict=True):
            pairs[name] = side.groupby("number")["plot"].agg(" ".join)
        return pairs

    def _account(self, dropped: int, regions: set[Any]) -> list[str]:
        before, after = (len(side) for side in self.sides)
        notes = [
            f"Baseline: {notes_of(self.baseline) or 'given as a Dataset.'}",
            *self.notes,
            f"Compared: {before:,} of {self.baseline.sizes['plot']:,} earlier plots, "
            f"with {after:,} of {self.sweep.data.sizes['plot']:,} later ones.",
        ]
        if incomplete := np.count_nonzero(self.changed.gap):
            notes.append(
                f"Pairs compared without their unsurveyed species: {incomplete:,}. Where those are "
                "much of a community, the size of its change is only approximate."
            )
        if dropped:
            notes.append(f"Pairs left out for too few species in common: {dropped:,}.")
        if uncompared := sorted(self.regions - regions):
            notes.append(f"Regions with no pairs and no full bins: {some(uncompared, 50)}.")
        return notes
