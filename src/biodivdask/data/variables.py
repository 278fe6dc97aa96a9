"""Finding a variable of the plots by the user's name for it, and reading it as numbers."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, some
from .numerals import MISSING, as_dates, as_numbers
from .provenance import provenance_of

COLUMN = "column"  # the attribute of a variable that could not keep its column's name
_MISSING_CODE = r"-99+\.(0|9+)"
_DATE = r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ t].*)?|\d{1,2}[- ][a-z]{3}[- ]\d{4}|\d{4}-(0\d|1[0-2])"
MOSTLY = 0.8
PLOTS_IN_A_BLOCK = 8  # on average, for whole numbers to be taken for codes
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
    return in_order(plot_column(data, name))


def in_order(column: pd.Series) -> pd.Series:
    values = _dates(column) if _holds_dates(column) else numbers(column)
    if values.nunique() < 2:
        raise InputError(f"{column.name!r} does not vary, so nothing lies along it.")
    return values


def as_variable(column: pd.Series) -> pd.Series:
    """Numbers, dates or labels, with NaN for none. Labels alike but for case are one label."""
    if _holds_dates(column):
        return _dates(column)
    if column.dtype.kind in "iuf":
        return numbers(column)
    words = _words(column)
    given = words.dropna()
    if as_numbers(given).notna().mean() > MOSTLY and not has_few_values(given):
        return numbers(column)
    return in_one_spelling(words)


def in_one_spelling(words: pd.Series) -> pd.Series:
    """Words that are alike but for case take the commonest spelling."""
    spellings = words.value_counts().sort_index().sort_values(kind="stable").index
    return words.str.casefold().map(dict(zip(spellings.str.casefold(), spellings, strict=True)))


def has_few_values(column: pd.Series) -> bool:
    return bool(column.nunique() * PLOTS_IN_A_BLOCK <= column.count())


def as_labels(column: pd.Series) -> pd.Series:
    """3.0 is "3", as it is in a column that has words too."""
    if column.dtype.kind == "M":
        return column.astype(str)
    return column.map("{:.15g}".format, "ignore") if column.dtype.kind == "f" else column


def in_years(dates: pd.Series) -> pd.Series:
    """The middle of 1990 is 1990.5."""
    days = dates.dt.day_of_year - 1 + (dates - dates.dt.normalize()) / pd.Timedelta(days=1)
    return dates.dt.year + days / (365 + dates.dt.is_leap_year)


def _words(column: pd.Series) -> pd.Series:
    words = column.astype(str).fillna("").str.strip()
    return words.mask(words.str.casefold().isin(MISSING))


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind in "biufM":
        is_packed = column.dtype.kind in "iuf" and _packed(column).count() == column.count() > 0
        return column.dtype.kind == "M" or is_packed
    given = _words(column).dropna().drop_duplicates().astype(object)
    return bool(len(given) and given.str.fullmatch(_DATE, case=False).mean() > MOSTLY)


def _packed(column: pd.Series) -> pd.Series:
    """Dates such as 20021201."""
    words = column.where(column.between(18000101, 21001231)).map("{:.15g}".format, "ignore")
    return pd.to_datetime(words.astype(str), format="%Y%m%d", errors="coerce")


def _dates(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M":
        return column.dt.tz_localize(None)
    if column.dtype.kind in "iuf":
        return _packed(column)
    return as_dates(_words(column).fillna(""), str(column.name))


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
        plot, value = wrong.idxmax(), column.iloc[wrong.argmax()]
        raise InputError(f"{column.name!r} of plot {plot!r} is {str(value)!r}, which {fault}.")
