"""Checking new plots against a run, and predicting them."""

from typing import Any

import numpy as np
import xarray as xr

from ...data.checks import checked_counts
from ...data.dataset import lazily_dense, text, without_nan
from ...data.provenance import notes_of, with_notes
from ...data.species import onto_species, require_recorded, unknown_note
from ...engine.runner import Runner
from ...errors import InputError, some
from ..communities.folding import PlotsToFold, draws_at
from ..communities.observing import require_foldable, require_same_unit
from ..communities.queries import best_labels, model_of
from ..communities.variables import COMMUNITIES, POSTERIOR
from ..groups.predicting import ESTIMATES, predict_function
from ..groups.variables import GROUPS
from .variables import PREDICTION


class NewPlots:
    def __init__(self, run: xr.DataTree | xr.Dataset, data: xr.Dataset, k: int | None) -> None:
        self.posterior, self.groups = POSTERIOR.find(run), GROUPS.find(run)
        if self.posterior is not None and "K" not in self.posterior.dims:
            self.posterior = self.posterior.expand_dims("K")
        fitted = self.posterior if self.posterior is not None else self.groups
        if fitted is None or (k and self.posterior is None):
            raise InputError(
                "This run has no intervals to fold plots into. Run its command again with "
                "--intervals selected; its finished fits are reused."
            )
        self.data, self.own = checked_counts(data)
        require_recorded(self.data, fitted)
        self.fitted = fitted
        self.counts, self.unknown = onto_species(self.data, self.own, fitted)
        if not without_nan(self.counts).nnz:
            raise InputError("No plot holds a species of the run.")
        if self.posterior is not None:
            self.model = model_of(self.posterior)
            require_foldable(self.data, self.own, self.model)
            if self.model == "amounts":
                means = self.posterior["observed"].sel(statistic="where_present").values[0]
                require_same_unit(self.data, self.counts, self.posterior.attrs["units"], means)
            sampled = self.posterior["K"].values.tolist()
            fits = COMMUNITIES.find(run)
            chosen = None if fits is None else best_labels(fits)["K"]
            self.k = k or (sampled[0] if len(sampled) == 1 else chosen)
            if self.k not in sampled:
                raise InputError(f"The run has intervals at K = {sampled}. Choose one with --k.")

    def predict(self, runner: Runner, seed: int) -> xr.Dataset:
        seen = without_nan(self.own)
        totals = seen.sum(axis=0)
        unknown, total = self.unknown & (totals > 0), seen.sum(axis=1)
        values: dict[str, Any] = {
            "unknown_share": seen[:, unknown].sum(axis=1) / np.where(total > 0, total, np.nan),
            "unknown_total": totals[unknown],
        }
        coords = {"plot": self.data["plot"].values}
        coords["unknown_species"] = text(self.data["species"].values[unknown])
        if self.posterior is not None and self.k:
            draws = draws_at(self.posterior, self.k)
            theta, imputed = PlotsToFold(self.counts, self.model, seed).fold(runner, draws)
            values |= theta | {name: lazily_dense(matrix) for name, matrix in imputed.items()}
            coords |= {"K": np.array(self.k), "community": np.arange(1, self.k + 1)}
            if imputed:
                coords["species"] = text(self.posterior["species"].values)
        notes = self._account()
        if self.groups is not None:
            function = predict_function(self.groups, self.data)
            notes += function.attrs.get("notes", "").splitlines()
            values |= {name: function[name].values for name in (*ESTIMATES, "sigma_used")}
            coords["function"] = text(function["function"].values)
        prediction = PREDICTION.build(values, coords)
        return with_notes(prediction, notes_of(self.data), *notes)

    def _account(self) -> list[str]:
        notes = [unknown_note(self.data, self.own, self.unknown)]
        absent = self.fitted["species"].values[np.diff(self.counts.tocsc().indptr) == 0]
        if len(absent):
            notes.append(
                f"Species of the run that are taken to be absent from every plot: {len(absent):,} "
                f"({some(absent)}). Name any that were not surveyed with --unsurveyed."
            )
        if len(empty := self.data["plot"].values[without_nan(self.counts).sum(axis=1) == 0]):
            notes.append(f"Plots with no species of the run: {len(empty):,} ({some(empty)}).")
        return notes
