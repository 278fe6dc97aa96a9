"""Delimited text, streamed by Arrow."""

import csv
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
from fsspec.compression import compr
from fsspec.utils import infer_compression
from pyarrow import csv as arrow_csv

from ..errors import InputError

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
BLOCK_BYTES = 1 << 22
_FIRST_NAME = re.compile(r'(?:"[^"]*")*+[^,;\t|]*([,;\t|])')  # and the separator after it


@contextmanager
def reading(name: object, columns: Sequence[str] = ()) -> Iterator[None]:
    """Turn a failure to read a file into a message that names it."""
    try:
        yield
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (pa.ArrowInvalid, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        reason = getattr(error, "strerror", None) or str(error)[:300]
        reason = re.sub(r"In CSV column #(\d+)", lambda n: f"in {columns[int(n[1])]}", reason)
        if "UTF8" in reason:
            reason = "it is not UTF-8 text. Save it as 'CSV UTF-8'."
        elif "Expected" in reason:
            reason += ". The header needs a name for every column, and no title above it."
        raise InputError(f"Cannot read {name}: {reason}") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Unpacked, if its name says that it is compressed."""
    with path.open("rb") as file, compr[infer_compression(path.name)](file, mode="rb") as unpacked:
        yield unpacked


class Delimited:
    """A file whose first line that is not blank is its header."""

    def __init__(self, name: str, opener: Opener) -> None:
        self.name, self._opener = name, opener
        with reading(name), opener() as file:
            lines = (line.decode("utf-8-sig") for line in file.read(BLOCK_BYTES).splitlines())
            filled = ((n, line) for n, line in enumerate(lines, 1) if line.strip(" ,;\t|"))
            self._header_lines, header = next(filled, (0, ""))
        if not header:
            raise InputError(f"{name} is empty.")
        first_name = _FIRST_NAME.match(header)
        if not first_name:
            raise InputError(
                f"The first line of {name} must be a header with commas, semicolons or tabs "
                f"between its names, but it is {header[:60]!r}. Remove any title above the header."
            )
        self.delimiter = first_name[1]
        names = next(csv.reader([header], delimiter=self.delimiter, skipinitialspace=True))
        self.columns = [name.strip() for name in names]

    def batches(self, types: Mapping[int, pa.DataType]) -> Iterator[pa.RecordBatch]:
        """The columns at these positions, in this order. Text is never taken for missing."""
        names = [str(position) for position in range(len(self.columns))]
        wanted = {names[position]: kind for position, kind in types.items()}
        with reading(self.name, self.columns), self._opener() as file:
            yield from arrow_csv.open_csv(
                file,
                arrow_csv.ReadOptions(
                    column_names=names, skip_rows=self._header_lines, block_size=BLOCK_BYTES
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter,
                    newlines_in_values=True,
                    invalid_row_handler=lambda row: "error" if row.text.strip(" ,;\t|") else "skip",
                ),
                arrow_csv.ConvertOptions(column_types=wanted, include_columns=list(wanted)),
            )


def read_cells(path: Path) -> pd.DataFrame:
    if path.suffix.lower() in {".xlsx", ".xls", ".ods", ".parquet"}:
        raise InputError(f"{path} is not delimited text. Save the table as 'CSV UTF-8'.")
    file = Delimited(str(path), partial(open_bytes, path))
    batches = list(file.batches(dict.fromkeys(range(len(file.columns)), pa.string())))
    if not batches:
        raise InputError(f"{path} has no rows.")
    return pa.Table.from_batches(batches).to_pandas().set_axis(file.columns, axis=1)


def read_pairs(path: Path) -> list[list[str]]:
    """The rows of a table of two columns, its first line included. An empty cell is ""."""
    cells = read_cells(path)
    lines = pd.DataFrame([list(cells.columns), *cells.to_numpy(object)]).fillna("").map(str.strip)
    lines = lines.loc[(lines != "").any(axis=1), (lines != "").any(axis=0)]
    if lines.shape[1] != 2:
        raise InputError(f"{path} must have two columns, not {lines.shape[1]}.")
    return lines.to_numpy().tolist()
