"""What the functional groups need beside the species: functions, locations and a partition."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ..errors import InputError, some
from . import lookalikes
from .dataset import NO_LOCATION, TOTAL, read_with, text
from .formats import read_pairs
from .names import respellings
from .numerals import MISSING
from .variables import numbers, per_plot, refuse, variables_like


def functions(data: xr.Dataset, counts: sparse.csr_array, names: Sequence[str]) -> pd.DataFrame:
    """The functions by plot, under the data's own names. A missing value is NaN."""
    columns = []
    for name in names:
        if name.strip().casefold() == TOTAL and not variables_like(data, name):
            columns.append(pd.Series(counts.sum(axis=1), data["plot"].values, float, TOTAL))
        else:
            columns.append(numbers(per_plot(data, name).to_series()))
    table = pd.concat(columns, axis=1)
    if table.columns.has_duplicates:
        raise InputError(f"A function is named twice in {some(names)}.")
    return table


def require_positive(table: pd.DataFrame) -> None:
    for _, column in table.items():
        refuse(column, column <= 0, "has no geometric mean. Use arithmetic means")


def location_columns(data: xr.Dataset, given: Sequence[str]) -> list[str]:
    """The variables that the visits of one place share; none if no place is visited twice."""
    if [name.casefold() for name in given] == [NO_LOCATION]:
        return []
    if given or "location" in data:
        return list(given or ["location"])
    naming = read_with(data).get("table", {}).get("plot", [])
    places = [column for column in naming if not lookalikes.names_time(column)]
    if len(places) == len(naming) > 1:
        raise InputError(
            f"Plots are named by {some(naming)}. If they include repeat visits, name the columns "
            f"that identify a place with --location; if not, use --location {NO_LOCATION}."
        )
    return places if len(places) < len(naming) else []


def locations(data: xr.Dataset, columns: Sequence[str]) -> np.ndarray:
    """A number for each plot's place, from 0. A plot with no place is a place of its own."""
    if not columns:
        return np.arange(data.sizes["plot"])
    table = pd.DataFrame({name: text(per_plot(data, name).values) for name in columns})
    own = np.where((table == "").all(axis=1), np.arange(len(table)), -1)
    return table.groupby([*table, own], sort=False).ngroup().to_numpy()


def given_groups(partition: Mapping[str, str] | Path, species: np.ndarray) -> dict[str, str]:
    """Each species' group. Other species in the partition, and a header, are ignored."""
    rows = read_pairs(partition.expanduser()) if isinstance(partition, Path) else partition.items()
    pairs = pd.DataFrame(list(rows), columns=["species", "group"], dtype=str)
    if not pairs["species"].isin(species).any():
        pairs.columns = pairs.columns[::-1]
    pairs = pairs[pairs["species"].isin(species) & ~pairs["group"].str.casefold().isin(MISSING)]
    pairs = pairs.drop_duplicates().set_index("species")["group"]
    if pairs.index.has_duplicates:
        raise InputError(f"The partition has {some(pairs.index[pairs.index.duplicated()])} twice.")
    if missing := [name for name in species if name not in pairs]:
        raise InputError(
            f"The partition gives no group for {some(missing)}. List each species as the data "
            "spells it, and then its group."
        )
    if alike := respellings(pairs.unique()):
        raise InputError(
            f"The groups {some(alike)} of the partition differ only in case or spacing."
        )
    return pairs[species].to_dict()
