"""Freeing a store's space."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from ..locations import Location
from .claims import claimed_whole
from .folder import Store
from .runs import is_whole, records
from .series import differences, series_of

# Only what this package wrote: a store may be a folder that holds the user's own `drafts`.
_SHARD, _DRAFT = re.compile(r".+-[0-9a-f]{24}\.npz"), re.compile(r"tmp[a-z0-9_]{8}")


class Pruning:
    """What is to go, by kind. Nothing is removed until `carry_out`."""

    def __init__(self, location: Location, keep: int | None, folders: Iterable[str]) -> None:
        """`keep` is the runs that stay of each study. Results are published in the `folders`."""
        if keep is not None and keep < 1:
            raise InputError("Keep at least 1 run of each study.")
        self.store = store = Store(location)
        store.require_existing()
        if not (store.runs.is_dir() or store.shards.is_dir()):
            raise InputError(f"There is no store at {location}.")
        store.require_writable()
        with claimed_whole(store):
            self._records = dict(records(store))
            by_study = defaultdict(list)
            for path, attrs in self._records.items():
                by_study[series_of(attrs)].append(path)
            old = [p for paths in by_study.values() for p in _beyond(keep, paths)] if keep else []
            self.paths = {
                "runs": sorted(old, key=str),
                "shards": _named(store.shards, _SHARD),
                "unfinished writes": _named(store.drafts, _DRAFT) + store.unfinished(folders),
            }

    def describe(self) -> str:
        lines, labels = [], differences(self._records, always=("name", "inputs"))
        for kind, paths in self.paths.items():
            if paths:
                lines.append(f"{kind}: {len(paths):,} ({sum(map(_size, paths)) / 1e6:,.1f} MB)")
            if kind == "runs":
                lines += [f"  {path.stem}  {labels[path]}" for path in paths]
        if self.paths["shards"]:
            lines.append("Runs do not need shards, but an interrupted run would start afresh.")
        return "\n".join([f"To remove from {self.store.root}:", *lines]) if lines else ""

    def carry_out(self) -> None:
        with claimed_whole(self.store):
            for paths in self.paths.values():
                for path in paths:
                    self.store.remove(path)


def _beyond(keep: int, newest_first: list[Path]) -> list[Path]:
    """A damaged run does not count as one that is kept."""
    older = list(newest_first)
    while len(older) > keep > 0:
        keep -= is_whole(older.pop(0))
    return [] if keep else older


def _named(folder: Path, pattern: re.Pattern[str]) -> list[Path]:
    return [path for path in folder.glob("*") if pattern.fullmatch(path.name)]


def _size(path: Path) -> int:
    files = path.rglob("*") if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files if file.is_file())
