"""Cells from a sheet of a workbook."""

import datetime
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from ...data.headings import names_plots, names_time
from ...data.numerals import number_of_letters
from ...errors import InputError, some
from ...limits import require_within
from ..files.archives import open_archive
from ..files.header import ROWS_SEEN, find_header, skipped_note
from .cells import Cells, gather


def from_workbook(path: Path, sheet: str | None, header: int | None, decimal: str) -> Cells:
    _require_small_sheets(path)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [name for name in book.sheet_names if not sheet or name.lower() == sheet.lower()]
        merges = path.suffix.lower() != ".ods"
        loaded = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in names)
        sheets = [each for each in loaded if each.height]
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}") from None
    if len(sheets) != 1:
        raise InputError(
            f"{path} has the sheets {some(book.sheet_names, 20)}. Name one that holds a table "
            "with --sheet."
        )
    values = sheets[0].to_python(skip_empty_area=False)
    rows = [[_typed_text(value, decimal) for value in row] for row in values]
    top = find_header(rows[:ROWS_SEEN], f"sheet {sheets[0].name!r} of {path}", header)
    merged_ranges = sheets[0].merged_cell_ranges if merges else None
    for (first, column), (last, _) in merged_ranges or []:
        # A label that spans rows belongs to each, but a count may not.
        name = "".join(rows[top][column : column + 1])
        if top < first < len(rows) and (names_plots(name) or names_time(name)):
            for row in rows[first : last + 1]:
                row[column] = rows[first][column]
    columns = [pa.array(column, pa.string()) for column in zip(*rows[top + 1 :], strict=True)]
    cells = gather(rows[top], [columns] if columns else [], top + 2)
    cells = replace(cells, typed=True, header_guessed=not header)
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
                columns = number_of_letters(extent[1].decode())
                subject = f"Up to {(extent[1] + extent[2]).decode()}, {path}"
                require_within("cells in a sheet", columns * int(extent[2]), subject)


def _typed_text(value: Any, decimal: str) -> str:
    is_whole = isinstance(value, float) and value % 1 == 0 and abs(value) < 2**53
    if is_whole or isinstance(value, bool):
        return str(int(value))
    if isinstance(value, float):
        return str(value).replace(".", decimal)
    return value.isoformat() if type(value) is datetime.date else str(value).strip()
