"""New plots under a finished run: their communities, and their function."""

from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from ..errors import InputError, some
from ..execution.shards import Runner
from ..inputs.dataset import lazily_dense, text, with_notes, without_nan
from ..inputs.prepare import checked_counts, refuse_presence
from ..inputs.species import onto_species, require_recorded
from ..posterior.pooling import KEPT
from ..queries.groups import predict_function
from ..store import schema
from .folding import folded

FEW_CELLS = 20  # so few may all be 1 by chance


def draws_at(posterior: xr.Dataset, k: int) -> tuple[np.ndarray, np.ndarray]:
    at_k = posterior.sel(K=k, community=slice(1, k)).transpose("draw", "community", "species", ...)
    if (
        at_k.sizes["draw"] != KEPT
        or not np.allclose(at_k["phi_draws"].sum("species"), 1, atol=1e-3)
        or at_k.sizes["community"] != k
    ):
        raise InputError("Give the whole posterior, with all its draws, communities and species.")
    return at_k["phi_draws"].values, at_k["alpha_draws"].values


def unknown_note(data: xr.Dataset, counts: sparse.csr_array, unknown: np.ndarray) -> str:
    totals = without_nan(counts).sum(axis=0)
    names = data["species"].values[unknown & (totals > 0)]
    return (
        f"Species that the fit lacks, and that were left out: {len(names):,} ({some(names)}), "
        f"with {totals[unknown].sum() / totals.sum():.2%} of the individuals."
        if len(names)
        else ""
    )


class PredictionStage:
    def __init__(self, run: dict[str, xr.Dataset], data: xr.Dataset, k: int | None) -> None:
        self.posterior, self.groups = run.get("posterior"), run.get("groups")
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
        self.fitted, (self.counts, self.unknown) = fitted, onto_species(self.data, self.own, fitted)
        if not without_nan(self.counts).nnz:
            raise InputError("No plot holds a species of the run.")
        if self.posterior is not None:
            if self.own.nnz > FEW_CELLS:
                refuse_presence(without_nan(self.own))
            sampled = self.posterior["K"].values.tolist()
            chosen = int(run["communities"]["selected_K"].values) if "communities" in run else None
            self.k = k or (sampled[0] if len(sampled) == 1 else chosen)
            if self.k not in sampled:
                raise InputError(f"The run has intervals at K = {sampled}. Choose one with --k.")

    def run(self, runner: Runner, seed: int) -> xr.Dataset:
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
            theta, imputed = folded(runner, self.counts, *draws_at(self.posterior, self.k), seed)
            values |= theta | {name: lazily_dense(matrix) for name, matrix in imputed.items()}
            coords |= {"K": np.array(self.k), "community": np.arange(1, self.k + 1)}
            if imputed:
                coords["species"] = text(self.posterior["species"].values)
        if self.groups is not None:
            function = predict_function(self.groups, self.data)
            values |= {name: function[name].values for name in ("predicted", "sigma_used")}
            coords["function"] = text(function["function"].values)
        prediction = schema.build(schema.PREDICTION, values, coords, {})
        return with_notes(prediction, self.data.attrs.get("notes", ""), *self._account())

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
