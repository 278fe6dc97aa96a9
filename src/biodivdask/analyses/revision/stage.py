"""What changed since a study's previous run, as the part `revision`."""

from typing import Self

import xarray as xr

from ...engine.plan import Plan, Stage, Step
from ...engine.runner import Runner
from ...store.schema import DATA, Parts
from ...store.shards import Results
from ..communities.variables import COMMUNITIES
from ..groups.variables import GROUPS
from .differences import compared_groups, compared_plots
from .names import named_communities
from .variables import REVISION


class RevisionStage(Stage):
    name = REVISION.name
    most_tasks, repays_processes = 0, False  # it has no shards

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        return cls(plan.data) if plan.name else None

    def __init__(self, data: xr.Dataset) -> None:
        self.data = data

    def steps(self, results: Results) -> list[Step]:
        return []

    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        last = REVISION.find(previous) if previous else None
        differences = [named_communities(last, done.get(COMMUNITIES.name))]
        if previous:
            differences.append(compared_plots(DATA.of(previous), self.data))
            if GROUPS.name in done and (tree := GROUPS.find(previous)) is not None:
                differences.append(compared_groups(tree, done[GROUPS.name]))
        revision = xr.merge(differences, compat="identical", combine_attrs="override")
        revision.attrs["previous"] = previous.attrs["id"] if previous else ""
        return {REVISION.name: revision}
