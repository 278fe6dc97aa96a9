"""Selecting the groups: the search, and then the splits' tests, in rounds until each is clear."""

from typing import Any, NamedTuple

import numpy as np

from ...engine.plan import Step
from ...engine.runner import Runner
from ...engine.shards import Cost, Shard, content_hash
from ...methods.selection.choosing import supported
from ...methods.selection.data import GroupData
from ...methods.selection.placing import MOST_GROUPS
from ...methods.selection.testing import FEWEST_TO_PASS, Verdict, verdict
from ...methods.tree.tree import Tree
from ...store.shards import Results
from .settings import Grouping
from .shards import is_slow, partitions_shard, shuffles_cost, shuffles_shard

DEFAULT_PERMUTATIONS, LIKELY_SPLITS = 199, 5
MANY_ROWS = 1000  # from which a clear test may end early
SHORTEST_SHARD = 0.5  # seconds


class Selected(NamedTuple):
    group: np.ndarray  # from 0; -1 if unplaced
    verdicts: list[Verdict]  # of the splits that give 2, 3, ... groups, up to one more

    @classmethod
    def by_the_paper(cls, tree: Tree) -> Selected:
        return cls(tree.groups[tree.chosen - 1], [])

    @property
    def sigma(self) -> int:
        return int(self.group.max()) + 1

    @property
    def depth(self) -> int:
        """The levels that it takes to show."""
        return max(self.sigma, len(self.verdicts) + 1)

    def values(self, depth: int) -> dict[str, Any]:
        p_values, shuffles = np.full(depth, np.nan), np.zeros(depth, int)
        for level, end in enumerate(self.verdicts, 1):
            p_values[level], shuffles[level] = end.p_value, end.shuffles
        return {
            "selected_sigma": self.sigma,
            "selected_group": (self.group + 1).astype(np.int16),
            "split_p_value": p_values,
            "split_shuffles": shuffles,
            "p_value": p_values[min(max(self.sigma, 2), depth) - 1],
        }


class Selection:
    def __init__(self, data: GroupData, settings: Grouping, among: str = "species") -> None:
        self.data, self.data_hash, self._seed = data, content_hash(data), settings.seed
        self._most_groups = min(settings.max_groups or MOST_GROUPS, MOST_GROUPS)
        self._search = partitions_shard(data, self.data_hash, self._most_groups, self._seed)
        self._nouns = f"search among {among}", f"sets of shuffles of {among}"
        by_default = settings.permutations is None
        self._most = (
            DEFAULT_PERMUTATIONS if settings.permutations is None else settings.permutations
        )
        self._may_pass_early = by_default and data.row.max() + 1 >= MANY_ROWS
        quick = shuffles_cost(data, FEWEST_TO_PASS).seconds < SHORTEST_SHARD
        self._batch = FEWEST_TO_PASS if quick else FEWEST_TO_PASS // 4

    def so_far(self, results: Results) -> tuple[list[Step], Selected | None]:
        """Its steps, and the answer if they are all done."""
        if not self._most:
            return [], None
        search = Step.of(self._nouns[0], [self._search], results)
        if search.left:
            return [search, Step(self._nouns[1], self._likely_after(0) * LIKELY_SPLITS)], None
        done: list[Cost] = []
        left: list[Cost] = []
        for group in self._to_test(results):
            shards, _ = self._test(results, group)
            step = Step.of(self._nouns[1], shards, results)
            done += step.done
            if step.left:
                left += [*step.left, *self._likely_after(shards[-1].arguments["numbers"].stop)]
        return [search, Step(self._nouns[1], left, done)], None if left else self._answer(results)

    def run(self, runner: Runner) -> Selected | None:
        """Nothing, if there is to be no test: the paper's choice then stands."""
        if not self._most:
            return None
        results = runner.results
        if is_slow([self._search]) and not results.has(self._search.name):
            runner.progress.say("Searching for the groups.")
        runner.compute_here(self.data, self._search)
        while shards := [
            shard
            for group in self._to_test(results)
            for shard in self._test(results, group)[0]
            if not results.has(shard.name)
        ]:
            runner.compute(self.data, shards, self._nouns[1], quiet=not is_slow(shards))
        return self._answer(results)

    def _to_test(self, results: Results) -> list[np.ndarray]:
        """The partitions whose next split is tested. The last shows why the search stops there."""
        levels = results.load(self._search.name, "group")[: self._most_groups - 1]
        return [group for group in levels if np.count_nonzero(group >= 0) > max(group.max() + 1, 1)]

    def _test(self, results: Results, group: np.ndarray) -> tuple[list[Shard], Verdict | None]:
        """Its shards up to the first unfinished round, and its verdict if there is none such."""
        shards: list[Shard] = []
        shuffled: list[float] = []
        while True:
            doubled = min(self._most, max(FEWEST_TO_PASS, 2 * len(shuffled)))
            this_round = [
                shuffles_shard(self.data, self.data_hash, group, numbers, self._seed)
                for numbers in self._batches(len(shuffled), doubled)
            ]
            shards += this_round
            if not all(results.has(shard.name) for shard in this_round):
                return shards, None
            for shard in this_round:
                shuffled += results.load(shard.name, "shuffled").tolist()
            observed = float(results.load(shards[0].name, "observed"))
            if end := verdict(observed, shuffled, self._most, self._may_pass_early):
                return shards, end

    def _answer(self, results: Results) -> Selected:
        ends = [end for g in self._to_test(results) if (end := self._test(results, g)[1])]
        levels = results.load(self._search.name, "group")
        group = supported(levels, lambda sigma: ends[sigma - 2])
        return Selected(group, ends[: group.max() + 1])

    def _likely_after(self, made: int) -> list[Cost]:
        last = FEWEST_TO_PASS if self._may_pass_early else self._most
        return [shuffles_cost(self.data, len(numbers)) for numbers in self._batches(made, last)]

    def _batches(self, first: int, end: int) -> list[range]:
        return [range(n, min(n + self._batch, end)) for n in range(first, end, self._batch)]
