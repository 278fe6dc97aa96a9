"""The tree of species with its validation, as the `groups` group."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from ..execution.search import divide_on, split_seconds
from ..execution.shards import Runner, Shard
from ..groups import validation
from ..groups.merges import trunk
from ..groups.model import Level, Model
from ..groups.partitions import jaccard, support
from ..groups.tree import Tree, grow
from ..inputs.dataset import lazily_dense, text, with_notes
from ..store import schema
from ..study import Grouping
from . import costs
from .selection import Selection
from .shuffles import basis_of, is_large, permutation_test


class GroupsStage:
    def __init__(self, data: xr.Dataset, counts: sparse.csr_array, settings: Grouping) -> None:
        self.selection = Selection(data, counts, settings)
        self.survey, self.settings = self.selection.survey, self.selection.settings
        self.basis = basis_of(self.survey)

    @property
    def seconds(self) -> float:
        """A rough guide to the time of one search."""
        return split_seconds(self.survey.model, len(self.survey.start))

    def run(self, runner: Runner) -> xr.Dataset:
        tree = self._search(runner)
        values = self._with_subsamples(runner, tree)
        values |= permutation_test(runner, self.survey, tree, self.settings)
        if self.settings.importance:
            values |= self._importance(runner, tree)
        return self._assemble(tree, values)

    def _search(self, runner: Runner) -> Tree:
        def kept(name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
            def announced() -> np.ndarray:
                if is_large(self.survey):
                    runner.progress.say(f"Searching the tree's {name.replace('-', ' ')}.")
                return compute()

            return runner.keep(f"{name}-{self.basis}", announced)

        def merge(model: Model, start: np.ndarray) -> np.ndarray:
            return kept("merges", partial(trunk, model, start)) if start.any() else start[None]

        def divide(level: Level) -> np.ndarray:
            return kept(f"level-{level.sigma + 1}", partial(divide_on, runner, level))

        start, levels = self.survey.start, self.settings.max_groups
        fewest = levels or (start.max() + 1 if self.settings.partition else 1)
        return grow(self.survey.model, start, fewest, levels or len(start), merge, divide)

    def _with_subsamples(self, runner: Runner, tree: Tree) -> dict[str, Any]:
        """The variables by replicate: the whole data, then the subsamples."""
        survey, seed, splits = self.survey, self.settings.seed, range(self.settings.replicates)
        shards = [
            Shard(
                f"subsample{split + 1}-depth{tree.depth}-seed{seed}-{self.basis}",
                {"split": split, "depth": tree.depth, "seed": seed},
                costs.of_trees(survey),
                f"replicate {split + 1}",
            )
            for split in splits
        ]
        runner.compute(validation.subsample, survey, shards, "subsamples", not is_large(survey))
        whole = validation.arrays_of(tree, tree.depth, np.ones(len(survey.start), bool))
        whole["heldout_efficiency"] = np.full(tree.depth, np.nan)
        whole["heldout_richness"] = whole["heldout_ridge"] = np.array(np.nan)
        values = {
            name: np.stack([array, *(runner.results.load(shard.name, name) for shard in shards)])
            for name, array in whole.items()
        }
        none = np.zeros(len(survey.row), bool)
        values["held_out"] = np.stack([none, *(survey.held_out(split, seed) for split in splits)])
        values["support"] = np.stack(
            [support(level[1:]) for level in values["group"].swapaxes(0, 1)]
        )
        return values

    def _importance(self, runner: Runner, tree: Tree) -> dict[str, Any]:
        shards = [
            Shard(
                f"without{s}-depth{tree.depth}-{self.basis}",
                {"species": s, "depth": tree.depth},
                costs.of_trees(self.survey),
            )
            for s in range(len(self.survey.start))
        ]
        noun, quiet = "trees without a species", not is_large(self.survey)
        runner.compute(validation.without_species, self.survey, shards, noun, quiet)
        importance, efficiency = np.full((2, tree.depth, len(shards)), np.nan)
        for s, shard in enumerate(shards):
            efficiency[:, s] = runner.results.load(shard.name, "efficiency_tree")
            for level, group in enumerate(runner.results.load(shard.name, "group")):
                if (placed := group > 0).any():
                    importance[level, s] = 1 - jaccard(tree.groups[level][placed], group[placed])
        return {"importance": importance, "efficiency_without": efficiency}

    def _assemble(self, tree: Tree, values: dict[str, Any]) -> xr.Dataset:
        survey, data = self.survey, self.selection.data
        excluded = self.selection.exclusion[~self.selection.plots]
        modelled, predicted = np.stack(tree.estimates, axis=1)[..., survey.row]
        values |= {
            "validated_sigma": tree.validated,
            "paper_sigma": tree.chosen,
            "presence": lazily_dense(survey.plots.assemblages.presence),
            "row": survey.row,
            "weight": survey.model.weights,
            "observed": survey.model.observed[:, survey.row],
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
        groups = schema.build(schema.GROUPS, values, coords, data["counts"].coords.variables)
        groups.attrs["settings"] = json.dumps(self.settings.model_dump())
        return with_notes(groups, data.attrs.get("notes", ""), *self.selection.notes)
