"""Two surveys out of one table, by year."""

import xarray as xr

from ..errors import InputError
from ..study import Change
from .dataset import read_with, size_of, with_notes
from .variables import numbers, per_plot


def split_by_year(data: xr.Dataset, settings: Change) -> list[xr.Dataset]:
    """The plots of the baseline, and those of the later window."""
    if "fia" in read_with(data):
        raise InputError(
            "read_fia keeps one visit of each plot. Give the path, or read each window and give "
            "the earlier Dataset as the baseline."
        )
    if settings.years == "latest":
        raise InputError("`latest` applies to FIA data. Give the later years as FIRST:LAST.")
    year, windows = numbers(per_plot(data, settings.time).to_series()), []
    if year.isna().any():
        raise InputError(f"Plot {year.isna().idxmax()!r} has no {settings.time}.")
    for first, last in settings.baseline, settings.years:
        if not (within := ((first <= year) & (year < last + 1)).to_numpy()).any():
            raise InputError(
                f"No plot was visited in {first}-{last}. The years run from {year.min():g} to "
                f"{year.max():g}."
            )
        window = with_notes(
            data.isel(plot=within), f"Plots from {first} to {last}: {within.sum():,}."
        )
        windows.append(window.assign_attrs(read_size=size_of(window)))
    return windows
