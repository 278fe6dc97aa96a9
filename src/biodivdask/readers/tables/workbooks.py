"""Cells from a sheet of a workbook."""

import datetime
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ...data.headings import names_plots, names_time
from ...data.numerals import number_of_letters
from ...errors import InputError, some
from ...limits import require_within
from ..files.archives import open_archive
from ..files.header import ROWS_SEEN, find_header, skipped_note
from .cells import Cells, gather

CELLS_LOADED_ANYWAY = 1_000_000


def from_workbook(path: Path, sheet: str | None, header: int | None, decimal: str) -> Cells:
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = [n for n in book.sheet_names if n.lower() == sheet.lower()] if sheet else visible
        loaded = _streamed(path, names) if _is_mostly_empty(path) else _loaded(book, names, path)
        sheets = [each for each in loaded if any(map(_is_filled, chain.from_iterable(each.rows)))]
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}") from None
    if len(sheets) != 1:
        raise InputError(
            f"{path} has the sheets {some(visible, 20)}. Name one that holds a table with --sheet."
        )
    [(name, values, lines, merged_ranges)] = sheets
    rows = [[_typed_text(value, decimal) for value in row] for row in values]
    top = find_header(rows[:ROWS_SEEN], f"sheet {name!r} of {path}", header)
    for (first, column), (last, _) in merged_ranges:
        # A label that spans rows belongs to each, but a count may not.
        heading = "".join(rows[top][column : column + 1])
        if top < first < len(rows) and (names_plots(heading) or names_time(heading)):
            for row in rows[first : last + 1]:
                row[column] = rows[first][column]
    blocks = [np.array(rows[top + 1 :], object).T] if rows[top + 1 :] else []
    cells = gather(rows[top], blocks, top + 2)
    cells = replace(cells, lines=lines[top + 1 :], typed=True, header_guessed=not header)
    return cells.noting(f"Sheet {name!r} of a workbook.", skipped_note(rows, top))


class _Sheet(NamedTuple):
    name: str
    rows: list[list[Any]]
    lines: np.ndarray  # their numbers in the sheet
    merged_ranges: Sequence[tuple[tuple[int, int], tuple[int, int]]] = ()


def _loaded(book: CalamineWorkbook, names: list[str], path: Path) -> Iterator[_Sheet]:
    merges = path.suffix.lower() != ".ods"
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
        rows = sheet.to_python(skip_empty_area=False)
        merged = sheet.merged_cell_ranges if merges else None
        yield _Sheet(name, rows, np.arange(1, len(rows) + 1), merged or ())


def _is_mostly_empty(path: Path) -> bool:
    """Calamine loads a sheet as a rectangle, so one stray cell far away exhausts the memory."""
    if path.suffix.lower() == ".xls":
        return False
    with ExitStack() as opened:
        archive, files = open_archive(path, opened)
        unpacked = sum(each.file_size for each in archive.infolist())
        require_within("bytes unpacked in a workbook", unpacked, path)
        for name in files:
            with archive.open(name) as file:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
            cells = number_of_letters(extent[1].decode()) * int(extent[2]) if extent else 0
            if cells > max(unpacked, CELLS_LOADED_ANYWAY):
                return True
            require_within("cells in a sheet", cells, path)
    return False


def _streamed(path: Path, names: list[str]) -> Iterator[_Sheet]:
    """Only the filled columns; and below any header, only the filled rows. It is much slower."""
    import openpyxl
    from openpyxl.utils import get_column_letter

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for sheet in (each for each in book.worksheets if each.title in names):
            sheet.reset_dimensions()
            filled = {
                number: cells
                for number, row in enumerate(sheet.iter_rows(values_only=True), 1)
                if row and (cells := {n: v for n, v in enumerate(row) if _is_filled(v)})
            }
            columns = sorted(set[int]().union(*filled.values()))
            lines = sorted({*filled, *range(1, min(max(filled, default=0), ROWS_SEEN))})
            if filled:
                corner = f"Up to {get_column_letter(columns[-1] + 1)}{lines[-1]}, {path}"
                require_within("cells in a sheet", lines[-1] * (columns[-1] + 1), corner)
            rows = [[filled.get(line, {}).get(n, "") for n in columns] for line in lines]
            yield _Sheet(sheet.title, rows, np.array(lines))


def _is_filled(value: Any) -> bool:
    return value is not None and bool(str(value).strip())


def _typed_text(value: Any, decimal: str) -> str:
    is_whole = isinstance(value, float) and value % 1 == 0 and abs(value) < 2**53
    if is_whole or isinstance(value, bool):
        return str(int(value))
    if isinstance(value, float):
        return str(value).replace(".", decimal)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return value.isoformat() if type(value) is datetime.date else str(value).strip()
