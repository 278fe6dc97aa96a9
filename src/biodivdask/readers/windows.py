"""Two surveys out of one table, by year."""

import numpy as np
import xarray as xr

from ..data.dataset import sparse_counts, without_nan
from ..data.provenance import as_read, provenance_of, with_notes, with_total
from ..data.variables import numbers, per_plot
from ..errors import InputError
from ..settings import Windows


def split_by_year(data: xr.Dataset, settings: Windows) -> list[xr.Dataset]:
    """The plots of the baseline, and those of the later window."""
    if provenance_of(data).is_fia:
        raise InputError(
            "read_fia keeps one visit of each plot. Give the path, or read each window and give "
            "the earlier Dataset as the baseline."
        )
    if settings.years == "latest":
        raise InputError("`latest` applies to FIA data. Give the later years as FIRST:LAST.")
    year, windows = numbers(per_plot(data, settings.time).to_series()), []
    if year.isna().any():
        raise InputError(f"Plot {year.isna().idxmax()!r} has no {settings.time}.")
    totals = without_nan(sparse_counts(data)).sum(axis=1)
    for first, last in settings.baseline, settings.years:
        if not (within := ((first <= year) & (year < last + 1)).to_numpy()).any():
            raise InputError(
                f"No plot was visited in {first}-{last}. The years run from {year.min():g} to "
                f"{year.max():g}."
            )
        others = f"Of other years: {np.sum(~within):,}{with_total(totals[~within].sum())}."
        note = f"Plots from {first} to {last}: {within.sum():,}. {others}"
        window = with_notes(data.isel(plot=within), note)
        windows.append(as_read(window))
    return windows
