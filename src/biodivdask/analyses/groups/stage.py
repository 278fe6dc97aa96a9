"""The functional groups in a run: the selected ones, the paper's tree, and their validation."""

import json
from typing import Any, Self

import numpy as np
import xarray as xr
from dask.system import CPU_COUNT
from dask.utils import format_time

from ...data.dataset import lazily_dense, text
from ...data.provenance import notes_of, with_notes
from ...engine.plan import Plan, Stage, Step
from ...engine.runner import Runner
from ...engine.shards import Shard, content_hash
from ...methods.tree.partitions import jaccard
from ...methods.tree.tree import Tree
from ...store.schema import Parts
from ...store.shards import Results
from .growth import Growth
from .selection import Selected, Selection
from .settings import Grouping
from .shards import absence_shard, effects_shard, is_slow, tree_cost
from .subsamples import Subsamples
from .usable import UsablePlots
from .variables import EFFECTS, GROUPS

HOUR = 3600
SUBSAMPLES, ABSENCES = "searches of subsamples", "trees without a species"


class GroupsStage(Stage):
    name = GROUPS.name
    settings: Grouping
    least_for_processes = 5.0  # more of its work holds Python's lock

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        settings = plan.section(Grouping)
        return cls(UsablePlots(plan.data, plan.counts, settings)) if settings else None

    def __init__(self, usable: UsablePlots) -> None:
        self.usable, self.settings, self.tree_data = usable, usable.settings, usable.tree_data
        self.data_hash = content_hash(self.tree_data)
        self._species = len(self.tree_data.start)
        self._growth = Growth(self.tree_data, self.data_hash, self.settings)
        self._selection = Selection(usable.group_data, self.settings)

    def steps(self, results: Results) -> list[Step]:
        selecting, selected = self._selection.so_far(results)
        levels, tree = self._growth.so_far(results, selected.depth if selected else 0)
        if tree and not selecting:
            selected = Selected.by_the_paper(tree)
        depth = tree.depth if tree and selected else 0  # 0 matches no shard, so all count as left
        subsamples = self._subsamples(depth, selected.sigma if selected else 0).shards
        return [
            *selecting,
            levels,
            Step.of(SUBSAMPLES, subsamples, results),
            Step.of(ABSENCES, self._absences(depth), results),
        ]

    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        self._foretell(runner)
        selected = self._selection.run(runner)
        tree = self._growth.run(runner, selected.depth if selected else 0)
        selected = selected or Selected.by_the_paper(tree)
        subsamples = self._subsamples(tree.depth, selected.sigma)
        shards = subsamples.shards
        runner.compute(self.usable.group_data, shards, SUBSAMPLES, quiet=not is_slow(shards))
        values = selected.values(tree.depth) | self._effects(runner, selected)
        values |= subsamples.values(runner.results, tree, selected)
        if self.settings.importance:
            values |= self._importance(runner, tree)
        return {GROUPS.name: self._assemble(tree, values)}

    def _foretell(self, runner: Runner) -> None:
        cores = runner.cluster.workers or CPU_COUNT
        trees = 1 + self.settings.replicates + (self._species if self.settings.importance else 0)
        if trees * tree_cost(self.tree_data).seconds / cores < HOUR:  # spares reading the shards
            return
        seconds = sum(step.wall_seconds(cores) for step in self.steps(runner.results))
        if seconds > HOUR:
            remedies = ["leave out rare species with --min-plots", "ask for fewer --replicates"]
            if self.settings.importance:
                remedies.insert(0, "go without --importance")
            runner.progress.say(
                f"The groups may take about {format_time(seconds)} on {cores:,} cores. To shorten "
                f"that, {', '.join(remedies)}, or use a cluster. Finished work is kept if you stop."
            )

    def _subsamples(self, depth: int, sigma: int) -> Subsamples:
        return Subsamples(self._selection, self.data_hash, self.settings, depth, sigma)

    def _absences(self, depth: int) -> list[Shard]:
        species = range(self._species) if self.settings.importance else ()
        return [absence_shard(self.tree_data, self.data_hash, each, depth) for each in species]

    def _effects(self, runner: Runner, selected: Selected) -> dict[str, Any]:
        shard = effects_shard(self._selection.data, self._selection.data_hash, selected.group)
        runner.compute_here(self._selection.data, shard)
        return {name: runner.results.load(shard.name, name) for name in ("adjusted", *EFFECTS)}

    def _importance(self, runner: Runner, tree: Tree) -> dict[str, Any]:
        shards = self._absences(tree.depth)
        runner.compute(self.tree_data, shards, ABSENCES, quiet=not is_slow(shards))
        importance, efficiency = np.full((2, tree.depth, len(shards)), np.nan)
        for s, shard in enumerate(shards):
            efficiency[:, s] = runner.results.load(shard.name, "efficiency_tree")
            for level, group in enumerate(runner.results.load(shard.name, "group")):
                if (placed := group > 0).any():
                    importance[level, s] = 1 - jaccard(tree.groups[level][placed], group[placed])
        return {"importance": importance, "efficiency_without": efficiency}

    def _assemble(self, tree: Tree, values: dict[str, Any]) -> xr.Dataset:
        tree_data, data = self.tree_data, self.usable.data
        excluded = self.usable.exclusion[~self.usable.is_usable_plot]
        modelled, predicted = np.stack(tree.estimates, axis=1)[..., tree_data.row]
        values |= {
            "validated_sigma": tree.validated,
            "paper_sigma": tree.chosen,
            "presence": lazily_dense(tree_data.unaveraged.assemblages.presence),
            "row": tree_data.row,
            "weight": tree_data.model.weights,
            "observed": tree_data.model.observed[:, tree_data.row],
            "measured": tree_data.unaveraged.observed,
            "cluster": self.usable.group_data.cluster,
            "modelled": modelled,
            "predicted": predicted,
            "exclusion": text(excluded),
        }
        if isinstance(self.settings.partition, dict):
            values["given_group"] = text(self.settings.partition.values())
        covariates, coords = self.usable.covariates.to_store()
        numbers = np.arange(1, values["selected_sigma"] + 1)
        coords |= {
            "group_number": numbers,
            "other_group": numbers,
            "replicate": np.arange(self.settings.replicates + 1),
            "sigma": np.arange(1, tree.depth + 1),
            "function": text(self.usable.observed.columns),
            "other_species": data["species"].values,
            "excluded_plot": text(excluded.index),
        }
        groups = GROUPS.build(values | covariates, coords, data)
        groups.attrs["settings"] = json.dumps(self.settings.model_dump())
        return with_notes(groups, notes_of(data), *self.usable.notes)
