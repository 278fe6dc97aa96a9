"""Finished shards: the named arrays of each, in an immutable file or in memory."""

import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..errors import InputError, RunError
from ..locations import writing
from .folder import Store


class Results(Protocol):
    def has(self, shard: str) -> bool: ...
    def save(self, shard: str, arrays: Mapping[str, Any]) -> None: ...
    def load(self, shard: str, array: str) -> np.ndarray: ...
    def load_all(self, shard: str) -> dict[str, Any]: ...


class ResultFiles:
    def __init__(self, store: Store) -> None:
        self._store, self._here = store, store.shards
        if store.remote:  # each array of a shard is read apart, and some more than once
            self._copies = tempfile.TemporaryDirectory(prefix="biodivdask-")
            self._here = Path(self._copies.name)
            weakref.finalize(self, self._copies.cleanup)

    def has(self, shard: str) -> bool:
        """A file that fails its checksums counts as missing, so it is computed again."""
        path = self._here / f"{shard}.npz"
        if self._store.remote and not path.exists():
            with writing(self._store.root), suppress(FileNotFoundError):
                path.write_bytes((self._store.shards / path.name).read_bytes())
        try:
            with zipfile.ZipFile(path) as archive:
                names = archive.comment.decode().split()
                return bool(names) and archive.namelist() == names and archive.testzip() is None
        except Exception:  # damage to an archive's headers can raise almost anything
            return False

    def save(self, shard: str, arrays: Mapping[str, Any]) -> None:
        with self._store.drafting(self._store.shards / f"{shard}.npz") as draft:
            np.savez(draft, allow_pickle=False, **arrays)
            with zipfile.ZipFile(draft, "a") as archive:  # no checksum covers the list of arrays
                archive.comment = " ".join(archive.namelist()).encode()
            if self._store.remote:
                shutil.copy(draft, self._here)

    def load(self, shard: str, array: str) -> np.ndarray:
        with np.load(self._here / f"{shard}.npz") as arrays:
            return arrays[array]

    def load_all(self, shard: str) -> dict[str, Any]:
        with np.load(self._here / f"{shard}.npz") as arrays:
            return dict(arrays)


def save_if_reached(arrays: Mapping[str, Any], shard: str, claim: Path) -> bool:
    """For a worker. Only the driver's own store holds its claim, and only while it is at work."""
    with suppress(OSError, InputError, RunError):
        if arrays and claim.exists():
            ResultFiles(Store(claim.parents[1])).save(shard, arrays)
            return True
    return False


class ResultsInMemory:
    def __init__(self) -> None:
        self._arrays: dict[str, Mapping[str, Any]] = {}

    def has(self, shard: str) -> bool:
        return shard in self._arrays

    def save(self, shard: str, arrays: Mapping[str, Any]) -> None:
        self._arrays[shard] = arrays

    def load(self, shard: str, array: str) -> np.ndarray:
        return np.asarray(self._arrays[shard][array])

    def load_all(self, shard: str) -> dict[str, Any]:
        return dict(self._arrays[shard])
