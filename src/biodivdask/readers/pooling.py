"""Adding up plots into bins, and species into a higher rank."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from ..data.dataset import counts_variable, pooled, sparse_counts, text
from ..data.headings import rank_named
from ..data.numerals import as_dates
from ..data.provenance import leave_out, provenance_of, reduced_note, with_notes, with_provenance
from ..data.taxonomy import ranks_of
from ..data.variables import numbers, plot_column, plot_variables
from ..errors import InputError, some

_PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}


def binned_columns(bins: Sequence[str]) -> list[str]:
    return [each.partition("=")[0].strip() for each in bins]


def in_bins(data: xr.Dataset, bins: Sequence[str]) -> xr.Dataset:
    """A plot for each bin. It has the middle of a range of numbers, or the first of its days."""
    keys = pd.concat([_bin_of(data, *each.partition("=")[::2]) for each in bins], axis=1)
    if keys.columns.has_duplicates:
        raise InputError(f"--bin names a column twice: {some(bins)}.")
    located = keys.replace("", None).notna().all(axis=1).to_numpy()
    if not located.any():
        raise InputError(f"No plot has a value in each of {some(keys)}.")
    data = leave_out(data, "plot", located, "unbinned_plot", "Plots with no value to bin by")
    keys = keys[located].reset_index(drop=True)
    bin_at = keys.groupby(list(keys)).ngroup().to_numpy()
    first = np.unique(bin_at, return_index=True)[1]
    variables = plot_variables(data)
    varying = [name for name, own in variables.items() if not _is_constant(own, bin_at, first)]
    words = keys.iloc[first].map(lambda key: f"{key:.12g}" if isinstance(key, float) else str(key))
    labels = [" ".join(row) for row in words.to_numpy()]
    plots, species = data.sizes["plot"], np.arange(data.sizes["species"])
    binned = _pooled(data.drop_vars(varying), "plot", first, labels, (bin_at, species))
    for name, key in keys.iloc[first].items():
        if name in variables:
            values = key.to_numpy() if key.dtype.kind in "biuf" else text(key)
            binned[name] = "plot", values, data[name].attrs
    lost = [name for name in varying if name not in keys]
    return with_notes(
        with_provenance(binned, named_by="", numbered=False),
        f"The {plots:,} plots were added up into {len(first):,} bins, by {some(bins)}.",
        f"Columns left out that vary within a bin: {some(lost, 20)}." if lost else "",
    )


def _bin_of(data: xr.Dataset, name: str, size: str) -> pd.Series:
    column, size = plot_column(data, name.strip()), size.strip().lower()
    if not size:
        return column
    if size in _PERIODS:
        dates = as_dates(column.astype(str).fillna(""), name)
        return dates.dt.to_period(_PERIODS[size]).dt.start_time.dt.strftime("%Y-%m-%d")
    if not 0 < (width := pd.to_numeric(size, errors="coerce")) < np.inf:
        raise InputError(f"A bin's size is a number, or one of {some(_PERIODS)}; not {size!r}.")
    # Rounded first, or 0.3 would fall below three tenths.
    return ((np.floor((numbers(column) / width).round(9)) + 0.5) * width).round(9)


def _is_constant(values: pd.Series, bin_at: np.ndarray, first: np.ndarray) -> bool:
    codes = pd.factorize(values)[0]
    return bool((codes == codes[first][bin_at]).all())


def at_rank(data: xr.Dataset, given: str) -> xr.Dataset:
    """Taxa of one name stay apart if their lineages differ, as all that are "uncultured" do."""
    ranks, rank = ranks_of(data), rank_named(given)
    if rank not in ranks:
        known = f"They have {some(ranks, 10)}." if len(ranks.columns) else "Give --taxonomy."
        raise InputError(f"The species have no rank {given!r}. {known}")
    lineages = _completed(ranks.loc[:, :rank], rank)
    taxon_at = lineages.groupby(list(lineages), sort=False).ngroup().to_numpy()
    first = np.unique(taxon_at, return_index=True)[1]
    lineages = lineages.iloc[first]
    nearest = lineages.replace("", None).ffill(axis=1)[rank].fillna("")
    labels = lineages[rank].where(lineages[rank] != "", ("unassigned " + nearest).str.strip())
    in_full = lineages.agg(";".join, axis=1)
    labels = labels.mask(labels.duplicated(keep=False), in_full)
    finer = [name for name in data.coords if data[name].dims == ("species",) and name != "species"]
    kept = data.drop_vars([name for name in finer if name not in lineages])
    plots = np.arange(data.sizes["plot"])
    taxa = _pooled(kept, "species", first, list(labels), (plots, taxon_at))
    note = f"The {data.sizes['species']:,} species were added up into {len(first):,} by {given}."
    return with_notes(taxa, note)


def _completed(lineages: pd.DataFrame, rank: str) -> pd.DataFrame:
    """A gap above a taxon is filled from its other members, where those agree."""
    given = lineages.replace("", None)
    members = given.groupby(given[rank].to_numpy())
    agreed = members.transform("first").where(members.transform("nunique") == 1)
    return given.fillna(agreed).fillna("")


def _pooled(
    data: xr.Dataset,
    dim: str,
    first: np.ndarray,
    labels: list[str],
    places: tuple[np.ndarray, np.ndarray],
) -> xr.Dataset:
    provenance = provenance_of(data)
    fewer = data.isel({dim: first}).assign_coords({dim: text(labels)})
    for name, table in data.data_vars.items():
        if table.dims == ("plot", "species"):
            before = sparse_counts(data, str(name))
            after = pooled(before, *places, provenance.individuals or provenance.is_fia)
            fewer[name] = counts_variable(after)
            fewer[name].attrs = table.attrs
    return with_notes(fewer, reduced_note(sparse_counts(data), sparse_counts(fewer)))
