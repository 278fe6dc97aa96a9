"""The shards that repeat the search: on subsamples, on shuffles, and without a species.

Their costs were fitted to simulated forests on the machine of docs/benchmarks.md.
"""

from collections.abc import Iterable

import numpy as np

from ...engine.shards import Cost, Shard
from ...methods.selection.choosing import gains, partitions
from ...methods.selection.data import GroupData
from ...methods.selection.effects import group_effects
from ...methods.selection.heldout import held_out_groups
from ...methods.tree.model import MotifModel
from ...methods.tree.repeats import TreeData
from ...methods.tree.validation import Arrays, subsample, without_species

SECONDS_PER_CELL = 6e-11  # of one candidate, for each species in each plot
SLOW = 2.0  # seconds of work, from which its progress is shown


def is_slow(shards: Iterable[Shard]) -> bool:
    return sum(shard.cost.seconds for shard in shards) > SLOW


def step_seconds(model: MotifModel, candidates: int) -> float:
    return SECONDS_PER_CELL * model.assemblages.presence.nnz * len(model.weights) * candidates


def split_seconds(model: MotifModel, members: int) -> float:
    return step_seconds(model, members) * members / 4


def tree_cost(data: TreeData) -> Cost:
    model = data.model
    (rows, species), cells = model.assemblages.presence.shape, model.assemblages.presence.nnz
    seconds = 5 * split_seconds(model, species) + 3e-6 * rows + 0.005
    memory = 100 * cells + rows * (species + 600 * len(model.weights)) + 32 * species**2
    return Cost(seconds, memory, 4000)


def subsample_shard(data: TreeData, data_hash: str, number: int, depth: int, seed: int) -> Shard:
    arguments = {"number": number, "depth": depth, "seed": seed}
    label, about = f"subsample{number + 1}", f"replicate {number + 1}"
    return Shard.of(label, _tree_of_subsample, data_hash, arguments, tree_cost(data), about)


def _tree_of_subsample(data: GroupData, number: int, depth: int, seed: int) -> Arrays:
    return subsample(data.tree, number, depth, seed)


def absence_shard(data: TreeData, data_hash: str, species: int, depth: int) -> Shard:
    arguments = {"species": species, "depth": depth}
    return Shard.of(f"without{species}", without_species, data_hash, arguments, tree_cost(data))


def _sweeps_cost(data: GroupData, sweeps: float, size: float = 4000) -> Cost:
    """In passes over the species of every plot."""
    plots, cells, functions = (
        data.presence.shape[0],
        data.presence.nnz,
        len(data.tree.model.weights),
    )
    seconds = sweeps * functions * (5e-9 * cells + 2e-6 * np.count_nonzero(data.one_group == 0))
    return Cost(seconds, 250 * cells + 500 * plots * functions, size)


def shuffles_cost(data: GroupData, shuffles: int) -> Cost:
    return _sweeps_cost(data, 30 * (shuffles + 2))


def partitions_shard(data: GroupData, data_hash: str, most: int, seed: int) -> Shard:
    arguments = {"most": most, "seed": seed}
    return Shard.of("partitions", partitions, data_hash, arguments, _sweeps_cost(data, 600))


def shuffles_shard(
    data: GroupData, data_hash: str, group: np.ndarray, numbers: range, seed: int
) -> Shard:
    arguments = {"group": group, "numbers": numbers, "seed": seed}
    label = f"shuffles{numbers.start}to{numbers.stop}-sigma{group.max() + 2}"
    return Shard.of(label, gains, data_hash, arguments, shuffles_cost(data, len(numbers)))


def heldout_shard(
    data: GroupData, data_hash: str, number: int, sigma: int, seed: int, by_paper: bool
) -> Shard:
    arguments = {"number": number, "sigma": sigma, "seed": seed, "by_paper": by_paper}
    cost, about = _sweeps_cost(data, 800, 2 * data.values.size), f"replicate {number + 1}"
    return Shard.of(f"heldout{number + 1}", held_out_groups, data_hash, arguments, cost, about)


def effects_shard(data: GroupData, data_hash: str, group: np.ndarray) -> Shard:
    cost = _sweeps_cost(data, 200, 8 * data.values.size)
    return Shard.of("effects", group_effects, data_hash, {"group": group}, cost)
