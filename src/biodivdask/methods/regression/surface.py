"""The shares that a mixed model expects where nobody has sampled."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

from .fields import Smooth
from .means import as_shares, with_ends
from .mixed import TINY, Solution

CELLS_AT_ONCE = 4000
NORMAL = 1.96
REACH, LEAST_REACH = 2, 1 / 50  # of the wider gaps between plots; of the survey's width
STEADYING = 0.2  # of the mean variance, which even a community that is expected nowhere keeps


def is_near(points: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Whether each lies about as close to a plot as the plots do to each other."""
    sites = np.unique(points, axis=0)
    neighbours = KDTree(sites)
    gap = np.quantile(neighbours.query(sites, [2])[0], 0.9)
    reach = max(REACH * gap, LEAST_REACH * np.linalg.norm(np.ptp(sites, axis=0)))
    return neighbours.query(new)[0] <= reach


def is_within(design: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Whether each row is no more unusual, as a whole, than the most unusual plot."""
    inverse = np.linalg.inv(design.T @ design)
    own, others = (((rows @ inverse) * rows).sum(axis=1) for rows in (design, new))
    return others <= own.max() * (1 + 1e-6)


def expected_shares(
    solution: Solution, design: np.ndarray, points: np.ndarray, other_errors: Iterable[np.ndarray]
) -> np.ndarray:
    """The means and the two ends of their intervals, each by new place and community."""
    model, ends = solution.model, []
    noise = solution.squares / (len(model.shares) - solution.terms)
    moved = np.array([solution.found_for(errors) for errors in other_errors])
    usual = _spread(model.columns @ solution.by_column(solution.found)).mean(axis=0)
    for first in range(0, max(len(design), 1), CELLS_AT_ONCE):
        cells = slice(first, first + CELLS_AT_ONCE)
        rows, unexplained = _rows(solution, design[cells], points[cells])
        means = rows @ solution.found
        variance = (((rows @ solution.inverse) * rows).sum(axis=1) + unexplained)[:, None] * noise
        variance *= STEADYING + (1 - STEADYING) * _spread(means) / np.maximum(usual, TINY)
        variance += (rows @ moved).var(axis=0, ddof=1)
        ends.append(with_ends(means, NORMAL * np.sqrt(variance)))
    return np.concatenate(ends, axis=1)


def _spread(means: np.ndarray) -> np.ndarray:
    """Shares vary most where they are about a half."""
    shares = as_shares(means)
    return shares * (1 - shares)


def _rows(
    solution: Solution, design: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Like those of the model, for no block or time in particular; and the variance they lack."""
    rows, unexplained = np.zeros((len(design), len(solution.found))), np.zeros(len(design))
    rows[:, : solution.terms] = design
    if points.shape[1]:
        field = solution.model.unseen.others[-1]
        assert isinstance(field, Smooth)
        rows[:, solution.model.spans[-1]], unexplained = field.at(points, solution.of_others[-1])
    return rows, unexplained
