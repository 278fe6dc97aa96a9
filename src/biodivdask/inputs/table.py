"""Reading a table of plots and species, wide or long."""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import xarray as xr

from ..errors import InputError
from ..study import TableLayout
from .dataset import require_unique, with_sources
from .delimited import Delimited
from .layouts import interpret
from .lookalikes import names_plots


def read_table(source: str | os.PathLike[str] | pd.DataFrame, **layout: Any) -> xr.Dataset:
    """Read a CSV or TSV file, compressed or not, or a DataFrame.

    A wide table has a row for each plot and a column for each species; `transpose=True`
    reads the reverse. A long table has a `species` column and a `count` column. `plot` names
    the columns that identify a plot, and `metadata` those that describe it. `keep` names
    species or plots that would otherwise be refused as likely metadata or totals.
    """
    return read_layout(source, TableLayout.checked(**layout))


def read_layout(
    source: str | os.PathLike[str] | pd.DataFrame, layout: TableLayout, wanted: Sequence[str] = ()
) -> xr.Dataset:
    """`wanted` names more metadata: the columns that an analysis asks for."""
    if isinstance(source, pd.DataFrame):
        cells, paths = _frame_cells(source, layout), []
    else:
        paths = [Path(source).expanduser()]
        cells = _file_cells(paths[0])
    data = interpret(_tidy(cells), layout, wanted)
    return with_sources(data, paths, table=layout.model_dump())


def read_pairs(path: Path) -> list[list[str]]:
    """The rows of a table of two columns, its first line included. An empty cell is ""."""
    cells = _file_cells(path)
    lines = pd.DataFrame([list(cells.columns), *cells.to_numpy(object)]).fillna("").map(str.strip)
    lines = lines.loc[(lines != "").any(axis=1), (lines != "").any(axis=0)]
    if lines.shape[1] != 2:
        raise InputError(f"{path} must have two columns, not {lines.shape[1]}.")
    return lines.to_numpy().tolist()


def _file_cells(path: Path) -> pd.DataFrame:
    if path.suffix.lower() in {".xlsx", ".xls", ".ods", ".parquet"}:
        raise InputError(f"{path} is not delimited text. Save the table as 'CSV UTF-8'.")
    file = Delimited(str(path), partial(pa.input_stream, path))
    batches = list(file.batches(dict.fromkeys(range(len(file.columns)), pa.string())))
    if not batches:
        raise InputError(f"{path} has no rows.")
    return pa.Table.from_batches(batches).to_pandas().set_axis(file.columns, axis=1)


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
