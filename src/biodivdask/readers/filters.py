"""Leaving out rare species and small plots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from ..data.dataset import sparse_counts, without_nan
from ..data.provenance import as_read, leave_out, provenance_of
from ..errors import InputError
from .settings import Filters


def filtered(surveys: Sequence[xr.Dataset], filters: Filters) -> list[xr.Dataset]:
    """Species go first: those rare in every survey, so that none fakes change or hides it."""
    given = filters.model_dump(include={"min_plots", "min_total"}, exclude_defaults=True)
    if not given:
        return list(surveys)
    results = [data for data in surveys if provenance_of(data).stands]  # which stay whole
    fitted = surveys[len(results) :]
    common = {name for data in fitted for name in _common(data, filters.min_plots)}
    for data in fitted:
        if filters.min_plots:
            kept = pd.Index(data["species"].values).isin(common)
            reason = f"Species in fewer than {filters.min_plots:,} plots"
            data = leave_out(data, "species", _some(kept, reason), "rare_species", reason)
        kept = np.asarray(without_nan(sparse_counts(data)).sum(axis=1) >= filters.min_total)
        reason = f"Plots with a total below {filters.min_total:g}"
        data = leave_out(data, "plot", _some(kept, reason), "small_plot", reason)
        results.append(as_read(data, **given))
    return results


def _common(data: xr.Dataset, plots: int) -> np.ndarray:
    return data["species"].values[(without_nan(sparse_counts(data)) > 0).sum(axis=0) >= plots]


def _some(kept: np.ndarray, reason: str) -> np.ndarray:
    if not kept.any():
        raise InputError(f"{reason} are left out, and no others remain.")
    return kept
