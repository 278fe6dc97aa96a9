"""An analysis from checked data to a published run: plan, compute, assemble and publish."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from . import __version__
from .errors import InputError
from .execution.shards import Runner, digest
from .inputs.dataset import block_rows, read_with
from .inputs.prepare import prepare_counts
from .inputs.read import read_inputs
from .inputs.species import require_recorded
from .stages.change import ChangeStage
from .stages.communities import CommunitiesStage
from .stages.cube import CubeStage
from .stages.groups import GroupsStage
from .stages.posterior import PosteriorStage
from .stages.prediction import PredictionStage
from .store.folder import Store
from .store.runs import latest_attrs, open_run, parts_of, publish, require_storable
from .store.shards import ResultFiles, Results
from .study import Comparison, Cube, Folding, Grouping, Study, Sweep, TreeResources

SHORTEST_FOR_PROCESSES = 0.02  # seconds of one tree search; they take about two to start


def run_study(
    study: Study, resources: TreeResources, progress: bool, processes: bool
) -> xr.DataTree:
    if not study.store:
        raise InputError('Name a folder for the results, with --store or as store = "results".')
    store = Store(study.store)
    store.require_writable()
    surveys = read_inputs(study)
    analysis = Analysis(surveys, study.communities, study.groups, study.cube, study.change)
    return analysis.publish(store, resources, progress, processes)


def predict_into_store(
    study: Study, run_id: str | None, settings: Folding, resources: TreeResources
) -> tuple[xr.Dataset, Path]:
    """Fold a study's inputs into a run of its store, and publish that beside the runs."""
    store = Store(study.store or "")
    run = open_run(store.root, run_id)
    store.require_writable()
    stage = PredictionStage(parts_of(run), read_inputs(study)[0], settings.k)
    require_storable(stage.data.drop_vars("counts"))
    with Runner(ResultFiles(store), resources, sys.maxsize, True, processes=False) as runner:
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
        self._cells = digest(counts.indptr, counts.indices, counts.data)
        self.communities = CommunitiesStage(self.data, counts, communities) if communities else None
        self.groups = GroupsStage(self.data, counts, groups) if groups else None
        self.cube = CubeStage(self.groups, cube) if self.groups and communities and cube else None
        sweep = self.communities
        self.posterior = PosteriorStage(sweep) if sweep else None
        self.change = ChangeStage(sweep, surveys[0], change) if sweep and change else None

    def compute(
        self, results: Results, resources: TreeResources, progress: bool, processes: bool
    ) -> dict[str, xr.Dataset]:
        """Compute the shards that `results` lacks, and give the groups of a run, partly lazy."""
        tasks = sys.maxsize
        if self.communities and not self.groups:
            tasks = max(len(self.communities.shards), self.communities.settings.starts)
        if self.groups and not self.communities:
            processes &= self.groups.seconds > SHORTEST_FOR_PROCESSES
        parts = {}
        with Runner(results, resources, tasks, progress, processes) as runner:
            if self.communities and self.posterior:
                parts["communities"] = fits = self.communities.run(runner)
                selected = int(fits["selected_K"])
                ks = {*self.communities.settings.sampled(selected), *[selected] * bool(self.change)}
                if ks:
                    parts["posterior"] = self.posterior.run(runner, fits, sorted(ks))
                if self.change:
                    parts["change"] = self.change.run(runner, parts["posterior"], selected)
            if self.groups:
                parts["groups"] = self.groups.run(runner)
            if self.cube:
                parts["cube"] = self.cube.run(runner, parts["communities"], parts["groups"])
        return parts

    def publish(
        self, store: Store, resources: TreeResources, progress: bool, processes: bool
    ) -> xr.DataTree:
        """Compute and publish a run, unless the latest run is this very one, and open it."""
        require_storable(self.data.drop_vars("counts"))
        data = self.data.copy()
        hashes = data.attrs.pop("input_hashes", "{}")
        study: dict[str, Any] = {"inputs": list(json.loads(hashes)), **read_with(data)}
        stages = {
            "communities": self.communities,
            "groups": self.groups,
            "cube": self.cube,
            "change": self.change,
        }
        study |= {name: stage.settings.model_dump() for name, stage in stages.items() if stage}
        bases = [stage.basis for stage in (*stages.values(), self.posterior) if stage]
        described = data.drop_vars("counts").to_dict()
        fingerprint = digest(__version__, bases, self._cells, study, hashes, described)
        latest = latest_attrs(store)
        if latest.get("fingerprint") == fingerprint:
            if progress:
                print("Nothing has changed since the latest run.", file=sys.stderr)
            return open_run(store.root, latest["id"])
        parts = {"data": data, **self.compute(ResultFiles(store), resources, progress, processes)}
        attrs = {"study": json.dumps(study), "input_hashes": hashes, "fingerprint": fingerprint}
        return open_run(publish(store, store.runs, _chunked(parts), attrs))
