"""A study's checked data, and a stage for each analysis that it asks for."""

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import xarray as xr

from ..data.checks import prepare_counts
from ..data.provenance import provenance_of, with_provenance
from ..data.species import require_recorded
from ..settings import Section
from ..source import code_hash
from ..store.schema import Parts
from ..store.shards import Results, ResultsInMemory
from ..version import __version__
from .runner import Runner
from .shards import Cost, Shard, digest


class Step(NamedTuple):
    """Shards of one kind, as a dry run counts them."""

    noun: str
    left: Sequence[Cost]
    done: Sequence[Cost] = ()

    @classmethod
    def of(cls, noun: str, shards: Iterable[Shard], results: Results) -> Step:
        left: list[Cost] = []
        done: list[Cost] = []
        for shard in shards:
            if results.has(shard.name):
                done.append(shard.cost)
            else:
                left.append(shard.cost)
        return cls(noun, left, done)

    @property
    def core_seconds(self) -> float:
        return sum(cost.seconds for cost in self.left)

    def wall_seconds(self, cores: int) -> float:
        longest = max((cost.seconds for cost in self.left), default=0)
        return max(self.core_seconds / cores, longest)


class Stage(ABC):
    """One analysis's share of a run. Making it checks its input, before any long work."""

    name: ClassVar[str]  # of its section in a study
    settings: Section  # with every default spelt out, if it has a section
    other_input = ""  # a hash of whatever it reads besides the plan's data
    most_tasks = sys.maxsize  # that can run at once
    least_for_processes = 40.0  # seconds of work; for less, threads end before processes would
    stored_bytes = 0.0  # roughly

    @classmethod
    @abstractmethod
    def planned(cls, plan: Plan) -> Self | None:
        """Nothing, if the study does not ask for it."""

    @abstractmethod
    def steps(self, results: Results) -> list[Step]:
        """What `run` would compute. Shards that wait for missing results are guessed at."""

    @abstractmethod
    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        """Its parts of the run, given the earlier stages' and the study's previous run."""

    def repays_processes(self) -> bool:
        seconds = sum(step.core_seconds for step in self.steps(ResultsInMemory()))
        return seconds > self.least_for_processes


class Plan:
    def __init__(
        self,
        kinds: Iterable[type[Stage]],
        sections: Mapping[str, Section],
        surveys: Sequence[xr.Dataset],
        name: str | None = None,
    ) -> None:
        """The last of the `surveys` is analysed, and any stands come first.

        Runs of one `name` follow each other.
        """
        self.sections, self.name = sections, name
        self.stands = {of: data for data in surveys if (of := provenance_of(data).stands)}
        *self.earlier_surveys, latest = surveys[len(self.stands) :]
        require_recorded(latest, *self.earlier_surveys)
        self.data, self.counts = prepare_counts(latest)
        self.stages: list[Stage] = []
        for kind in kinds:
            if stage := kind.planned(self):
                self.stages.append(stage)

    def section[S: Section](self, kind: type[S]) -> S | None:
        return next((each for each in self.sections.values() if isinstance(each, kind)), None)

    def stage[T: Stage](self, kind: type[T]) -> T | None:
        """Of an analysis that is earlier in the list."""
        return next((stage for stage in self.stages if isinstance(stage, kind)), None)

    def compute(self, runner: Runner, previous: xr.DataTree | None = None) -> Parts:
        """Compute the shards that are missing, and give the parts of a run, partly lazy."""
        runner.most_tasks = max(stage.most_tasks for stage in self.stages)
        if runner.may_use_processes:
            runner.processes = any(stage.repays_processes() for stage in self.stages)
        parts: Parts = {}
        with runner:  # the cluster is let go before the run is written
            for stage in self.stages:
                parts |= stage.run(runner, parts, previous)
        return parts

    def record(self) -> dict[str, str]:
        """What a run says of itself."""
        provenance, stages = provenance_of(self.data), {stage.name: stage for stage in self.stages}
        study = {"inputs": list(provenance.input_hashes), **provenance.read_with}
        for name in self.sections:
            if name in stages:
                study[name] = stages[name].settings.model_dump()
        record = {
            "study": json.dumps(study),
            "input_hashes": json.dumps(provenance.input_hashes),
            "fingerprint": self._fingerprint(study),
        }
        if self.name:
            record["name"] = self.name
        return record

    def _fingerprint(self, study: dict[str, Any]) -> str:
        """Of all that the run depends on. Files count by name and content, wherever they lie."""
        hashes = provenance_of(self.data).input_hashes
        files = sorted((Path(path).name, content) for path, content in hashes.items())
        settings = study | {"inputs": files, "table": study.get("table", {}) | {"join": None}}
        pathless = with_provenance(self.data, input_hashes={}, read_with={})
        data = self.counts, json.dumps(pathless.drop_vars("counts").to_dict(), default=str)
        stages = [(code_hash(type(stage).__module__), stage.other_input) for stage in self.stages]
        return digest(__version__, self.name, settings, data, stages)
