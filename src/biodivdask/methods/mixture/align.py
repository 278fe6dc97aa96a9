"""Giving the same community the same label in every fit."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

SAME = 0.5  # the least similarity at which a community of another run is the same one
FOUND = 0.8  # the least at which a replicate has found the best replicate's community


def similarities(reference: np.ndarray, phi: np.ndarray) -> np.ndarray:
    """Bray-Curtis. A reference may add up to less than 1, if it has species that phi lacks."""
    lacking = 1 - reference.sum(axis=1, keepdims=True, dtype=float)
    return np.maximum(1 - (cdist(reference, phi, "cityblock") + lacking) / 2, 0)


def partners_of(
    reference: np.ndarray, phi: np.ndarray, least: float = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows of the reference, their partners in phi, and their similarity."""
    similarity = similarities(reference, phi)
    rows, partners = linear_sum_assignment(similarity * (similarity >= least), maximize=True)
    close = similarity[rows, partners] >= least
    return rows[close], partners[close], similarity[rows, partners][close]


def match(reference: np.ndarray, phi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each reference community, its partner in phi and their similarity."""
    return partners_of(reference, phi)[1:]


def order_after(
    reference: np.ndarray, phi: np.ndarray, share: np.ndarray, least: float = 0
) -> np.ndarray:
    """Order a fit's communities: in their partners' places where it has those, the rest by size."""
    rows, partners, _ = partners_of(reference, phi, least)
    order, by_size = np.full(len(phi), -1), np.argsort(-share, kind="stable")
    order[rows[rows < len(phi)]] = partners[rows < len(phi)]
    order[order < 0] = by_size[~np.isin(by_size, order)]
    return order


def stability(replicates: Sequence[np.ndarray]) -> float:
    """The mean similarity of matched communities, over all pairs of replicates."""
    pairs = [match(one, other)[1].mean() for one, other in combinations(replicates, 2)]
    return float(np.mean(pairs)) if pairs else np.nan
