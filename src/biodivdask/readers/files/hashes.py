"""Knowing a file by its content."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...locations import reaching


class Seen(NamedTuple):
    """A file as one machine finds it."""

    path: Path
    size: int
    changed: float

    @classmethod
    def of(cls, path: Path) -> Seen:
        with reaching(path):
            status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime)

    def is_current(self) -> bool:
        try:
            return Seen.of(self.path) == self
        except InputError:
            return False


def file_hash(path: Path) -> str:
    with reaching(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
