"""Knowing a file by its content."""

import hashlib
from pathlib import Path

from ...locations import reaching


def file_hash(path: Path) -> str:
    with reaching(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
