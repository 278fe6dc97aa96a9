"""An analysis from checked data to a published run: plan, compute, assemble and publish."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from . import __version__
from .errors import InputError
from .execution.shards import Runner, digest
from .inputs.dataset import block_rows, read_with
from .inputs.prepare import prepare_counts
from .inputs.read import fetch_inputs, read_inputs
from .inputs.species import require_recorded
from .progress import Progress
from .resources import Cluster, TreeResources
from .simulation_study import Simulation
from .stages.change import ChangeStage
from .stages.columns import extracted
from .stages.communities import CommunitiesStage
from .stages.cube import CubeStage
from .stages.groups import GroupsStage
from .stages.posterior import PosteriorStage
from .stages.prediction import PredictionStage
from .stages.revision import RevisionStage
from .store.claims import claimed
from .store.folder import Store
from .store.runs import latest_attrs, open_run, parts_of, publish, require_storable
from .store.shards import ResultFiles
from .study import Comparison, Cube, Folding, Grouping, Study, Sweep
from .summary.data import describe_data

UNCHANGED = "Nothing has changed since the latest run."
SHORTEST_FOR_PROCESSES = 0.02  # seconds of one tree search; they take about two to start


class Outcome(NamedTuple):
    run: xr.DataTree
    path: str
    new: bool


def store_of(study: Study | Simulation) -> Store:
    if isinstance(study, Study) and not (study.communities or study.groups):
        raise InputError("The study asks for nothing. Add communities, groups or change.")
    if not study.store:
        raise InputError('Name a folder for the results, with --store or as store = "results".')
    store = Store(study.store)
    store.require_writable()
    return store


@contextmanager
def working_in(
    store: Store,
    resources: TreeResources,
    progress: Progress,
    processes: bool = False,
    name: str | None = None,
    cluster: Cluster | None = None,
) -> Iterator[Runner]:
    store.require_writable()
    runner = Runner(ResultFiles(store), resources, progress, processes, cluster)
    with claimed(store, name, progress.say), runner:
        yield runner


def run_study(
    study: Study,
    resources: TreeResources,
    progress: Progress,
    processes: bool,
    unattended_since: float | None = None,
) -> Outcome:
    """An unattended run uses no download from before it began, and heeds only its own study."""
    store = store_of(study)
    with working_in(store, resources, progress, processes, study.name, study.cluster) as runner:
        paths = progress.stage("fetch", partial(fetch_inputs, study, progress, unattended_since))

        def read() -> Analysis:
            return Analysis.of(study, read_inputs(study, paths, partial(extracted, runner)))

        return progress.stage("read", read).publish(
            store, runner, study.name, bool(unattended_since)
        )


def predict_into_store(
    study: Study, run_id: str | None, settings: Folding, resources: TreeResources
) -> tuple[xr.Dataset, Path]:
    """Fold a study's inputs into a run of its store, and publish that beside the runs."""
    store = Store(study.store or "")
    with working_in(store, resources, Progress()) as runner:
        run = open_run(store.root, run_id)
        stage = PredictionStage(parts_of(run), read_inputs(study)[0], settings.k)
        require_storable(stage.data.drop_vars("counts"))
        prediction = stage.run(runner, settings.seed)
        parts = _chunked({"data": stage.data, "prediction": prediction})
        return prediction, publish(store, store.predictions, parts, {"run": run.attrs["id"]})


def _chunked(parts: dict[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """So that a sparse table is written without ever being dense."""
    chunked = {}
    for name, part in parts.items():
        tables = [
            n for n, variable in part.data_vars.items() if variable.dims == ("plot", "species")
        ]
        chunked[name] = part.assign(
            {n: part[n].variable.chunk({"plot": block_rows(part)}) for n in tables}
        )
    return chunked


class Analysis:
    """Making one checks the data and the settings, so bad input stops before the long work."""

    def __init__(
        self,
        surveys: Sequence[xr.Dataset],
        communities: Sweep | None = None,
        groups: Grouping | None = None,
        cube: Cube | None = None,
        change: Comparison | None = None,
    ) -> None:
        """The last of the `surveys` is fitted; with `change`, the first is its baseline."""
        require_recorded(surveys[-1], *surveys[:-1])
        self.data, counts = prepare_counts(surveys[-1], individuals=communities is not None)
        self._counts, self._cells = counts, digest(counts.indptr, counts.indices, counts.data)
        self.communities = CommunitiesStage(self.data, counts, communities) if communities else None
        self.groups = GroupsStage(self.data, counts, groups) if groups else None
        self.cube = CubeStage(self.groups, cube) if self.groups and communities and cube else None
        sweep = self.communities
        self.posterior = PosteriorStage(sweep) if sweep else None
        self.change = ChangeStage(sweep, surveys[0], change) if sweep and change else None

    @classmethod
    def of(cls, study: Study, surveys: Sequence[xr.Dataset]) -> "Analysis":
        return cls(surveys, study.communities, study.groups, study.cube, study.change)

    def sampled(self, selected: int) -> list[int]:
        asked = self.communities.settings.sampled(selected) if self.communities else ()
        return sorted({*asked, *[selected] * bool(self.change)})

    def compute(self, runner: Runner, earlier: np.ndarray | None = None) -> dict[str, xr.Dataset]:
        """Compute the shards that are missing, and give the groups of a run, partly lazy."""
        if self.communities and not self.groups:
            runner.most_tasks = max(len(self.communities.shards), self.communities.settings.starts)
        if self.groups and not self.communities:
            runner.processes &= self.groups.seconds > SHORTEST_FOR_PROCESSES
        parts = {}
        with runner:  # the cluster is let go before the run is written
            if self.communities and self.posterior:
                parts["communities"] = fits = self.communities.run(runner, earlier)
                selected = int(fits["selected_K"])
                if ks := self.sampled(selected):
                    parts["posterior"] = self.posterior.run(runner, fits, ks)
                if self.change:
                    parts["change"] = self.change.run(runner, parts["posterior"], selected)
            if self.groups:
                parts["groups"] = self.groups.run(runner)
            if self.cube:
                parts["cube"] = self.cube.run(runner, parts["communities"], parts["groups"])
        return parts

    def record(self, name: str | None) -> dict[str, str]:
        """What a run says of itself, with a hash of all that it depends on."""
        hashes = self.data.attrs.get("input_hashes", "{}")
        study: dict[str, Any] = {"inputs": list(json.loads(hashes)), **read_with(self.data)}
        stages = {
            "communities": self.communities,
            "groups": self.groups,
            "cube": self.cube,
            "change": self.change,
        }
        study |= {key: stage.settings.model_dump() for key, stage in stages.items() if stage}
        bases = [stage.basis for stage in (*stages.values(), self.posterior) if stage]
        described = self.data.drop_vars("counts").to_dict()
        # Files count by name and content, however their folder was spelt.
        files = sorted((Path(path).name, content) for path, content in json.loads(hashes).items())
        described["attrs"] = described["attrs"] | {"input_hashes": None, "read_with": None}
        settings = study | {"inputs": files, "table": study.get("table", {}) | {"join": None}}
        fingerprint = digest(__version__, name, bases, self._cells, settings, described)
        record = {"study": json.dumps(study), "input_hashes": hashes, "fingerprint": fingerprint}
        return record | {"name": name} if name else record

    def publish(
        self, store: Store, runner: Runner, name: str | None = None, own_runs_only: bool = False
    ) -> Outcome:
        """Compute and publish a run, unless the latest run is this very one.

        A run with the `name` of a study follows that study's previous run.
        """
        require_storable(self.data.drop_vars("counts"))
        record, latest = self.record(name), latest_attrs(store, name if own_runs_only else None)
        if latest.get("fingerprint") == record["fingerprint"]:
            runner.progress.say(UNCHANGED)
            path = store.runs / f"{latest['id']}.zarr"
            return Outcome(open_run(path), str(path), new=False)
        previous = latest_attrs(store, name).get("id") if name else None
        revision = RevisionStage(self.data, open_run(store.root, previous) if previous else None)
        parts = runner.progress.stage("fit", partial(self.compute, runner, revision.earlier_phi))

        def write() -> Path:
            data = self.data.assign_attrs(report=describe_data(self.data, self._counts))
            data.attrs.pop("input_hashes", None)
            groups = {"data": data, **parts} | ({"revision": revision.run(parts)} if name else {})
            return publish(store, store.runs, _chunked(groups), record)

        path = runner.progress.stage("publish", write)
        return Outcome(open_run(path), str(path), new=True)
