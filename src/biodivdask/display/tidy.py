"""A part of a run as a tidy table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd
import xarray as xr

NamedTables = Iterator[tuple[str, pd.DataFrame]]


def tidy(part: xr.Dataset) -> pd.DataFrame:
    texts = {name: v.astype(object) for name, v in part.variables.items() if v.dtype.kind == "T"}
    return part.assign(texts).to_dataframe().reset_index()


def tidy_along(part: xr.Dataset, *dims: str) -> pd.DataFrame:
    """Of the variables that vary along the first of these, and along no others than these."""
    names = [
        name
        for name, variable in part.data_vars.items()
        if dims[0] in variable.dims and set(variable.dims) <= set(dims)
    ]
    return tidy(part[names])


def tidy_by_dimensions(name: str, part: xr.Dataset, dims: Sequence[str]) -> NamedTables:
    """A table for each set of these dimensions that a variable has."""
    by_dims = defaultdict(list)
    for variable in part:
        by_dims["_".join(dim for dim in dims if dim in part[variable].dims)].append(variable)
    for own, variables in by_dims.items():
        yield f"{name}_by_{own or 'replicate'}", tidy(part[variables])


def beside_plots(plots: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """A user's own column gains an underscore, if a result has its name."""
    return plots.join(results, suffixes=("_", ""))
