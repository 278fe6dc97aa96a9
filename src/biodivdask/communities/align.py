"""Giving the same community the same label in every fit."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def match(reference: np.ndarray, phi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each reference community, its partner in phi and their Bray-Curtis similarity."""
    similarity = 1 - cdist(reference, phi, "cityblock") / 2
    rows, partners = linear_sum_assignment(similarity, maximize=True)
    return partners, similarity[rows, partners]


def order_after(smaller: np.ndarray, phi: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Order a fit's communities: those of a smaller K keep their places, the rest go by size."""
    inherited, _ = match(smaller, phi)
    by_size = np.argsort(-share, kind="stable")
    return np.concatenate([inherited, by_size[~np.isin(by_size, inherited)]])


def stability(replicates: Sequence[np.ndarray]) -> float:
    """The mean similarity of matched communities, over all pairs of replicates."""
    pairs = [match(one, other)[1].mean() for one, other in combinations(replicates, 2)]
    return float(np.mean(pairs)) if pairs else np.nan
