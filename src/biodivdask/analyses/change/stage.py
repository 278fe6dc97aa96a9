"""An earlier survey folded in and compared, as the part `change`."""

import json
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.checks import prepare_counts
from ...data.dataset import text, without_nan
from ...data.provenance import notes_of, provenance_of, with_notes
from ...data.species import onto_species, require_recorded, unknown_note
from ...data.stands import AGAINST_STANDS
from ...engine.plan import Plan, Stage, Step
from ...engine.runner import Runner
from ...engine.shards import digest
from ...errors import InputError, some
from ...methods.mixture.clumps.change import change_of_totals
from ...methods.mixture.clumps.model import Parameters
from ...methods.mixture.posterior.change import (
    Estimate,
    PairedCounts,
    change_of_proportions,
    differences,
)
from ...store.schema import Parts
from ...store.shards import Results
from ..communities.folding import PlotsToFold, draws_at
from ..communities.observing import (
    as_observed,
    mean_where_present,
    require_foldable,
    require_same_unit,
    units_of,
)
from ..communities.queries import best_labels
from ..communities.settings import PAPER
from ..communities.stage import CommunitiesStage
from ..communities.stands import FoldedStands
from ..communities.variables import COMMUNITIES, POSTERIOR
from .amounts import ChangeInAmounts
from .pairing import pair_plots, regions_of
from .settings import Comparison
from .variables import CHANGE

DRAWS_APART = 4  # every fourth draw of phi is enough for a variance
HOLDS = 0.1  # the least share, in either survey, of a community that a pair holds
NO_AMOUNTS = (
    "Change in amounts was not measured. It needs FIA's own files, with remeasured plots and "
    f"TPA_UNADJ, and no {AGAINST_STANDS}."
)


class _Side(NamedTuple):
    """The plots of one survey that are compared."""

    plots: pd.DataFrame
    counts: PairedCounts

    @classmethod
    def of(cls, plots: pd.DataFrame, counts: sparse.csr_array) -> _Side:
        return cls(plots, PairedCounts(counts[plots["row"].to_numpy()], plots["number"].to_numpy()))

    def mean_by_pair(self, theta: np.ndarray, pairs: int) -> np.ndarray:
        known = np.isfinite(theta[:, 0])
        return self.counts.by_pair(pairs, known) @ np.nan_to_num(theta)

    def labels_by_pair(self) -> pd.Series:
        return self.plots.groupby("number")["plot"].agg(" ".join)


class ChangeStage(Stage):
    name = CHANGE.name
    settings: Comparison

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        settings, communities = plan.section(Comparison), plan.stage(CommunitiesStage)
        return cls(plan, communities, settings) if settings and communities else None

    def __init__(self, plan: Plan, communities: CommunitiesStage, settings: Comparison) -> None:
        self.communities, self.settings = communities, settings
        self.most_tasks = communities.most_tasks
        communities.sample_selected_too()
        [baseline] = plan.earlier_surveys
        # Its absent species stay: one that was never seen may not have been surveyed.
        baseline, own_counts = prepare_counts(baseline, all_species=True)
        self.model = model = communities.model
        require_foldable(baseline, own_counts, model)
        require_recorded(baseline, plan.data)
        counts, unknown = onto_species(baseline, own_counts, plan.data)
        if model == "amounts":
            means = mean_where_present(plan.counts)
            require_same_unit(baseline, counts, units_of(plan.data), means)

        plots, self.regions = pair_plots(baseline, plan.data, settings)
        self.before = _Side.of(plots[~plots["later"]], as_observed(counts, model))
        self.after = _Side.of(plots[plots["later"]], as_observed(plan.counts, model))
        self.pairs = _pairs(plots, self.before, self.after)
        self.changed = differences(self.before.counts, self.after.counts, len(self.pairs))
        if not self.changed.comparable.any():
            raise InputError("No pair of plots has species that both surveys cover.")

        self.vanished = _vanished_share(self.before.plots, own_counts, unknown)
        self.notes = [
            f"Baseline: {notes_of(baseline) or 'given as a Dataset.'}",
            unknown_note(baseline, own_counts, unknown),
            f"Compared: {len(self.before.plots):,} of {baseline.sizes['plot']:,} earlier plots, "
            f"with {len(self.after.plots):,} of {plan.data.sizes['plot']:,} later ones.",
        ]
        described = plots.to_csv(), json.dumps(baseline.attrs, default=str), self.notes
        stands = plan.stands.get("remeasured")
        self.folded = None if stands is None else FoldedStands(stands, plan, communities)
        if stands is None and provenance_of(plan.data).is_fia:
            self.notes.append(NO_AMOUNTS)
        self.other_input = digest(
            counts, own_counts, described, self.folded and self.folded.content
        )
        seed = communities.settings.seed
        self.to_fold = PlotsToFold(
            self.before.counts.counts, model, seed, "blocks of earlier plots"
        )

    def steps(self, results: Results) -> list[Step]:
        stands = self.folded.steps(results) if self.folded else []
        return [self.communities.folding_step(self.to_fold, results), *stands]

    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        posterior, k = done[POSTERIOR.name], best_labels(done[COMMUNITIES.name])["K"]
        draws = draws_at(posterior, k)
        folded = self.to_fold.fold(runner, draws).theta["theta"]
        fitted = posterior["theta"].sel(K=k).values[self.after.plots["row"].to_numpy(), :k]
        theta_before = self.before.mean_by_pair(folded, len(self.pairs))
        theta_after = self.after.mean_by_pair(fitted, len(self.pairs))

        # With fewer species than communities, their changes cannot be told apart.
        unsurveyed = np.diff(self.changed.unsurveyed.indptr)[self.changed.gap]
        surveyed = posterior.sizes["species"] - unsurveyed
        kept = self.pairs[self.changed.comparable & (surveyed >= k)]
        by_region = kept.groupby("region")
        regions = list(by_region.groups)
        values = {
            **self._estimates(kept, np.stack([theta_before, theta_after]), draws),
            "pairs": by_region.size().to_numpy(),
            "vanished": self.vanished[regions].to_numpy(),
            "binned": by_region["binned"].first().to_numpy(bool),
            "theta_before": theta_before[kept.index],
            "theta_after": theta_after[kept.index],
            "pair_region": text(kept["region"]),
            "plots_before": text(kept["before"]),
            "plots_after": text(kept["after"]),
            "lat": kept["lat"].to_numpy(),
            "lon": kept["lon"].to_numpy(),
        }
        coords = {
            "region": text(regions),
            "community": np.arange(1, k + 1),
            "K": k,
            "pair": text(kept["pair"]),
        }
        attrs, notes = {}, [*self.notes, *self._left_out(kept)]
        if (
            self.folded
            and np.isin(own := regions_of(self.folded.stands, self.settings)[1], regions).any()
        ):
            amounts, labels = ChangeInAmounts(self.folded, own, regions).measured(runner, done)
            values, coords = values | amounts, coords | labels
            attrs["weights"] = self.folded.stands.attrs["weights"]
            notes.append(notes_of(self.folded.stands))
            if others := np.count_nonzero(~np.isin(own, regions)):
                notes.append(f"Remeasured plots of regions with no pairs, left out: {others:,}.")
        return {CHANGE.name: with_notes(CHANGE.build(values, coords).assign_attrs(attrs), *notes)}

    def _estimates(
        self, kept: pd.DataFrame, theta: np.ndarray, draws: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        k, draws = theta.shape[2], {name: each[::DRAWS_APART] for name, each in draws.items()}
        by_region = map(np.asarray, kept.groupby("region").groups.values())
        holds = theta.max(axis=0) >= HOLDS
        regions = [self._estimate(own, theta, draws).summarised(holds[own]) for own in by_region]
        estimates = {
            name: np.reshape([region[name] for region in regions], (-1, k))
            for name in ("change", "change_low", "change_high", "declining", "holding")
        }
        by_pair = [region["pair_change"] for region in regions]
        return estimates | {"pair_change": np.concatenate([np.empty((0, k)), *by_pair])}

    def _estimate(
        self, pairs: np.ndarray, theta: np.ndarray, draws: dict[str, np.ndarray]
    ) -> Estimate:
        if self.model == PAPER:
            return change_of_proportions(self.changed, pairs, theta, draws["phi"])
        fit, presence = Parameters.from_arrays(draws), self.model == "presence"
        return change_of_totals(self.changed, pairs, theta, fit, presence)

    def _left_out(self, kept: pd.DataFrame) -> Iterator[str]:
        if incomplete := np.count_nonzero(self.changed.gap):
            yield (
                f"Pairs compared without their unsurveyed species: {incomplete:,}. Where those are "
                "much of a community, the size of its change is only approximate."
            )
        if dropped := len(self.pairs) - len(kept):
            yield f"Pairs left out for too few species in common: {dropped:,}."
        if uncompared := sorted(self.regions - set(kept["region"])):
            yield f"Regions with no pairs and no full bins: {some(uncompared, 50)}."


def _pairs(plots: pd.DataFrame, before: _Side, after: _Side) -> pd.DataFrame:
    pairs = plots.groupby("number").agg(
        {"region": "first", "pair": "first", "binned": "first", "lat": "mean", "lon": "mean"}
    )
    return pairs.assign(before=before.labels_by_pair(), after=after.labels_by_pair())


def _vanished_share(
    plots: pd.DataFrame, counts: sparse.csr_array, unknown: np.ndarray
) -> pd.Series:
    """By region, of these plots' individuals: those whose species the later survey lacks."""
    seen = without_nan(counts)[plots["row"].to_numpy()]
    totals = pd.DataFrame({"unknown": seen[:, unknown].sum(axis=1), "all": seen.sum(axis=1)})
    totals = totals.groupby(plots["region"].to_numpy()).sum()
    return totals["unknown"] / totals["all"]
