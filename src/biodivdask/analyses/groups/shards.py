"""The shards that repeat the search: on subsamples, on shuffles, and without a species.

Their costs were fitted to simulated forests on the machine of docs/benchmarks.md.
"""

from ...engine.shards import Cost, Shard
from ...methods.tree.model import MotifModel
from ...methods.tree.repeats import TreeData
from ...methods.tree.validation import shuffled_statistics, subsample, without_species

SECONDS_PER_CELL = 6e-11  # of one candidate, for each species in each plot
LARGE = 1000  # rows, from which a search takes longer than a task's round trip


def is_large(data: TreeData) -> bool:
    return data.model.assemblages.plots >= LARGE


def step_seconds(model: MotifModel, candidates: int) -> float:
    return SECONDS_PER_CELL * model.assemblages.presence.nnz * len(model.weights) * candidates


def split_seconds(model: MotifModel, members: int) -> float:
    return step_seconds(model, members) * members / 4


def tree_cost(data: TreeData, trees: int = 1) -> Cost:
    model = data.model
    (rows, species), cells = model.assemblages.presence.shape, model.assemblages.presence.nnz
    seconds = 5 * split_seconds(model, species) + 3e-6 * rows + 0.005
    memory = 100 * cells + rows * (species + 600 * len(model.weights)) + 32 * species**2
    return Cost(trees * seconds, memory, 4000)


def subsample_shard(data: TreeData, data_hash: str, number: int, depth: int, seed: int) -> Shard:
    arguments = {"number": number, "depth": depth, "seed": seed}
    label, about = f"subsample{number + 1}", f"replicate {number + 1}"
    return Shard.of(label, subsample, data_hash, arguments, tree_cost(data), about)


def shuffles_shard(data: TreeData, data_hash: str, numbers: range, most: int, seed: int) -> Shard:
    arguments = {"numbers": numbers, "most": most, "seed": seed}
    label = f"shuffles{numbers.start}to{numbers.stop}"
    return Shard.of(label, shuffled_statistics, data_hash, arguments, tree_cost(data, len(numbers)))


def absence_shard(data: TreeData, data_hash: str, species: int, depth: int) -> Shard:
    arguments = {"species": species, "depth": depth}
    return Shard.of(f"without{species}", without_species, data_hash, arguments, tree_cost(data))
