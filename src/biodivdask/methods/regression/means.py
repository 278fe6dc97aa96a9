"""Mean shares of groups of plots, with their intervals."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from ..labels import indicators
from .inference import LEVEL

BORROWED = 2  # places' worth of the spread within all groups, which a small group leans on


def as_shares(values: np.ndarray) -> np.ndarray:
    """The nearest rows that add up to 1 and have nothing negative."""
    descending = -np.sort(-values, axis=1)
    excess = (descending.cumsum(axis=1) - 1) / np.arange(1, values.shape[1] + 1)
    return (values - excess.max(axis=1, keepdims=True)).clip(0)


def with_ends(values: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, ...]:
    """As shares, with the low and high ends of their intervals."""
    shares = as_shares(values)
    low, high = np.minimum(values - margins, shares), np.maximum(values + margins, shares)
    return shares, low.clip(0, 1), high.clip(0, 1)


def group_means(
    shares: np.ndarray, group: np.ndarray, place: np.ndarray, other_errors: Iterable[np.ndarray]
) -> tuple[np.ndarray, ...]:
    """By group, with their ends. The visits to a place are one piece of evidence."""
    by_group = indicators(group).T.tocsr()
    plots = by_group.sum(axis=1)[:, None]
    means = by_group @ shares / plots
    pairs, unit = np.unique(np.column_stack([group, place]), axis=0, return_inverse=True)
    units = indicators(pairs[:, 0]).T
    count = units.sum(axis=1)[:, None]
    sums = indicators(unit).T @ (shares - means[group])
    squares = units @ sums**2 * (count / plots) ** 2
    has_spread = len(pairs) > len(means)
    within = squares.sum(axis=0) / (len(pairs) - len(means)) if has_spread else shares.var(axis=0)
    freedom = count - 1 + BORROWED
    variance = (squares + BORROWED * within) / freedom / count
    variance += np.var([by_group @ errors / plots for errors in other_errors], axis=0, ddof=1)
    return with_ends(means, special.stdtrit(freedom, LEVEL) * np.sqrt(variance))
