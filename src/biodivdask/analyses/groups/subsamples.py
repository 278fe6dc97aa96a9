"""The subsamples of a run. Each grows the paper's tree, and searches for groups to predict with."""

import numpy as np

from ...engine.shards import Shard
from ...methods.selection.heldout import certainty
from ...methods.tree.partitions import support
from ...methods.tree.tree import Tree
from ...methods.tree.validation import Arrays, arrays_of
from ...store.shards import Results
from .selection import Selected, Selection
from .settings import Grouping
from .shards import heldout_shard, subsample_shard
from .variables import HELD_OUT


class Subsamples:
    def __init__(
        self, selection: Selection, tree_hash: str, settings: Grouping, depth: int, sigma: int
    ) -> None:
        data, numbers, seed = selection.data, range(settings.replicates), settings.seed
        self._data, self._seed = data.tree, seed
        self._trees = [subsample_shard(data.tree, tree_hash, n, depth, seed) for n in numbers]
        self._searches = [
            heldout_shard(data, selection.data_hash, n, sigma, seed, settings.by_paper)
            for n in numbers
        ]

    @property
    def shards(self) -> list[Shard]:
        return self._trees + self._searches

    def values(self, results: Results, tree: Tree, selected: Selected) -> Arrays:
        """By replicate: the whole data, and then the subsamples."""
        masks = [self._data.held_out(number, self._seed) for number in range(len(self._trees))]
        held_out = np.stack([np.zeros(len(self._data.row), bool), *masks])
        values = self._of_trees(results, tree) | self._of_searches(results, selected, held_out)
        return values | {"held_out": held_out}

    def _of_trees(self, results: Results, tree: Tree) -> Arrays:
        whole = arrays_of(tree, tree.depth, np.ones(len(self._data.start), bool))
        whole["heldout_efficiency"] = np.full(tree.depth, np.nan)
        whole["heldout_richness"] = whole["heldout_ridge"] = np.array(np.nan)
        values = {
            name: np.stack([array, *_loaded(results, self._trees, name)])
            for name, array in whole.items()
        }
        by_level = values["group"].swapaxes(0, 1)
        return values | {"support": np.stack([support(level[1:]) for level in by_level])}

    def _of_searches(self, results: Results, selected: Selected, held_out: np.ndarray) -> Arrays:
        shards = self._searches
        values = {name: np.array([np.nan, *_loaded(results, shards, name)]) for name in HELD_OUT}
        total, times = np.zeros(self._data.unaveraged.observed.shape), held_out.sum(axis=0)
        for shard, plots in zip(shards, held_out[1:], strict=True):
            total[:, plots] += results.load(shard.name, "prediction")
        memberships = _loaded(results, shards, "membership") if selected.sigma > 1 else []
        return values | {
            "heldout_prediction": total / np.where(times, times, np.nan),
            "certainty": certainty(selected.group, memberships),
        }


def _loaded(results: Results, shards: list[Shard], name: str) -> list[np.ndarray]:
    return [results.load(shard.name, name) for shard in shards]
