"""An analysis from checked data to a published run: plan, compute, assemble and publish."""

import json
import sys
from typing import Any

import xarray as xr

from . import __version__
from .errors import InputError
from .execution.shards import Runner, digest
from .inputs.dataset import block_rows, read_with
from .inputs.prepare import prepare_counts
from .inputs.read import read_inputs
from .stages.communities import CommunitiesStage
from .stages.cube import CubeStage
from .stages.groups import GroupsStage
from .store.folder import Store
from .store.runs import latest_attrs, open_run, publish, require_storable
from .store.shards import ResultFiles, Results
from .study import Cube, Grouping, Study, Sweep, TreeResources

SHORTEST_FOR_PROCESSES = 0.02  # seconds of one tree search; they take about two to start


def run_study(
    study: Study, resources: TreeResources, progress: bool, processes: bool
) -> xr.DataTree:
    if not study.store:
        raise InputError('Name a folder for the results, with --store or as store = "results".')
    store = Store(study.store)
    store.require_writable()
    analysis = Analysis(read_inputs(study), study.communities, study.groups, study.cube)
    return analysis.publish(store, resources, progress, processes)


class Analysis:
    """Making one checks the data and the settings, so bad input stops before the long work."""

    def __init__(
        self,
        data: xr.Dataset,
        communities: Sweep | None = None,
        groups: Grouping | None = None,
        cube: Cube | None = None,
    ) -> None:
        self.data, counts = prepare_counts(data, individuals=communities is not None)
        self._cells = digest(counts.indptr, counts.indices, counts.data)
        self.communities = CommunitiesStage(self.data, counts, communities) if communities else None
        self.groups = GroupsStage(self.data, counts, groups) if groups else None
        self.cube = CubeStage(self.groups, cube) if self.groups and communities and cube else None

    def compute(
        self, results: Results, resources: TreeResources, progress: bool, processes: bool
    ) -> dict[str, xr.Dataset]:
        """Compute the shards that `results` lacks, and give the groups of a run, partly lazy."""
        tasks = sys.maxsize if self.groups or not self.communities else len(self.communities.shards)
        if self.groups and not self.communities:
            processes &= self.groups.seconds > SHORTEST_FOR_PROCESSES
        parts = {}
        with Runner(results, resources, tasks, progress, processes) as runner:
            if self.communities:
                parts["communities"] = self.communities.run(runner)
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
        stages = {"communities": self.communities, "groups": self.groups, "cube": self.cube}
        study |= {name: stage.settings.model_dump() for name, stage in stages.items() if stage}
        bases = [stage.basis for stage in stages.values() if stage]
        described = data.drop_vars("counts").to_dict()
        fingerprint = digest(__version__, bases, self._cells, study, hashes, described)
        latest = latest_attrs(store)
        if latest.get("fingerprint") == fingerprint:
            if progress:
                print("Nothing has changed since the latest run.", file=sys.stderr)
            return open_run(store.root, latest["id"])
        parts = {"data": data, **self.compute(ResultFiles(store), resources, progress, processes)}
        for part, name in ("data", "counts"), ("groups", "presence"):
            if part in parts:
                parts[part][name] = parts[part][name].variable.chunk({"plot": block_rows(data)})
        attrs = {"study": json.dumps(study), "input_hashes": hashes, "fingerprint": fingerprint}
        return open_run(store.root, publish(store, parts, attrs))
