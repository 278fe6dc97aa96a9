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
        self._study, self._source, self._runner, self._store = study, source, runner, store
        self._name = self._present_name()

    def outcomes(self, own_runs_only: bool) -> dict[str, Outcome] | None:
        """By part, if each is still the latest run, and is whole."""
        if not self._name or not self._runner.results.has(self._name):
            return None
        runs, outcomes = list(published(self._store).values()), {}
        for part, record in json.loads(load_kept(self._runner.results, self._name).item()).items():
            study = record.get("name") if own_runs_only else None
            if not (path := same_run(runs, record["fingerprint"], study)):
                return None
            outcomes[part] = Outcome(open_published(path), str(path), new=False)
        for _ in outcomes:
            self._runner.progress.say(UNCHANGED)
        return outcomes

    def remember(self, outcomes: Mapping[str, Outcome]) -> None:
        """Unless a file has changed meanwhile, so that it is unknown which one was read."""
        if self._name and self._name == self._present_name():
            records = {part: outcome.run.attrs for part, outcome in outcomes.items()}
            self._runner.keep(self._name, lambda: np.array(json.dumps(records)))

    def _present_name(self) -> str | None:
        settings = {n: each for n, each in _as_given(self._study).items() if n not in _WHEREABOUTS}
        files: list[Location] = [*_paths_in(settings)]
        if join := self._study.table.join:
            files.append(join)
        hashing = self._source.hashing if isinstance(self._source, Release) else {}
        if not isinstance(self._source, Release):
            files.append(self._source)
        with suppress(InputError):  # the reader will say what is wrong
            hashes = [file_hash(locate(file)) for file in files]
            if isinstance(self._source, Release) and self._source.has_changed():
                return None
            tables = [(path.name, content.result()) for path, content in hashing.items()]
            return f"study-{digest(BUILD, json.dumps(settings, default=str), hashes, tables)}"
        return None


def _as_given(settings: Settings) -> dict[str, Any]:
    """Not `model_dump`, which is for a run's record, and only mentions a table."""
    return {n: _as_given(each) if isinstance(each, Settings) else each for n, each in settings}


def _paths_in(settings: Mapping[str, Any]) -> Iterator[Path]:
    for value in settings.values():
        if isinstance(value, Path):
            yield value
        elif isinstance(value, Mapping):
            yield from _paths_in(value)
