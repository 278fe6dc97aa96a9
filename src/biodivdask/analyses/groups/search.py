"""One level of the divisive search on a cluster: by group, and by blocks of candidates."""

from itertools import cycle
from typing import Any

import numpy as np
from distributed import Future

from ...engine.runner import Runner
from ...methods.tree.model import Level
from ...methods.tree.moves import rss_changes
from ...methods.tree.splits import (
    Split,
    after_best,
    best_split,
    divide,
    divisible_groups,
    split_here,
)
from .shards import split_seconds, step_seconds

SHORTEST_BLOCK = 0.05  # seconds; a round trip to the workers takes 0.01 to 0.03
SHORTEST_LEVEL = 1.0


def divide_on(runner: Runner, level: Level) -> np.ndarray:
    """The same partition as `divide` gives, however the work is shared."""
    model, groups, mode = level.model, divisible_groups(level), runner.split
    short = sum(split_seconds(model, len(members)) for members in groups) < SHORTEST_LEVEL
    if mode == "auto" and (short or runner.cluster.workers == 1):
        return divide(level)
    copies = _copies(runner, level)

    def blocks(candidates: int) -> int:
        worthwhile = min(len(copies), int(step_seconds(model, candidates) / SHORTEST_BLOCK))
        wanted = {"auto": worthwhile, "always": max(len(copies), 2), "never": 1}[mode]
        return max(1, min(wanted, candidates))

    def evaluate(staying: np.ndarray, moved: np.ndarray) -> np.ndarray:
        # Every nth candidate, since neighbours in a list of species are often alike in frequency.
        count = blocks(len(staying))
        parts = [slice(first, None, count) for first in range(count)]
        futures = [
            runner.submit(rss_changes, copy, staying, moved, part)
            for part, copy in zip(parts, cycle(copies))
        ]
        changes = np.empty(len(staying))
        for part, result in zip(parts, runner.gather(futures), strict=True):
            changes[part] = result
        return changes

    splits: dict[int, Split] = {
        number: best_split(members, evaluate)
        for number, members in enumerate(groups)
        if blocks(len(members)) > 1
    }
    whole = sorted(set(range(len(groups))) - set(splits), key=lambda number: -len(groups[number]))
    futures = {
        number: runner.submit(split_here, copy, groups[number])
        for number, copy in zip(whole, cycle(copies + copies[::-1]))
    }
    splits |= zip(futures, runner.gather(list(futures.values())), strict=True)
    return after_best(level, [splits[number] for number in range(len(groups))])


def _copies(runner: Runner, level: Level) -> list[Future]:
    """The level, once for each thread. Each worker builds its own, and its tasks stay with it."""
    client, model, copies = runner.client, runner.share(level.model), []
    for worker, threads in (client.nthreads() or {None: 1}).items():
        place: dict[str, Any] = {"workers": [worker], "allow_other_workers": True} if worker else {}
        copies += [runner.submit(Level, model, level.group, **place)] * threads
    return copies
