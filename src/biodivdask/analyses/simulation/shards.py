"""The shards of a simulation: sets of trees, and single trials of the communities."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine.shards import Cost, Shard, digest
from ...methods.simulation.trees import TrueGroups, tree_trial

TREES_IN_A_SHARD, PLOTS_IN_A_SHARD = 25, 60_000  # so that scheduling is a small part of the time


def tree_shards(
    truth_hash: str, case: dict[str, Any], replicates: int, depth: int, seed: int
) -> list[Shard]:
    step = max(1, min(TREES_IN_A_SHARD, PLOTS_IN_A_SHARD // case["plots"]))
    seconds = step * case.get("true_sigma", 5) * (case["plots"] + 300) * 3e-6
    cost, shards = Cost(seconds, 3000 * case["plots"]), []
    for first in range(0, replicates, step):
        own = range(first, min(first + step, replicates))
        arguments = {"replicates": own, "depth": depth, "seed": seed, "case": case}
        about = f"{case}, from replicate {first}"
        shards.append(Shard.of(f"trees{first}", _trees, truth_hash, arguments, cost, about))
    return shards


def _trees(
    truth: TrueGroups, replicates: range, depth: int, seed: int, case: dict[str, Any]
) -> dict[str, np.ndarray]:
    own = int(digest(case), 16)
    rngs = (np.random.default_rng([seed, replicate, own]) for replicate in replicates)
    trials = [tree_trial(truth, depth, rng, **case) for rng in rngs]
    return {name: np.array([trial[name] for trial in trials]) for name in trials[0]}


def mixture_shard(
    trial: Callable[..., dict[str, Any]],
    truth_hash: str,
    case: dict[str, Any],
    replicate: int,
    seed: int,
    **given: Any,
) -> Shard:
    """`given` is what the trial takes from an earlier one."""
    seconds = (0.3 + 4e-5 * case["plots"]) * (case.get("k", 0) + 20) / 34
    arguments = {**case, **given, "seeds": [seed, replicate]}
    cost, about = Cost(seconds, 6000 * case["plots"]), f"{case}, replicate {replicate}"
    return Shard.of(trial.__name__, trial, truth_hash, arguments, cost, about)
