"""Finding a variable of the plots by the user's name for it, and reading it as numbers."""

import re

import pandas as pd
import xarray as xr

from ..errors import InputError, some
from .numerals import MISSING, as_numbers

_MISSING_CODE = r"-99+\.(0|9+)"
_LARGEST = 1e100  # its square must still be a number


def variable_name(column: str) -> str:
    return re.sub(r"[/\\]", "_", column)  # a slash would open a group in the store


def variables_like(data: xr.Dataset, name: str) -> list[str]:
    name = variable_name(name.strip())
    known = [str(n) for n, variable in data.variables.items() if variable.dims == ("plot",)]
    return [name] if name in known else [n for n in known if n.casefold() == name.casefold()]


def per_plot(data: xr.Dataset, name: str) -> xr.DataArray:
    # The reader renames a column called "plot", since that is the name of the labels.
    if len(found := variables_like(data, f"{name}_") or variables_like(data, name)) == 1:
        return data[found[0]]
    if name in data["species"].values:
        raise InputError(f"{name!r} was read as a species. Read it as metadata.")
    known = [n for n, variable in data.data_vars.items() if variable.dims == ("plot",)]
    raise InputError(f"The plots have no {name!r}. They have {some(known, 20) or 'no variables'}.")


def numbers(column: pd.Series) -> pd.Series:
    values = column
    if column.dtype.kind not in "biuf":
        values = as_numbers(column.astype(str).fillna("").str.strip())
        given = ~column.astype(str).fillna("").str.casefold().isin(MISSING)
        advice = "Give the decimal mark with --decimal, or name it with --missing"
        refuse(column, values.isna() & given, f"is not a number. {advice}")
    values = values.astype(float)
    refuse(column, values.abs() > _LARGEST, "is too large to be a measurement")
    coded = values.isin(
        [v for v in values[values < 0].unique() if re.fullmatch(_MISSING_CODE, str(v))]
    )
    coded &= values < 2 * min(values[~coded].min(), 0)
    refuse(column, coded, "looks like a code for a missing value. Name it with --missing")
    return values


def refuse(column: pd.Series, wrong: pd.Series, fault: str) -> None:
    if wrong.any():
        plot = wrong.idxmax()
        raise InputError(
            f"{column.name!r} of plot {plot!r} is {str(column[plot])!r}, which {fault}."
        )
