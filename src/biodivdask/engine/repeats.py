"""Recognising a study whose settings and files are unchanged, without reading them again."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..locations import Location, locate
from ..readers.fia.tables import Release
from ..readers.files.hashes import file_hash
from ..readers.settings import DataMart, Inputs
from ..settings import Settings
from ..store.folder import Store
from ..store.runs import open_published, published
from .publishing import UNCHANGED, Outcome, same_run
from .runner import Runner, load_kept
from .shards import digest
from .workers import BUILD

_WHEREABOUTS = {"store", "cluster", *DataMart.model_fields}  # on which no result depends


class Repeat:
    """A shard, named after the software, the settings and the files, lists the runs they gave."""

    def __init__(self, study: Inputs, source: Release | Path, runner: Runner, store: Store) -> None:
        self._runner, self._store = runner, store
        self._name: str | None = None
        settings = {n: each for n, each in _as_given(study).items() if n not in _WHEREABOUTS}
        self._files: list[Location] = [*_paths_in(settings), *filter(None, [study.table.join])]
        if isinstance(source, Release):  # too large to hash twice
            self._seen, hashing = [*source.seen.values()], source.hashing
        else:
            self._seen, hashing = [], {}
            self._files.append(source)
        with suppress(InputError):  # the reader will say what is wrong
            self._hashes = self._present_hashes()
            tables = [(path.name, content.result()) for path, content in hashing.items()]
            if all(seen.is_current() for seen in self._seen):
                given = json.dumps(settings, default=str)
                self._name = f"study-{digest(BUILD, given, self._hashes, tables)}"

    def outcomes(self, own_runs_only: bool) -> dict[str, Outcome] | None:
        """By part, if each is still the latest run, and is whole."""
        if not self._name or not self._runner.results.has(self._name):
            return None
        runs, outcomes = list(published(self._store).values()), {}
        remembered = json.loads(load_kept(self._runner.results, self._name).item())
        for part, study, fingerprint in remembered:
            if not (path := same_run(runs, fingerprint, study if own_runs_only else None)):
                return None
            outcomes[part] = Outcome(open_published(path), str(path), new=False)
        for _ in outcomes:
            self._runner.progress.say(UNCHANGED)
        return outcomes

    def remember(self, outcomes: Mapping[str, Outcome]) -> None:
        if self._name and self._is_current():
            records = {part: outcome.run.attrs for part, outcome in outcomes.items()}
            runs = [(part, each.get("name"), each["fingerprint"]) for part, each in records.items()]
            self._runner.keep(self._name, lambda: np.array(json.dumps(runs)))

    def _is_current(self) -> bool:
        """If a file has changed meanwhile, it is unknown which of its versions was read."""
        with suppress(InputError):
            same = self._present_hashes() == self._hashes
            return same and all(seen.is_current() for seen in self._seen)
        return False

    def _present_hashes(self) -> list[str]:
        return [file_hash(locate(file)) for file in self._files]


def _as_given(settings: Settings) -> dict[str, Any]:
    """Not `model_dump`, which is for a run's record, and only mentions a table."""
    return {n: _as_given(each) if isinstance(each, Settings) else each for n, each in settings}


def _paths_in(settings: Mapping[str, Any]) -> Iterator[Path]:
    for value in settings.values():
        if isinstance(value, Path):
            yield value
        elif isinstance(value, Mapping):
            yield from _paths_in(value)
