"""Delimited text, streamed by Arrow."""

import csv
import io
import lzma
import re
import zipfile
import zlib
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from copy import copy
from itertools import batched, islice
from typing import IO, Any, Self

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
            if encoding and len(text.tried_encodings) > 1:
                raise InputError(
                    f"{name} is not text in {encoding}. Correct --encoding, or omit it."
                )
            self.encoding = encoding or text.original_encoding or "utf-8"
            if "\0" in (sample := (text.unicode_markup or "").rstrip("\0").lstrip("\ufeff")):
                raise UnicodeError
            self._quoted = not _has_literal_quotes(sample)
            tables = {mark: _rows(sample, mark, self._quoted) for mark in SEPARATORS}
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
        # Some programs leave out a row's last cells if they are empty. One short row is a fault.
        lengths = [len(row) for row in rows[self.header + 1 :] if sum(map(bool, row)) > 1]
        self.is_ragged = sum(length < len(self.columns) for length in lengths) > 1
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
        if len(types) == len(self.columns):
            yield from self._unswallowed(self._parsed(types, block_bytes, _Lines()))
            return
        lines, rows = _Lines(), 0
        for batch in self._parsed(types, block_bytes, lines):
            rows += len(batch)
            yield batch
        if lines.count > self._lines + rows + len(self.blank_rows):  # some cell has a line break
            deque(self.batches(dict.fromkeys(range(len(self.columns)), pa.string())), maxlen=0)

    @property
    def _has_plain_line_ends(self) -> bool:
        return "\n".encode(self.encoding) == b"\n"

    def through(self, opener: Opener, has_header: bool) -> Self:
        """A part of the same file."""
        if not self._has_plain_line_ends:
            raise InputError(f"{self.name} is in {self.encoding}, so it cannot be cut into lines.")
        part = copy(self)
        part._opener, part._lines = opener, self._lines if has_header else 0
        return part

    def narrow_batches(self, types: Mapping[int, pa.DataType]) -> Iterator[pa.RecordBatch]:
        """As `batches`, and quicker for a few columns of a large file.

        From the first row that is out of the ordinary, `batches` takes over, and names any fault.
        """
        given = 0
        if self._quoted and self._has_plain_line_ends:
            with closing(self._narrowed_blocks(types)) as blocks:
                for block in blocks:
                    if block is None:
                        break
                    given += len(block)
                    yield from block.to_batches()
                else:
                    return
        for batch in self.batches(types):
            if given < len(batch):
                yield batch[given:]
            given = max(given - len(batch), 0)

    def _narrowed_blocks(self, types: Mapping[int, pa.DataType]) -> Generator[pa.Table | None]:
        from .narrowing import narrowed_tables  # with numba, which is slow to import

        with reading(self.name), self._opener() as raw, io.BufferedReader(raw) as file:  # type: ignore[type-var]
            if b"\r" in b"".join(islice(file, self._lines)).replace(b"\r\n", b""):
                yield None  # lines that end as on an old Mac
            width, converting = len(self.columns), self._converting(types)
            yield from narrowed_tables(file, self.delimiter, self.encoding, width, converting)

    def _converting(self, types: Mapping[int, pa.DataType]) -> arrow_csv.ConvertOptions:
        """Columns are named by their positions."""
        wanted = {str(position): kind for position, kind in types.items()}
        return arrow_csv.ConvertOptions(
            column_types=wanted,
            include_columns=list(wanted),
            decimal_point="," if self.decimal_commas else ".",
        )

    def padded_blocks(self, cells: int) -> Iterator[np.ndarray]:
        """Text by column and row. It is slower than `batches`, but takes rows that are short."""
        width, number = len(self.columns), self.header + 1
        with reading(self.name), self._opener() as file:
            lines = islice(io.TextIOWrapper(file, self.encoding, newline=""), self._lines, None)
            reader = _reader(lines, self.delimiter, self._quoted)
            for rows in batched(reader, max(1, cells // width), strict=False):
                block = np.full((width, len(rows)), "", object)
                has_breaks = reader.line_num > number - self.header - 1 + len(rows)
                for place, row in enumerate(rows):
                    hides = has_breaks and any("\n" in c and self.delimiter in c for c in row)
                    if hides or any(row[width:]):
                        raise InputError(
                            f"Row {number + place + 1:,} of {self.name} has more cells than the "
                            'header, or a quotation mark (") that is not closed there.'
                        )
                    block[: len(row), place] = row[:width]
                number += len(rows)
                yield block

    def _parsed(
        self, types: Mapping[int, pa.DataType], block_bytes: int, lines: _Lines
    ) -> Iterator[pa.RecordBatch]:
        names = [str(position) for position in range(len(self.columns))]

        def on_misfit(row: arrow_csv.InvalidRow) -> str:
            self.blank_rows.append(row.number)
            return "error" if row.text.strip(" ,;\t|\x1a") else "skip"

        with reading(self.name, self.columns), self._opener() as file:
            yield from arrow_csv.open_csv(
                lines.of(file),
                arrow_csv.ReadOptions(
                    column_names=names,
                    skip_rows=self._lines,
                    block_size=block_bytes,
                    encoding=self.encoding,
                    use_threads=False,  # with threads, a faulty row has no number
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char='"' if self._quoted else False,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_misfit,
                ),
                self._converting(types),
            )

    def _unswallowed(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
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


class _Lines(io.RawIOBase):
    """A file that counts its lines as it is read."""

    count = 0

    def of(self, file: IO[bytes]) -> Self:
        self._file = file
        return self

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        content = self._file.read(size)
        self.count += int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
        return content


def _has_literal_quotes(sample: str) -> bool:
    """GBIF and eBird put tabs between cells, and never quote one."""
    heading = sample.partition("\n")[0]
    is_theirs = re.search(r"(^|\t)(gbifID|occurrenceID|GLOBAL UNIQUE IDENTIFIER)\t", heading)
    return bool(is_theirs or ("\t" in heading and re.search(r'\t"[^"\t\n]*"[^"\t\r\n]', sample)))


def _reader(lines: Iterable[str], separator: str, quoted: bool) -> Any:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(
        lines, delimiter=separator, skipinitialspace=separator != " ", quoting=quoting
    )


def _may_break_lines(column: pa.Array) -> bool:
    if column.type != pa.string():
        return False
    return bool(np.frombuffer(column.buffers()[2] or b"", np.uint8).min(initial=255) <= ord("\r"))


def _rows(text: str, separator: str, quoted: bool) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    lines = islice(io.StringIO(text, newline=""), 3 * ROWS_SEEN)
    reader = _reader(lines, separator, quoted)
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
