"""Choosing and pooling plots and species, in one way for tables and FIA."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from ..data.dataset import text
from ..data.headings import rank_named
from ..data.provenance import as_read, narrowed, provenance_of
from ..data.taxonomy import ranks_of
from ..data.variables import per_plot, variables_of_column
from ..errors import InputError, some
from .conditions import Condition
from .pooling import at_rank, in_bins
from .settings import Filters
from .taxonomy import with_taxonomy

MOST_PARTS = 1000


def arranged(data: xr.Dataset, filters: Filters) -> xr.Dataset:
    """A table's reader has applied the conditions on its own columns, row by row."""
    given = filters.model_dump(include={"where", "rank", "bin"}, exclude_defaults=True)
    if filters.taxonomy:
        data = with_taxonomy(data, filters.taxonomy.expanduser())
    applied = provenance_of(data).read_with.get("where", ())
    conditions = [Condition.of(each) for each in filters.where if each not in applied]
    for condition, (dim, kept) in [(each, _meeting(data, each)) for each in conditions]:
        kept = pd.Index(data[dim].values).isin(kept)
        if not kept.any():
            raise InputError(f"Nothing meets all of {some(filters.where)}.")
        data = narrowed(
            data, dim, kept, f"{dim.capitalize().removesuffix('s')}s without {condition}"
        )
    data = at_rank(data, filters.rank) if filters.rank else data
    data = in_bins(data, filters.bin) if filters.bin else data
    return as_read(data, **given) if given else data


def _meeting(data: xr.Dataset, condition: Condition) -> tuple[str, np.ndarray]:
    """The dimension that a condition is about, and the labels that meet it."""
    name, dim = rank_named(condition.column), "species"
    if variables_of_column(data, condition.column):
        dim, values = "plot", per_plot(data, condition.column).values
    elif (plain := condition.column.lower()) in data["species"].coords:
        values = data[plain].values
    elif name in (ranks := ranks_of(data)):
        values = ranks[name].to_numpy()
    else:
        dim, values = "plot", per_plot(data, condition.column).values
    index, words = pd.factorize(pd.Series(text(values), dtype=str))
    return dim, data[dim].values[condition.holds(pd.Series(words))[index]]


def split_by(surveys: Sequence[xr.Dataset], column: str) -> dict[str, list[xr.Dataset]]:
    """The surveys' plots for each value of a column, by labels such as `site=A`."""
    values = [text(per_plot(data, column).values) for data in surveys]
    fitted = values[sum(bool(provenance_of(data).stands) for data in surveys) :]
    if blank := sum(np.count_nonzero(own == "") for own in fitted):
        raise InputError(
            f"{blank:,} plots have no {column!r}. Leave them out with --where '{column}!='."
        )
    if len(distinct := sorted(set().union(*fitted))) > MOST_PARTS:
        raise InputError(f"{column!r} has {len(distinct):,} values. The limit is {MOST_PARTS:,}.")
    if lone := [value for value in distinct if not all(value in own for own in fitted)]:
        raise InputError(f"Only one survey has {some(lone)}. Leave that out with --where.")
    parts = {}
    for value in distinct:
        label = f"{column}={value}"
        parts[label] = [
            as_read(narrowed(data, "plot", own == value, f"Plots without {label}"), by=label)
            for data, own in zip(surveys, values, strict=True)
            if value in own
        ]
    return parts
