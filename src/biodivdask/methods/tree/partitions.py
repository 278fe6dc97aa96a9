"""How alike partitions of the species are."""

import numpy as np


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    in_first, in_second, in_both = _pairs_together(first, second)
    by_chance = in_first * in_second / max(len(first) * (len(first) - 1) // 2, 1)
    most = (in_first + in_second) / 2
    return 1.0 if most == by_chance else (in_both - by_chance) / (most - by_chance)


def jaccard(first: np.ndarray, second: np.ndarray) -> float:
    """Of the pairs that share a group in either partition, the share that do in both."""
    in_first, in_second, in_both = _pairs_together(first, second)
    return in_both / (in_first + in_second - in_both) if in_first or in_second else 1.0


def _pairs_together(first: np.ndarray, second: np.ndarray) -> list[int]:
    labellings = first, second, first.astype(np.int64) * (second.max() + 1) + second
    sizes = (np.unique(labels, return_counts=True)[1] for labels in labellings)
    return [int((size * (size - 1) // 2).sum()) for size in sizes]


def support(partitions: np.ndarray) -> np.ndarray:
    """How often each pair shares a group, in the partitions that place both. 0 is no group."""
    species = partitions.shape[1]
    together, placed = np.zeros((2, species, species), np.float32)
    for group in partitions:
        both = np.outer(group > 0, group > 0)
        placed += both
        together += both & (group[:, None] == group)
    return np.divide(together, placed, out=np.full_like(placed, np.nan), where=placed > 0)
