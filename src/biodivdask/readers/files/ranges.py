"""A large file in parts of whole lines, which can be read apart."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple


class Range(NamedTuple):
    number: int
    of: int


@contextmanager
def open_range(path: Path, part: Range) -> Iterator[Any]:
    size = path.stat().st_size
    with path.open("rb") as file:
        end = _line_after(file, size * (part.number + 1) // part.of)
        start = _line_after(file, size * part.number // part.of) if part.number else file.seek(0)
        yield _Limited(file, end - start)


def _line_after(file: IO[bytes], place: int) -> int:
    return file.seek(place) + len(file.readline())


class _Limited(io.RawIOBase):
    def __init__(self, file: Any, size: int) -> None:
        self._file, self._left = file, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        read = self._file.readinto(memoryview(buffer)[: self._left])
        self._left -= read
        return int(read)
