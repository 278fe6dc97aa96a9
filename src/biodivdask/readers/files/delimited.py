"""Delimited text, streamed by Arrow."""

import csv
import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bs4 import UnicodeDammit
from pyarrow import csv as arrow_csv

from ...errors import InputError
from ...locations import reaching
from .header import NOTE_ROWS, ROWS_SEEN, find_header, is_known, skipped_note

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
BLOCK_BYTES = 1 << 22
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_NOT_TEXT = "Save it as 'CSV UTF-8', or name its encoding with --encoding."


@contextmanager
def reading(name: object, columns: Sequence[str] = ()) -> Iterator[None]:
    """Turn a failure to read a file into a message that names it."""
    try:
        with reaching(name):
            yield
    except UnicodeError:
        raise InputError(f"{name} is not text in a known encoding. {_NOT_TEXT}") from None
    except (
        pa.ArrowException, csv.Error, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError,
        NotImplementedError,  # a zip's compression method
    ) as error:  # fmt: skip
        reason = str(error)[:300]
        reason = re.sub(r"In CSV column #(\d+)", lambda n: f"in {columns[int(n[1])]}", reason)
        if "UTF8" in reason:
            reason = f"it is not UTF-8 throughout. {_NOT_TEXT}"
        elif "Expected" in reason:
            reason += (
                ". Each row needs a cell for each column; remove any notes below the table, and "
                "any lone quotation mark."
            )
        raise InputError(f"Cannot read {name}: {reason}") from None


def decoded(content: bytes, encoding: str | None = None) -> UnicodeDammit:
    return UnicodeDammit(
        content, [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"]
    )


class Delimited:
    """A file's encoding, separator and header, from its start."""

    def __init__(
        self, name: str, opener: Opener, encoding: str | None = None, header: int | None = None
    ) -> None:
        self.name, self._opener = name, opener
        with reading(name):
            with opener() as raw, io.BufferedReader(raw) as file:  # type: ignore[type-var]
                start = file.read(BLOCK_BYTES) + file.readline(16 * BLOCK_BYTES)
            text = decoded(start + b"\0" * (len(start) % 2), encoding)  # whole characters of UTF-16
            self.encoding = encoding or text.original_encoding or "utf-8"
            if "\0" in (sample := (text.unicode_markup or "").rstrip("\0").lstrip("\ufeff")):
                raise UnicodeError
            tables = {separator: _rows(sample, separator) for separator in SEPARATORS}
        self.delimiter = max(SEPARATORS, key=lambda mark: _regularity(tables[mark][0], mark))
        rows, lines = tables[self.delimiter]
        width = _width(rows)
        # R writes no name for its row names, so its header is one field short.
        first = next((n for n, row in enumerate(rows) if len(row) == width and any(row)), 0)
        short = first > 0 and len(rows[first - 1]) == width - 1 and all(rows[first - 1])
        ends_bare = not any(row[-1] for row in rows[first:] if row)
        if short and (width > 2 or ends_bare or header == first):
            rows[first - 1].insert(width if ends_bare else 0, "")
        self.header = find_header(rows, name, header)
        self._lines, self.columns = lines[self.header], rows[self.header]
        if not any(self.columns[width:]) and any(map(any, rows[self.header + 1 :])):
            self.columns = self.columns[:width]
        self.decimal_commas = self.delimiter != "," and any(
            re.fullmatch(r"-?\d+,\d+", cell) for row in rows[self.header :] for cell in row[:300]
        )
        self.notes = [
            f"Text with {SEPARATORS[self.delimiter]} between its cells, read as {self.encoding}.",
            skipped_note(rows, self.header),
        ]
        self.blank_rows: list[int] = []  # those of too few cells, which no batch holds

    def batches(
        self, types: Mapping[int, pa.DataType], block_bytes: int = BLOCK_BYTES
    ) -> Iterator[pa.RecordBatch]:
        """The columns at these positions, in this order. Text is never taken for missing."""
        names = [str(position) for position in range(len(self.columns))]
        wanted = {names[position]: kind for position, kind in types.items()}

        def on_misfit(row: arrow_csv.InvalidRow) -> str:
            self.blank_rows.append(row.number)
            return "error" if row.text.strip(" ,;\t|\x1a") else "skip"

        with reading(self.name, self.columns), self._opener() as file:
            yield from arrow_csv.open_csv(
                file,
                arrow_csv.ReadOptions(
                    column_names=names,
                    skip_rows=self._lines,
                    block_size=block_bytes,
                    encoding=self.encoding,
                    use_threads=False,  # with threads, a faulty row has no number
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_misfit,
                ),
                arrow_csv.ConvertOptions(
                    column_types=wanted,
                    include_columns=list(wanted),
                    decimal_point="," if self.decimal_commas else ".",
                ),
            )

    def unswallowed(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """A lone quotation mark, as for ditto or inches, makes one cell of the rows below it."""
        row = self.header + 2
        for batch in batches:
            for column in filter(_may_break_lines, batch.columns):
                marks = np.asarray(pc.count_substring(column, self.delimiter))
                breaks = np.asarray(pc.match_substring_regex(column, r"[\r\n]"))
                if (rows := breaks & (marks >= len(self.columns) - 1)).any():
                    raise InputError(
                        f'A quotation mark (") in row {row + rows.argmax():,} of {self.name} is '
                        "not closed there, and hides the rows below. Remove it."
                    )
            row += len(batch)
            yield batch


def _may_break_lines(column: pa.StringArray) -> bool:
    return bool(np.frombuffer(column.buffers()[2] or b"", np.uint8).min(initial=255) <= ord("\r"))


def _rows(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    lines = islice(io.StringIO(text, newline=""), 3 * ROWS_SEEN)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, ends = [], []
    with suppress(csv.Error):  # under the wrong separator, a line is one overlong field
        for row in islice(reader, ROWS_SEEN):
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    return rows, ends


def _width(rows: list[list[str]]) -> int:
    """The commonest, and of several the last."""
    widths = Counter(len(row) for row in reversed(rows) if any(row))
    return max(widths, key=lambda width: (width > 1, widths[width]), default=0)


def _regularity(rows: list[list[str]], separator: str) -> tuple[bool, int, bool]:
    """Names hold spaces, so those separate only where nothing else does."""
    width, filled = _width(rows), [len(row) for row in rows if any(row)]
    fitting = sum(length == width for length in filled) if width > 1 else 0
    short_header = fitting > 0 and width > 2 and filled.index(width) > 0 and width - 1 in filled
    known = any(is_known(row[0]) for row in rows[:NOTE_ROWS] if len(row) > 1)
    plausible = separator != " " and 2 * fitting >= min(len(filled), 4)
    return plausible, fitting + 1 if short_header else fitting, known
