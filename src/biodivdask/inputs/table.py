"""Reading a table of plots and species, wide or long."""

import os
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from ..errors import InputError
from ..locations import locate
from ..study import Coverage, TableLayout
from .dataset import file_hash, require_unique, with_sources
from .delimited import read_cells
from .layouts import by_visit, interpret
from .lookalikes import names_plots
from .species import with_unsurveyed


def read_table(
    source: str | os.PathLike[str] | pd.DataFrame, unsurveyed: Any = (), **layout: Any
) -> xr.Dataset:
    """Read a CSV or TSV file, compressed or not, or a DataFrame.

    A wide table has a row for each plot and a column for each species; `transpose=True`
    reads the reverse. A long table has a `species` column and a `count` column. `plot` names
    the columns that identify a plot, and `metadata` those that describe it. `keep` names
    species or plots that would otherwise be refused as likely metadata or totals.
    `blank` is "missing" or "zero", and says what an empty cell means. `unsurveyed` names
    species that were not looked for: a list, or for some plots `{"survey": {"B": ["oak"]}}`.
    """
    coverage = Coverage.checked(unsurveyed=unsurveyed)
    return with_unsurveyed([read_layout(source, TableLayout.checked(**layout))], coverage)[0]


def read_layout(
    source: str | os.PathLike[str] | pd.DataFrame,
    layout: TableLayout,
    wanted: Sequence[str] = (),
    time: str | None = None,
) -> xr.Dataset:
    """`wanted` names more metadata: the columns that an analysis asks for.

    With a `time` column, each visit to a plot is a plot of its own.
    """
    if isinstance(source, pd.DataFrame):
        cells, paths = _frame_cells(source, layout), []
    else:
        paths = [locate(source)]
        cells = read_cells(paths[0])
    cells = _tidy(cells)
    layout = by_visit(cells, layout, wanted, time) if time else layout
    data = interpret(cells, layout, wanted)
    return with_sources(data, {path: file_hash(path) for path in paths}, table=layout.model_dump())


def _frame_cells(frame: pd.DataFrame, layout: TableLayout) -> pd.DataFrame:
    """A frame as a file would hold it: an index that labels the rows becomes the first column."""
    if frame.empty:
        raise InputError("The table is empty.")
    if frame.columns.nlevels > 1:
        raise InputError("The table has several levels of column names. Keep only one.")
    first = frame.iloc[:, 0]
    row_numbers = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    may_label = (
        isinstance(first.name, str)
        and first.name not in layout.keep
        and (first.is_unique or names_plots(first.name) or first.dtype.kind not in "biuf")
    )
    frame = frame.rename(columns=str)
    if not (row_numbers and (layout.plot or may_label)):
        names = [str(name or "") for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    return frame


def _tidy(cells: pd.DataFrame) -> pd.DataFrame:
    """Trim stray spaces, and drop empty rows and empty unnamed columns."""
    columns = [
        column
        if column.dtype.kind in "biufM"
        else column.astype("str").str.strip().replace("", None)
        for _, column in cells.items()
    ]
    for column in columns:  # pandas's name for a column that has none
        column.name = re.sub(r"^Unnamed: \d+(\.\d+)?$", "", str(column.name))
    columns = [column for column in columns if column.name or column.notna().any()]
    if any(not column.name for column in columns[1:]):
        raise InputError(
            "The header leaves a column unnamed. The first line must name every column: "
            "remove any title above it, and any column of row numbers."
        )
    require_unique([column.name for column in columns], "column name")
    cells = pd.concat(columns, axis=1).dropna(how="all").reset_index(drop=True)
    if cells.empty:
        raise InputError("The table has no rows.")
    return cells
