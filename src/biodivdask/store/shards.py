"""Finished shards: the named arrays of each, in an immutable file or in memory."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from .folder import Store


class Results(Protocol):
    def has(self, shard: str) -> bool: ...
    def save(self, shard: str, arrays: Mapping[str, Any]) -> None: ...
    def load(self, shard: str, array: str) -> np.ndarray: ...


class ResultFiles:
    def __init__(self, store: Store) -> None:
        self._store = store

    def has(self, shard: str) -> bool:
        """A file that fails its checksums counts as missing, so it is computed again."""
        try:
            with zipfile.ZipFile(self._path(shard)) as archive:
                return archive.testzip() is None
        except (OSError, EOFError, zipfile.BadZipFile):
            return False

    def save(self, shard: str, arrays: Mapping[str, Any]) -> None:
        with self._store.drafting(self._path(shard)) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    def load(self, shard: str, array: str) -> np.ndarray:
        with np.load(self._path(shard)) as arrays:
            return arrays[array]

    def _path(self, shard: str) -> Path:
        return self._store.shards / f"{shard}.npz"


class ResultsInMemory:
    def __init__(self) -> None:
        self._arrays: dict[str, Mapping[str, Any]] = {}

    def has(self, shard: str) -> bool:
        return shard in self._arrays

    def save(self, shard: str, arrays: Mapping[str, Any]) -> None:
        self._arrays[shard] = arrays

    def load(self, shard: str, array: str) -> np.ndarray:
        return np.asarray(self._arrays[shard][array])
