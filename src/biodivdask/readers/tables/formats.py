"""Cells from text, workbooks, Parquet and DataFrames."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...errors import InputError
from ...limits import require_within
from ..files.archives import is_darwin_core, open_bytes
from ..files.delimited import BLOCK_BYTES, Delimited, reading
from .cells import Block, Cells, gather
from .darwin_core import from_darwin_core
from .foreign import R_FILES, UNREAD, frame_from_biom, frame_from_r
from .workbooks import from_workbook

WORKBOOKS, PARQUET = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}, {".parquet", ".pq"}
CELLS_OF_A_BLOCK = 8_000_000
MOST_COLUMNS_FOR_ARROW = 20_000  # it takes 10 kB for each
ROWS_OF_A_WIDE_BLOCK = 1500  # each column of each block costs as much as this many cells


def read_cells(
    source: Path | pd.DataFrame,
    sheet: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    decimal: str = ".",
) -> Cells:
    """What was saved as a number is written with the `decimal` mark, as its neighbours are."""
    suffix = "frame" if isinstance(source, pd.DataFrame) else source.suffix.lower()
    if sheet and suffix not in WORKBOOKS | R_FILES:
        raise InputError("--sheet applies to workbooks and files of R, and this table is neither.")
    if suffix in UNREAD:
        raise InputError(
            "{} is {}, which biodivdask does not read. {}.".format(source, *UNREAD[suffix])
        )
    if isinstance(source, pd.DataFrame):
        cells = _from_frame(source, decimal)
    else:
        with reading(source):
            require_within("bytes unpacked", source.stat().st_size, source)
            if suffix in WORKBOOKS:
                cells = from_workbook(source, sheet, header, decimal)
            elif suffix in PARQUET:
                cells = _from_parquet(source, decimal)
            elif suffix in R_FILES:
                frame, note = frame_from_r(source, sheet)
                cells = _from_frame(frame, decimal).noting(note)
            elif suffix == ".biom":
                cells = _from_frame(frame_from_biom(source), decimal).noting("A BIOM file.")
            elif is_darwin_core(source):
                cells = from_darwin_core(source)
            else:
                cells = _from_text(source, encoding, header)
    if not len(cells := cells.tidied().without_repeated_headers()):
        raise InputError("The table has no rows.")
    return cells


def read_pairs(path: Path) -> list[list[str]]:
    """The rows of a table of two columns, its first line included. An empty cell is ""."""
    cells = read_cells(path)
    columns = [[name, *cells.column(place).values()] for place, name in enumerate(cells)]
    if len(columns) == 3 and not columns[0][0]:  # R's row numbers
        del columns[0]
    if len(columns) != 2:
        raise InputError(f"{path} must have two columns, not {len(columns)}.")
    return [list(row) for row in zip(*columns, strict=True)]


def _from_text(path: Path, encoding: str | None, header: int | None) -> Cells:
    file = Delimited(str(path), partial(open_bytes, path), encoding, header)
    types = dict.fromkeys(range(len(file.columns)), pa.string())
    size = min(max(4 * BLOCK_BYTES, 2 * ROWS_OF_A_WIDE_BLOCK * len(types)), 16 * BLOCK_BYTES)
    blocks: Iterator[Block] = (batch.columns for batch in file.batches(types, size))
    if file.is_ragged or len(types) > MOST_COLUMNS_FOR_ARROW:
        blocks = file.padded_blocks(CELLS_OF_A_BLOCK // 4)
    cells = gather(file.columns, blocks, file.header + 2)
    lines = cells.lines
    if file.blank_rows:
        lines = np.setdiff1d(
            np.arange(lines[0], lines[-1] + len(file.blank_rows) + 1), file.blank_rows
        )
    cells = replace(cells, lines=lines[: len(cells)], header_guessed=not header)
    return cells.noting(*file.notes)


def _from_parquet(path: Path, decimal: str) -> Cells:
    with path.open("rb") as source:
        file = pq.ParquetFile(source)
        schema = file.schema_arrow
        require_within("cells", file.metadata.num_rows * len(schema), path)
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        names = sorted(schema.names, key=lambda name: name not in index)
        batches = file.iter_batches(max(1, CELLS_OF_A_BLOCK // max(1, len(names))))
        cells = gather(names, (batch.select(names).columns for batch in batches), 1, decimal)
    return replace(cells, typed=True).noting("A Parquet file.")


def _from_frame(frame: pd.DataFrame, decimal: str) -> Cells:
    if frame.empty:
        raise InputError("The table is empty.")
    if frame.columns.nlevels > 1:
        raise InputError("The table has several levels of column names. Keep only one.")

    def as_arrow(values: Any) -> pa.Array:
        if values.dtype.kind in "biufM":
            array = pa.array(
                np.asarray(values) if isinstance(values.dtype, pd.SparseDtype) else values
            )
        else:
            array = pa.array(pd.Series(values).astype(str))
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array

    columns = [column.array for _, column in frame.items()]
    step = max(ROWS_OF_A_WIDE_BLOCK, CELLS_OF_A_BLOCK // len(columns))
    blocks = ([as_arrow(c[n : n + step]) for c in columns] for n in range(0, len(frame), step))
    dates = frozenset(str(name) for name, dtype in frame.dtypes.items() if dtype.kind == "M")
    cells = gather(list(map(str, frame.columns)), blocks, 1, decimal)
    return replace(cells, typed=True, dates=dates)
