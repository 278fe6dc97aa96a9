"""What the functional groups need beside the species: functions, locations and a partition."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import NO_COLUMN, TOTAL
from ...data.numerals import MISSING
from ...data.roles import roles_of
from ...data.variables import numbers, plot_column, refuse, variables_like
from ...errors import InputError, some
from ...methods.labels import indicators
from ...methods.selection.regression import Regression
from ...methods.tree.means import Averaging
from ...readers.tables.formats import read_pairs
from ...readers.tables.names import respellings


def column_or_total(data: xr.Dataset, counts: sparse.csr_array, name: str) -> pd.Series:
    if name.strip().casefold() == TOTAL and not variables_like(data, name):
        return pd.Series(counts.sum(axis=1), data["plot"].values, float, TOTAL)
    return plot_column(data, name)


def function_table(
    data: xr.Dataset, counts: sparse.csr_array, names: Sequence[str]
) -> pd.DataFrame:
    """The functions by plot, under the data's own names. A missing value is NaN."""
    table = pd.concat([numbers(column_or_total(data, counts, name)) for name in names], axis=1)
    if table.columns.has_duplicates:
        raise InputError(f"A function is named twice in {some(names)}.")
    return table


def averaged(repeats: pd.DataFrame) -> pd.DataFrame:
    """Each plot's mean. A missing repeat is taken at its own level, lest a poor year seem good."""
    given = repeats.dropna(axis=1, how="all")
    if given.empty:
        raise InputError(f"No plot has a value of {some(repeats.columns)}.")
    if (given < 0).any(axis=None):
        levels = _levels(given.to_numpy())
        means = (given - levels).mean(axis=1)
    else:  # amounts differ by ratios, and must stay amounts
        levels = np.exp(_levels(np.log(given.where(given > 0).to_numpy())))
        own_level = (0 * given + levels).mean(axis=1)  # of the repeats that a plot has
        means = given.mean(axis=1) * levels.mean() / own_level
    return means.to_frame(f"mean of {', '.join(repeats.columns)}")


def _levels(values: np.ndarray) -> np.ndarray:
    """Of each column about 0, from the plots that it shares with the others."""
    plot, repeat = np.nonzero(np.isfinite(values))
    terms = [indicators(plot, len(values)), indicators(repeat, values.shape[1])]
    centred = values[plot, repeat] - values[plot, repeat].sum() / max(len(plot), 1)
    [effects] = Regression(terms, np.ones(len(plot))).coefficients(centred[None], tolerance=1e-12)
    levels = effects[len(values) :]
    return levels - levels.mean()


def require_positive(table: pd.DataFrame) -> None:
    for _, column in table.items():
        refuse(column, column <= 0, "has no geometric mean. Use arithmetic means")


def location_columns(data: xr.Dataset, given: Sequence[str]) -> tuple[str, ...]:
    """The variables whose plots are shuffled and held out as one; none if each plot is alone."""
    if [name.casefold() for name in given] == [NO_COLUMN]:
        return ()
    if given:
        return tuple(given)
    roles = roles_of(data)
    if len(roles.naming) > 1 and not (roles.visit or roles.place):
        raise InputError(
            f"Plots are named by {some(roles.naming)}. If they include repeat visits, name the "
            f"columns that identify a place with --location; if not, use --location {NO_COLUMN}."
        )
    return roles.place


def averaging_of(settings: Mapping[str, Any]) -> Averaging:
    """From a Grouping's values, now or as a run stored them."""
    return Averaging(settings["model"] == "species", settings["mean"] == "geometric")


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
