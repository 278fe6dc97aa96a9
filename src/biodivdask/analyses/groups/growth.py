"""The tree of all the plots. The driver grows it, and keeps each level as a shard."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...engine.plan import Step
from ...engine.runner import Runner, load_kept
from ...engine.shards import shard_name
from ...methods.tree.merges import trunk
from ...methods.tree.model import Level, MotifModel
from ...methods.tree.repeats import TreeData
from ...methods.tree.tree import Tree, grow
from ...store.shards import Results
from .search import divide_on
from .settings import Grouping
from .shards import SLOW, tree_cost

LIKELY_LEVELS = 6  # of a tree whose depth is not known yet


class Growth:
    def __init__(self, data: TreeData, data_hash: str, settings: Grouping) -> None:
        self.data, self._data_hash, self._max_groups = data, data_hash, settings.max_groups
        self._given = int(data.start.max()) + 1  # levels that come from merging
        self._fewest = settings.max_groups or (self._given if settings.partition else 1)
        self._most = settings.max_groups or len(data.start)

    def run(self, runner: Runner, depth: int) -> Tree:
        """It has at least `depth` levels."""

        def keep(label: str, words: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
            def announced() -> np.ndarray:
                if tree_cost(self.data).seconds > SLOW:
                    runner.progress.say(f"Searching the tree's {words}.")
                return compute()

            return runner.keep(self._name(label), announced)

        def merge(model: MotifModel, start: np.ndarray) -> np.ndarray:
            if self._given == 1:
                return start[None]
            return keep("merges", "merges", partial(trunk, model, start))

        def divide(level: Level) -> np.ndarray:
            sigma = level.sigma + 1
            return keep(f"level-{sigma}", f"level {sigma}", partial(divide_on, runner, level))

        fewest = max(self._fewest, depth)
        return grow(self.data.model, self.data.start, fewest, self._most, merge, divide)

    def so_far(self, results: Results, depth: int) -> tuple[Step, Tree | None]:
        """Its levels, and the tree if they are all there."""
        tree = Tree(self.data.model)
        for group in self._kept_levels(results):
            tree.add(Level(tree.model, group))
            if not tree.goes_on(max(self._fewest, depth), self._most):
                return self._step(tree.depth - 1, left=0), tree
        done = max(tree.depth - 1, 0)
        return self._step(done, left=max(self._likely_levels - 1 - done, 1)), None

    def _kept_levels(self, results: Results) -> Iterator[np.ndarray]:
        if self._given == 1:
            yield self.data.start
        elif results.has(self._name("merges")):
            yield from load_kept(results, self._name("merges"))
        else:
            return
        for sigma in range(self._given + 1, self._most + 1):
            if not results.has(name := self._name(f"level-{sigma}")):
                return
            yield load_kept(results, name)

    @property
    def _likely_levels(self) -> int:
        return self._max_groups or LIKELY_LEVELS

    def _step(self, done: int, left: int) -> Step:
        whole = tree_cost(self.data)
        level = whole._replace(seconds=whole.seconds / self._likely_levels)
        return Step("levels of the tree", [level] * left, [level] * done)

    def _name(self, label: str) -> str:
        return shard_name(label, Growth, self._data_hash)
