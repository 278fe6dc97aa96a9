"""An earlier survey folded in and compared, as the `change` group."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, some
from ..execution.shards import Runner, digest
from ..inputs.dataset import text, with_notes, without_nan
from ..inputs.prepare import prepare_counts
from ..inputs.species import onto_species, require_recorded
from ..posterior.change import Survey, differences, regional_change
from ..store import schema
from ..study import Comparison
from .communities import CommunitiesStage
from .folding import folded
from .pairing import pair_plots
from .prediction import draws_at, unknown_note

DRAWS_APART = 4  # of phi; their variance needs fewer than an interval does


class ChangeStage:
    def __init__(self, sweep: CommunitiesStage, baseline: xr.Dataset, settings: Comparison) -> None:
        self.sweep, self.settings = sweep, settings
        # Its absent species stay: one that was never seen may not have been surveyed.
        self.baseline, own = prepare_counts(baseline, individuals=True, all_species=True)
        require_recorded(self.baseline, sweep.data)
        counts, unknown = onto_species(self.baseline, own, sweep.data)
        self.notes = [unknown_note(self.baseline, own, unknown)]
        plots = pair_plots(self.baseline, sweep.data, settings)
        self.plots = plots.assign(number=plots.groupby(["region", "pair"]).ngroup())
        self.sides = [self.plots[self.plots["later"] == later] for later in (False, True)]
        seen = without_nan(own)[self.sides[0]["row"].to_numpy()]
        totals = pd.DataFrame({"unknown": seen[:, unknown].sum(axis=1), "all": seen.sum(axis=1)})
        totals = totals.groupby(self.sides[0]["region"].to_numpy()).sum()
        self.vanished = totals["unknown"] / totals["all"]
        self.surveys = [
            Survey(matrix[side["row"].to_numpy()], side["number"].to_numpy())
            for matrix, side in zip((counts, sweep.counts), self.sides, strict=True)
        ]
        self.changed = differences(self.surveys[0], self.surveys[1], self.plots["number"].max() + 1)
        if not self.changed.comparable.any():
            raise InputError("No pair of plots has individuals of species that both surveys cover.")
        described = self.plots.to_csv(), self.baseline.attrs, self.notes
        self.basis = digest(counts.indptr, counts.indices, counts.data, described)

    def run(self, runner: Runner, posterior: xr.Dataset, k: int) -> xr.Dataset:
        (before, after), changed = self.surveys, self.changed
        phi, alpha = draws_at(posterior, k)
        earlier = folded(runner, before.counts, phi, alpha, self.sweep.settings.seed)[0]["theta"]
        later = posterior["theta"].sel(K=k).values[self.sides[1]["row"].to_numpy(), :k]
        pairs = self._pairs()
        theta = [
            survey.by_pair(len(pairs), np.isfinite(shares[:, 0]) * 1.0) @ np.nan_to_num(shares)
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
        change = schema.build(schema.CHANGE, values, coords | {"pair": text(kept["pair"])}, {})
        return with_notes(change, *self._account(len(pairs) - len(kept), set(regions)))

    def _pairs(self) -> pd.DataFrame:
        pairs = self.plots.groupby("number").agg(
            {"region": "first", "pair": "first", "binned": "first", "lat": "mean", "lon": "mean"}
        )
        for name, side in zip(("before", "after"), self.sides, strict=True):
            pairs[name] = side.groupby("number")["plot"].agg(" ".join)
        return pairs

    def _account(self, dropped: int, regions: set[object]) -> list[str]:
        before, after = (len(side) for side in self.sides)
        notes = [
            f"Baseline: {self.baseline.attrs.get('notes', 'given as a Dataset.')}",
            *self.notes,
            f"Compared: {before:,} of {self.baseline.sizes['plot']:,} earlier plots, "
            f"with {after:,} of {self.sweep.data.sizes['plot']:,} later ones.",
        ]
        if partial := np.count_nonzero(self.changed.gap):
            notes.append(
                f"Pairs compared without their unsurveyed species: {partial:,}. Where those are "
                "much of a community, the size of its change is only approximate."
            )
        if dropped:
            notes.append(f"Pairs left out for too few species in common: {dropped:,}.")
        if uncompared := sorted(self.plots.attrs["regions"] - regions):
            notes.append(f"Regions with no pairs and no full bins: {some(uncompared, 50)}.")
        return notes
