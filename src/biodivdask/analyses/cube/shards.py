"""The cube's shards: the trees of one fit's communities."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ...engine.shards import Cost, Shard
from ...methods.tree.assemblages import Assemblages
from ...methods.tree.repeats import TreeData
from ...methods.tree.tree import grow
from ...methods.tree.validation import Arrays, arrays_of, held_out_tree, occurring


def trees_shard(
    of_species: TreeData, data_hash: str, present: np.ndarray, replicate: int, seed: int
) -> Shard:
    """`present` says which plot holds which community."""
    k = present.shape[1]
    arguments = {"packed": np.packbits(present, axis=1), "k": k, "number": replicate, "seed": seed}
    label, about = f"cube-K{k}-r{replicate}", f"K = {k}, replicate {replicate}"
    return Shard.of(label, _trees, data_hash, arguments, trees_cost(of_species, k), about)


def trees_cost(of_species: TreeData, k: int) -> Cost:
    rows = of_species.unaveraged.assemblages.plots
    return Cost(k * (0.002 + 1e-6 * rows), rows * (800 + 60 * k), 4000)


def of_communities(of_species: TreeData, present: np.ndarray) -> TreeData:
    unaveraged = replace(of_species.unaveraged, assemblages=Assemblages(sparse.csr_array(present)))
    return TreeData(
        unaveraged, of_species.location, averaged=False, start=np.zeros(present.shape[1], int)
    )


def _trees(of_species: TreeData, packed: np.ndarray, k: int, number: int, seed: int) -> Arrays:
    """Two trees: one of all the plots, and one that predicts what a subsample leaves out."""
    data = of_communities(of_species, np.unpackbits(packed, axis=1, count=k).astype(bool))
    seen = occurring(data.unaveraged.assemblages.presence)
    tree = grow(data.model.of_species(seen), data.start[seen], k, k)
    subsample = held_out_tree(data.model, data.start, of_species.held_out(number, seed), k)
    return {
        **arrays_of(tree, k, seen),
        "paper_sigma": np.array(tree.chosen),
        "heldout_efficiency": subsample["heldout_efficiency"],
    }
