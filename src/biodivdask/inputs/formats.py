"""Cells from text, workbooks, Parquet and DataFrames."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.compression import compr
from fsspec.utils import infer_compression
from python_calamine import CalamineError, CalamineWorkbook

from ..errors import InputError, some
from ..limits import require_within
from .cells import Cells, gather
from .delimited import BLOCK_BYTES, Delimited, reading
from .header import ROWS_SEEN, find_header, skipped_note

WORKBOOKS, PARQUET = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}, {".parquet", ".pq"}
BLOCK_CELLS = 8_000_000
ROWS_OF_A_WIDE_BLOCK = 1500  # each column of each block costs as much as this many cells


def read_cells(
    source: Path | pd.DataFrame,
    sheet: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
) -> Cells:
    suffix = "frame" if isinstance(source, pd.DataFrame) else source.suffix.lower()
    if sheet and suffix not in WORKBOOKS:
        raise InputError("--sheet applies to workbooks, and this table is not one.")
    if isinstance(source, pd.DataFrame):
        cells = _from_frame(source)
    else:
        with reading(source):
            require_within("bytes unpacked", source.stat().st_size, source)
            if suffix in WORKBOOKS:
                cells = _from_workbook(source, sheet, header)
            else:
                cells = (
                    _from_parquet(source)
                    if suffix in PARQUET
                    else _from_text(source, encoding, header)
                )
    if not len(cells := cells.tidied()):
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


def open_archive(path: Path, opened: ExitStack) -> tuple[zipfile.ZipFile, list[str]]:
    """With its files, less those that macOS adds."""
    archive = opened.enter_context(zipfile.ZipFile(opened.enter_context(path.open("rb"))))
    require_within("bytes unpacked", sum(each.file_size for each in archive.infolist()), path)
    if any(each.flag_bits & 1 for each in archive.infolist()):
        raise InputError(f"{path} needs a password. Unpack it first.")
    files = [each.filename for each in archive.infolist() if not each.is_dir()]
    return archive, [name for name in files if not PurePosixPath(name).name.startswith(".")]


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Unpacked, if its name says that it is compressed."""
    with ExitStack() as opened:
        if path.suffix.lower() == ".zip":
            archive, files = open_archive(path, opened)
            if len(files) != 1:
                raise InputError(f"{path} must hold one table, but it holds {len(files)} files.")
            yield opened.enter_context(archive.open(files[0]))
        else:
            file = opened.enter_context(path.open("rb"))
            yield opened.enter_context(compr[infer_compression(path.name)](file, mode="rb"))


def _from_text(path: Path, encoding: str | None, header: int | None) -> Cells:
    file = Delimited(str(path), partial(open_bytes, path), encoding, header)
    types = dict.fromkeys(range(len(file.columns)), pa.string())
    size = min(max(4 * BLOCK_BYTES, 2 * ROWS_OF_A_WIDE_BLOCK * len(types)), 16 * BLOCK_BYTES)
    cells = gather(file.columns, (b.columns for b in file.batches(types, size)), file.header + 2)
    lines = cells.lines
    if file.blank_rows:
        lines = np.setdiff1d(
            np.arange(lines[0], lines[-1] + len(file.blank_rows) + 1), file.blank_rows
        )
    return replace(cells, lines=lines[: len(cells)]).noting(*file.notes)


def _from_workbook(path: Path, sheet: str | None, header: int | None) -> Cells:
    _require_small_sheets(path)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file, load_merged_cells=False)
        names = [name for name in book.sheet_names if not sheet or name.lower() == sheet.lower()]
        sheets = [each for each in map(book.get_sheet_by_name, names) if each.height]
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}") from None
    if len(sheets) != 1:
        raise InputError(
            f"{path} has the sheets {some(book.sheet_names, 20)}. Name one that holds a table "
            "with --sheet."
        )
    rows = [list(map(_typed_text, row)) for row in sheets[0].to_python(skip_empty_area=False)]
    top = find_header(rows[:ROWS_SEEN], f"sheet {sheets[0].name!r} of {path}", header)
    columns = [pa.array(column, pa.string()) for column in zip(*rows[top + 1 :], strict=True)]
    cells = replace(gather(rows[top], [columns] if columns else [], top + 2), typed=True)
    return cells.noting(f"Sheet {sheets[0].name!r} of a workbook.", skipped_note(rows, top))


def _require_small_sheets(path: Path) -> None:
    """A sheet is loaded as a rectangle, so one stray cell far away would exhaust the memory."""
    if path.suffix.lower() == ".xls":
        return
    with ExitStack() as opened:
        archive, files = open_archive(path, opened)
        unpacked = sum(each.file_size for each in archive.infolist())
        require_within("bytes unpacked in a workbook", unpacked, path)
        for name in files:
            with archive.open(name) as file:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
            if extent:
                columns = sum(26**n * (letter - 64) for n, letter in enumerate(extent[1][::-1]))
                subject = f"Up to {(extent[1] + extent[2]).decode()}, {path}"
                require_within("cells in a sheet", columns * int(extent[2]), subject)


def _typed_text(value: Any) -> str:
    if isinstance(value, bool) or (
        isinstance(value, float) and value % 1 == 0 and abs(value) < 2**53
    ):
        return str(int(value))
    return value.isoformat() if type(value) is datetime.date else str(value).strip()


def _from_parquet(path: Path) -> Cells:
    with path.open("rb") as source:
        file = pq.ParquetFile(source)
        schema = file.schema_arrow
        require_within("cells", file.metadata.num_rows * len(schema), path)
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        names = sorted(schema.names, key=lambda name: name not in index)
        batches = file.iter_batches(max(1, BLOCK_CELLS // max(1, len(names))))
        cells = gather(names, (batch.select(names).columns for batch in batches), 1)
    return replace(cells, typed=True).noting("A Parquet file.")


def _from_frame(frame: pd.DataFrame) -> Cells:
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
    step = max(ROWS_OF_A_WIDE_BLOCK, BLOCK_CELLS // len(columns))
    blocks = ([as_arrow(c[n : n + step]) for c in columns] for n in range(0, len(frame), step))
    dates = frozenset(str(name) for name, dtype in frame.dtypes.items() if dtype.kind == "M")
    return replace(gather(list(map(str, frame.columns)), blocks, 1), typed=True, dates=dates)
