"""What changed since a study's previous run, as the part `revision`."""

from typing import Self

import xarray as xr

from ...engine.plan import Plan, Stage, Step
from ...engine.runner import Runner
from ...store.schema import DATA, Parts
from ...store.shards import Results
from ..communities.queries import best_fit, model_of
from ..communities.variables import COMMUNITIES
from ..groups.variables import GROUPS
from .differences import compared_groups, compared_plots
from .names import named_communities
from .variables import REVISION


class RevisionStage(Stage):
    name = REVISION.name
    most_tasks = 0  # it has no shards

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        return cls(plan.data) if plan.name else None

    def __init__(self, data: xr.Dataset) -> None:
        self.data = data

    def steps(self, results: Results) -> list[Step]:
        return []

    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        fits = done.get(COMMUNITIES.name)
        best = None if fits is None else best_fit(xr.DataTree.from_dict(done))
        other_model = _other_model(previous, fits)
        differences = [named_communities(previous, best, comparable=not other_model)]
        if previous:
            differences.append(compared_plots(DATA.of(previous), self.data))
            if GROUPS.name in done and (tree := GROUPS.find(previous)) is not None:
                differences.append(compared_groups(tree, done[GROUPS.name]))
        revision = xr.merge(differences, compat="identical", combine_attrs="override")
        revision.attrs["previous"] = previous.attrs["id"] if previous else ""
        if other_model:
            revision.attrs["previous_model"] = other_model
        return {REVISION.name: revision}


def _other_model(previous: xr.DataTree | None, fits: xr.Dataset | None) -> str | None:
    """The previous run's model, if it is not this run's."""
    if previous is None or fits is None or (before := COMMUNITIES.find(previous)) is None:
        return None
    return model_of(before) if model_of(before) != model_of(fits) else None
