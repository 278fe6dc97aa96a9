"""The functional groups in a run: the tree, and then its validation."""

import json
from typing import Any, Self

import numpy as np
import xarray as xr

from ...data.dataset import lazily_dense, text
from ...data.provenance import notes_of, with_notes
from ...engine.plan import Plan, Stage, Step
from ...engine.runner import Runner
from ...engine.shards import Shard, content_hash
from ...methods.tree.partitions import jaccard, support
from ...methods.tree.tree import Tree
from ...methods.tree.validation import arrays_of
from ...store.schema import Parts
from ...store.shards import Results
from .growth import Growth
from .settings import Grouping
from .shards import absence_shard, is_large, split_seconds, subsample_shard
from .shuffles import PermutationTest
from .usable import UsablePlots
from .variables import GROUPS

SHORTEST_FOR_PROCESSES = 0.02  # seconds of one search; they take about two to start
SUBSAMPLES, ABSENCES = "subsamples", "trees without a species"


class GroupsStage(Stage):
    name = GROUPS.name
    settings: Grouping

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        settings = plan.section(Grouping)
        return cls(UsablePlots(plan.data, plan.counts, settings)) if settings else None

    def __init__(self, usable: UsablePlots) -> None:
        self.usable, self.settings, self.tree_data = usable, usable.settings, usable.tree_data
        self.data_hash = content_hash(self.tree_data)
        self._species = len(self.tree_data.start)
        self._growth = Growth(self.tree_data, self.data_hash, self.settings)
        self._test = PermutationTest(self.tree_data, self.data_hash, self.settings)
        seconds = split_seconds(self.tree_data.model, self._species)
        self.repays_processes = seconds > SHORTEST_FOR_PROCESSES

    def steps(self, results: Results) -> list[Step]:
        levels, tree = self._growth.so_far(results)
        depth = tree.depth if tree else 0  # depth 0 matches no shard, so all count as left
        return [
            levels,
            Step.of(SUBSAMPLES, self._subsamples(depth), results),
            self._test.step(results, tree),
            Step.of(ABSENCES, self._absences(depth), results),
        ]

    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        tree = self._growth.run(runner)
        values = self._by_replicate(runner, tree) | self._test.run(runner, tree)
        if self.settings.importance:
            values |= self._importance(runner, tree)
        return {GROUPS.name: self._assemble(tree, values)}

    def _subsamples(self, depth: int) -> list[Shard]:
        return [
            subsample_shard(self.tree_data, self.data_hash, number, depth, self.settings.seed)
            for number in range(self.settings.replicates)
        ]

    def _absences(self, depth: int) -> list[Shard]:
        species = range(self._species) if self.settings.importance else ()
        return [absence_shard(self.tree_data, self.data_hash, each, depth) for each in species]

    def _by_replicate(self, runner: Runner, tree: Tree) -> dict[str, Any]:
        """The whole data, and then the subsamples."""
        data, shards = self.tree_data, self._subsamples(tree.depth)
        runner.compute(data, shards, SUBSAMPLES, quiet=not is_large(data))
        whole = arrays_of(tree, tree.depth, np.ones(self._species, bool))
        whole["heldout_efficiency"] = np.full(tree.depth, np.nan)
        whole["heldout_richness"] = whole["heldout_ridge"] = np.array(np.nan)
        values = {
            name: np.stack([array, *(runner.results.load(shard.name, name) for shard in shards)])
            for name, array in whole.items()
        }
        held_out = [data.held_out(number, self.settings.seed) for number in range(len(shards))]
        values["held_out"] = np.stack([np.zeros(len(data.row), bool), *held_out])
        by_level = values["group"].swapaxes(0, 1)
        values["support"] = np.stack([support(level[1:]) for level in by_level])
        return values

    def _importance(self, runner: Runner, tree: Tree) -> dict[str, Any]:
        shards = self._absences(tree.depth)
        runner.compute(self.tree_data, shards, ABSENCES, quiet=not is_large(self.tree_data))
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
            "modelled": modelled,
            "predicted": predicted,
            "exclusion": text(excluded),
        }
        if isinstance(self.settings.partition, dict):
            values["given_group"] = text(self.settings.partition.values())
        coords = {
            "replicate": np.arange(self.settings.replicates + 1),
            "sigma": np.arange(1, tree.depth + 1),
            "function": text(self.settings.function),
            "other_species": data["species"].values,
            "excluded_plot": text(excluded.index),
        }
        groups = GROUPS.build(values, coords, data)
        groups.attrs["settings"] = json.dumps(self.settings.model_dump())
        return with_notes(groups, notes_of(data), *self.usable.notes)
