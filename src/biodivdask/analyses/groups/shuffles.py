"""The permutation test, in rounds of shards until its answer is clear."""

from typing import Any

import numpy as np

from ...engine.plan import Step
from ...engine.runner import Runner
from ...engine.shards import Cost, Shard
from ...methods.tree.repeats import TreeData
from ...methods.tree.tree import Tree
from ...methods.tree.validation import FEWEST_TO_PASS, SIGNIFICANCE, statistic, verdict
from ...store.shards import Results
from .settings import Grouping
from .shards import is_large, shuffles_shard, tree_cost

DEFAULT_PERMUTATIONS = 199


class PermutationTest:
    def __init__(
        self, data: TreeData, data_hash: str, settings: Grouping, noun: str = "shuffles"
    ) -> None:
        self.data, self._data_hash, self.settings, self.noun = data, data_hash, settings, noun
        self.most = DEFAULT_PERMUTATIONS if settings.permutations is None else settings.permutations
        self.may_pass_early = is_large(data) and settings.permutations is None
        self.batch = 1 if is_large(data) else FEWEST_TO_PASS

    def step(self, results: Results, tree: Tree | None) -> Step:
        """The finished rounds, and as many more shuffles as are likely to follow."""
        shuffled: list[float] = []
        done: list[Cost] = []
        while tree and self.most and not self._verdict(tree, shuffled):
            shards = self._next_round(len(shuffled))
            started = Step.of(self.noun, shards, results)
            done += started.done
            if started.left:
                after = shards[-1].arguments["numbers"].stop
                return Step(self.noun, [*started.left, *self._likely_after(after)], done)
            shuffled += _statistics(results, shards)
        return Step(self.noun, [] if tree else self._likely_after(0), done)

    def run(self, runner: Runner, tree: Tree) -> dict[str, Any]:
        if self.most == 0:
            return {"selected_sigma": tree.chosen, "p_value": np.nan, "shuffled_efficiency": []}
        shuffled: list[float] = []
        while not (end := self._verdict(tree, shuffled)):
            shards = self._next_round(len(shuffled))
            runner.compute(self.data, shards, self.noun, quiet=not is_large(self.data))
            shuffled += _statistics(runner.results, shards)
        p_value, used = end
        return {
            "selected_sigma": tree.chosen if p_value <= SIGNIFICANCE else 1,
            "p_value": p_value,
            "shuffled_efficiency": shuffled[:used],
        }

    def _verdict(self, tree: Tree, shuffled: list[float]) -> tuple[float, int] | None:
        return verdict(statistic(tree), shuffled, self.most, self.may_pass_early)

    def _next_round(self, made: int) -> list[Shard]:
        """It doubles the shuffles that were made."""
        last = min(self.most, max(FEWEST_TO_PASS, 2 * made))
        levels, seed = self.settings.max_groups or len(self.data.start), self.settings.seed
        return [
            shuffles_shard(self.data, self._data_hash, numbers, levels, seed)
            for numbers in self._batches(made, last)
        ]

    def _likely_after(self, made: int) -> list[Cost]:
        last = FEWEST_TO_PASS if self.may_pass_early else self.most
        return [tree_cost(self.data, len(numbers)) for numbers in self._batches(made, last)]

    def _batches(self, first: int, end: int) -> list[range]:
        return [range(n, min(n + self.batch, end)) for n in range(first, end, self.batch)]


def _statistics(results: Results, shards: list[Shard]) -> list[float]:
    return [value for shard in shards for value in results.load(shard.name, "statistic").tolist()]
