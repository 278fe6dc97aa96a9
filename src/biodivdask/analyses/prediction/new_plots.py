"""Checking new plots against a run, and predicting them."""

from typing import Any

import numpy as np
import xarray as xr

from ...data.checks import checked_counts, refuse_presence
from ...data.dataset import lazily_dense, text, without_nan
from ...data.provenance import notes_of, with_notes
from ...data.species import onto_species, require_recorded, unknown_note
from ...engine.runner import Runner
from ...errors import InputError, some
from ..communities.folding import PlotsToFold, draws_at
from ..communities.queries import best_labels
from ..communities.variables import COMMUNITIES, POSTERIOR
from ..groups.predicting import predict_function
from ..groups.variables import GROUPS
from .variables import PREDICTION

FEW_CELLS = 20  # so few may all be 1 by chance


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
        self.data, self.own = checked_counts(data, individuals=self.posterior is not None)
        require_recorded(self.data, fitted)
        self.fitted = fitted
        self.counts, self.unknown = onto_species(self.data, self.own, fitted)
        if not without_nan(self.counts).nnz:
            raise InputError("No plot holds a species of the run.")
        if self.posterior is not None:
            if self.own.nnz > FEW_CELLS:
                refuse_presence(without_nan(self.own))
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
            phi, alpha = draws_at(self.posterior, self.k)
            theta, imputed = PlotsToFold(self.counts, seed).fold(runner, phi, alpha)
            values |= theta | {name: lazily_dense(matrix) for name, matrix in imputed.items()}
            coords |= {"K": np.array(self.k), "community": np.arange(1, self.k + 1)}
            if imputed:
                coords["species"] = text(self.posterior["species"].values)
        if self.groups is not None:
            function = predict_function(self.groups, self.data)
            values |= {name: function[name].values for name in ("predicted", "sigma_used")}
            coords["function"] = text(function["function"].values)
        prediction = PREDICTION.build(values, coords)
        return with_notes(prediction, notes_of(self.data), *self._account())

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
