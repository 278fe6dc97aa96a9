"""Knowing that a result is whole. zarr alone reads a lost chunk as zeros or NaN."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

from zarr.abc.buffer import Buffer
from zarr.abc.store import Store
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from ..errors import DamagedError
from ..locations import is_remote, reaching
from .folder import CHECKSUMS, RECORD


def write_checksums(result: Path) -> None:
    """As `sha256sum` writes them, so that a copy can be checked without us."""
    files = sorted(path for path in result.rglob("*") if path.is_file() and path.name != CHECKSUMS)
    with ThreadPoolExecutor(4) as threads:
        hashes = threads.map(lambda file: _hash(file.read_bytes()), files)
    names = (file.relative_to(result).as_posix() for file in files)
    listed = "".join(map("{}  {}\n".format, hashes, names, strict=True)).encode()
    (result / CHECKSUMS).write_bytes(_heading(listed) + b"\n" + listed)


class Checksums:
    """Of one result. Those of earlier releases have none, and are taken on trust."""

    def __init__(self, result: Path) -> None:
        self.result = result
        self._by_file: dict[str, str] | None = None
        if (content := self._content(CHECKSUMS)) is not None:
            heading, _, listed = content.partition(b"\n")
            if heading != _heading(listed):
                raise self.damage(f"{CHECKSUMS} does not match its own first line")
            lines = (line.split("  ", 1) for line in listed.decode().split("\n")[:-1])
            self._by_file = {name: checksum for checksum, name in lines}

    @property
    def exist(self) -> bool:
        return self._by_file is not None

    def read(self, name: str) -> bytes:
        if (content := self._content(name)) is None:
            raise self.damage(f"it lacks {name}")
        self.check(name, content)
        return content

    def check(self, name: str, content: bytes | None) -> None:
        """A file with no content is absent, as is right for a chunk that holds only padding."""
        if self._by_file is None:
            if content is None and not (self.result / RECORD).exists():
                raise self.damage(f"it lacks {RECORD}")
        elif content is None:
            if name in self._by_file:
                raise self.damage(f"it lacks {name}")
        elif _hash(content) != self._by_file.get(name):
            raise self.damage(f"{name} does not match {CHECKSUMS}")

    def check_all(self) -> None:
        with ThreadPoolExecutor() as threads:  # on S3, each waits for the network
            list(threads.map(lambda name: bool(self.read(name)), self._by_file or ()))

    def damage(self, fault: str) -> DamagedError:
        return DamagedError(
            f"{self.result} is damaged, or was moved: {fault}. Restore it from a copy, remove it, "
            "or, if it is the latest, run its analysis again."
        )

    def _content(self, name: str) -> bytes | None:
        with reaching(self.result):
            try:
                return (self.result / name).read_bytes()
            except FileNotFoundError:
                return None


class CheckedStore(WrapperStore[Store]):
    """Checks each file as zarr reads it, so that opening a run still reads almost nothing."""

    _supports_sync_io = False  # so that every read comes through `get`

    def __init__(self, checksums: Checksums) -> None:
        path = checksums.result
        super().__init__(
            FsspecStore.from_upath(path, read_only=True)
            if is_remote(path)
            else LocalStore(path, read_only=True)
        )
        self._checksums = checksums

    def _with_store(self, store: Store) -> Self:
        return type(self)(self._checksums)

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Buffer | None:
        with reaching(self._checksums.result):
            found = await super().get(key, prototype, byte_range)
            self._checksums.check(key, None if found is None else found.to_bytes())
        return found


def _heading(listed: bytes) -> bytes:
    return f"# The lines below have the SHA-256 {_hash(listed)}".encode()


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
