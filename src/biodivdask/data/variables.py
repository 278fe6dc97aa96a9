"""Finding a variable of the plots by the user's name for it, and reading it as numbers."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, some
from .numerals import MISSING, as_numbers
from .provenance import provenance_of

COLUMN = "column"  # the attribute of a variable that could not keep its column's name
_MISSING_CODE = r"-99+\.(0|9+)"
_LARGEST = 1e100  # its square must still be a number


def variable_name(column: str) -> str:
    return re.sub(r"[/\\]", "_", column)  # a slash would open a group in the store


def same_name(name: str, other: str) -> bool:
    return name.strip().casefold() == other.strip().casefold()


def plot_variable_names(data: xr.Dataset) -> list[str]:
    along_plots = (name for name, variable in data.variables.items() if variable.dims == ("plot",))
    return [str(name) for name in along_plots if name != "plot"]


def variables_like(data: xr.Dataset, name: str) -> list[str]:
    """By the name of its column, or its own; exactly, or else in another letter case."""
    name, known = name.strip(), ["plot", *plot_variable_names(data)]
    of_column = [each for each in known if data[each].attrs.get(COLUMN) == name]
    if of_column or variable_name(name) in known:
        return of_column[:1] or [variable_name(name)]
    columns = {each: data[each].attrs.get(COLUMN, each) for each in known}
    alike = [each for each in known if same_name(variable_name(columns[each]), variable_name(name))]
    return alike[-1:] if alike[:1] == ["plot"] else alike


def variables_of_column(data: xr.Dataset, name: str) -> list[str]:
    """Some stored runs have a column "plot" as `plot_`, with nothing else to say so."""
    renamed = variables_like(data, f"{name}_") if same_name(name, "plot") else []
    return renamed or variables_like(data, name)


def per_plot(data: xr.Dataset, name: str) -> xr.DataArray:
    """A variable of the plots; or their labels, by the name of the column that held them."""
    found = variables_of_column(data, name)
    if len(found) == 1:
        return data[found[0]]
    if (labels := provenance_of(data).named_by) and same_name(name, labels):
        return data["plot"].rename(labels)
    if name in data["species"].values:
        raise InputError(f"{name!r} was read as a species. Read it as metadata.")
    known = [n for n, variable in data.data_vars.items() if variable.dims == ("plot",)]
    raise InputError(f"The plots have no {name!r}. They have {some(known, 20) or 'no variables'}.")


def plot_column(data: xr.Dataset, name: str) -> pd.Series:
    variable = per_plot(data, name)
    return pd.Series(_for_pandas(variable.values), _labels(data), name=variable.name)


def plot_variables(data: xr.Dataset) -> pd.DataFrame:
    columns = {name: _for_pandas(data[name].values) for name in plot_variable_names(data)}
    return pd.DataFrame(columns, _labels(data))


def _labels(data: xr.Dataset) -> pd.Index:
    return pd.Index(data["plot"].values, name="plot")


def _for_pandas(values: np.ndarray) -> np.ndarray:
    return values.astype(object) if values.dtype.kind == "T" else values


def positions(data: xr.Dataset, name: str) -> pd.Series:
    """The plots along a gradient or time: numbers, or dates."""
    values = plot_column(data, name)
    if values.dtype.kind != "M":
        if values.astype(str).str.fullmatch(r"(\d{4}-\d\d-\d\d.*)?").all():
            values = pd.to_datetime(values, format="ISO8601", errors="coerce")
        else:
            values = numbers(values)
    if values.nunique() < 2:
        raise InputError(f"{name!r} does not vary, so nothing lies along it.")
    return values


def numbers(column: pd.Series) -> pd.Series:
    values = column
    if column.dtype.kind not in "biuf":
        values = as_numbers(column.astype(str).fillna("").str.strip())
        given = ~column.astype(str).fillna("").str.casefold().isin(MISSING)
        advice = "Give the decimal mark with --decimal, or name it with --missing"
        refuse(column, values.isna() & given, f"is not a number. {advice}")
    values = values.astype(float)
    refuse(column, values.abs() > _LARGEST, "is too large to be a measurement")
    codes = [each for each in values[values < 0].unique() if re.fullmatch(_MISSING_CODE, str(each))]
    coded = values.isin(codes)
    coded &= values < 2 * min(values[~coded].min(), 0)  # far below the others
    refuse(column, coded, "looks like a code for a missing value. Name it with --missing")
    return values


def refuse(column: pd.Series, wrong: pd.Series, fault: str) -> None:
    if wrong.any():
        plot = wrong.idxmax()
        raise InputError(
            f"{column.name!r} of plot {plot!r} is {str(column[plot])!r}, which {fault}."
        )
