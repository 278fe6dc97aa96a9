"""Freeing a store's space."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..locations import Location
from .claims import claimed_whole
from .folder import Store
from .runs import attrs_of, input_names, published

# Only what this package wrote: a store may be a folder that holds the user's own `drafts`.
_SHARD, _DRAFT = re.compile(r".+-[0-9a-f]{24}\.npz"), re.compile(r"tmp[a-z0-9_]{8}")


class Pruning:
    """What is to go, by kind. Nothing is removed until `carry_out`."""

    def __init__(
        self,
        location: Location,
        keep: int | None,
        folders: Iterable[str],
        subject: Callable[[Mapping[str, Any]], object],
    ) -> None:
        """`keep` is the number of runs that stay of each study; by default, all.

        Results are published in the `folders`. Runs succeed each other only if their studies'
        settings have the same `subject`.
        """
        if keep is not None and keep < 1:
            raise InputError("Keep at least 1 run of each study.")
        self.store = store = Store(location)
        store.require_existing()
        if not (store.runs.is_dir() or store.shards.is_dir()):
            raise InputError(f"There is no store at {location}.")
        store.require_writable()
        with claimed_whole(store):
            by_study = defaultdict(list)
            for path in published(store).values():
                by_study[_series(attrs_of(path), subject)].append(path)
            old = [path for paths in by_study.values() for path in paths[:-keep]] if keep else []
            self.paths = {
                "runs": old,
                "shards": _named(store.shards, _SHARD),
                "unfinished writes": _named(store.drafts, _DRAFT) + store.unfinished(folders),
            }

    def describe(self) -> str:
        lines = []
        for kind, paths in self.paths.items():
            if paths:
                lines.append(f"{kind}: {len(paths):,} ({sum(map(_size, paths)) / 1e6:,.1f} MB)")
            if kind == "runs":
                lines += [f"  {path.stem}  {_label(attrs_of(path))}" for path in paths]
        if self.paths["shards"]:
            lines.append("Runs do not need shards, but an interrupted run would start afresh.")
        return "\n".join([f"To remove from {self.store.root}:", *lines]) if lines else ""

    def carry_out(self) -> None:
        with claimed_whole(self.store):
            for paths in self.paths.values():
                for path in paths:
                    self.store.remove(path)


def _series(attrs: Mapping[str, Any], subject: Callable[[Mapping[str, Any]], object]) -> str:
    """Runs of other files or methods are no older versions of this one, whatever their name."""
    study = json.loads(attrs["study"])
    files = sorted(Path(path).name for path in study.get("inputs", []))
    source = files or attrs["id"]  # nothing says that two Datasets were the same
    return repr((_label(attrs), source, sorted(study), subject(study)))


def _label(attrs: Mapping[str, Any]) -> str:
    return f"{attrs.get('name', '')}  {input_names(attrs)}".strip()


def _named(folder: Path, pattern: re.Pattern[str]) -> list[Path]:
    return [path for path in folder.glob("*") if pattern.fullmatch(path.name)]


def _size(path: Path) -> int:
    files = path.rglob("*") if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files if file.is_file())
