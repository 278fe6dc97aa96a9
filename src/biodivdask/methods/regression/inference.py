"""Intervals and tests for the coefficients of a mixed model.

An estimate's error is a weighted sum of independent causes: each plot's noise, each group's and
block's effect, and each normal of a field. Its variance is estimated twice from their residuals:

- pooled over the causes of each kind, which holds up where a category has few plots;
- cause by cause (a sandwich), which holds up where some plots are noisier than others.

The wider interval and the larger p-value are reported.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ..labels import indicators
from .mixed import TINY, Solution

LEVEL = 0.975


class Causes(NamedTuple):
    """All those of one kind."""

    weights: np.ndarray  # by cause and coefficient
    residuals: np.ndarray  # by cause and community
    free: float  # the sum of the residuals' variances, in units of a cause's
    freedom: float  # the degrees of that estimate

    def pooled(self) -> np.ndarray:
        """By community, and coefficient twice."""
        variances = (self.residuals**2).sum(axis=0) / max(self.free, TINY)
        return variances[:, None, None] * (self.weights.T @ self.weights)


class Contrasts(NamedTuple):
    """By contrast and community."""

    value: np.ndarray
    margin: np.ndarray
    p_value: np.ndarray


class Inference:
    def __init__(
        self, solution: Solution, cluster: np.ndarray, other_errors: Iterable[np.ndarray] = ()
    ) -> None:
        """Plots of one `cluster` may be alike in any way. `other_errors` are draws, by plot."""
        self.coefficients = solution.found[: solution.terms]
        fields = [_normals(solution, span) for span in solution.model.spans]
        plots, groups = _plots_and_groups(solution, fields)
        kinds = [plots, groups, *fields]
        self._pooled = np.array([kind.pooled() for kind in kinds])
        self._freedom = np.array([max(kind.freedom, 1) for kind in kinds])
        self._sandwich = _by_cluster(solution, plots, groups, cluster)
        for span, field in zip(solution.model.spans, fields, strict=True):
            free = (1 - solution.inverse.diagonal()[span]).clip(TINY)
            scaled = field.residuals.T[..., None] * field.weights / np.sqrt(free)[:, None]
            self._sandwich += scaled.mT @ scaled
        self._clusters = cluster.max() + 1
        moved = np.array([errors.T @ plots.weights for errors in other_errors])
        self._other = np.zeros_like(self._sandwich)
        if len(moved):
            moved -= moved.mean(axis=0)
            self._other = np.einsum("dki,dkj->kij", moved, moved) / (len(moved) - 1)

    def contrasts(self, rows: np.ndarray) -> Contrasts:
        """Of `rows @ coefficients`."""
        value, margins, p_values = rows @ self.coefficients, [], []
        for covariance, freedom in self._estimates(rows):
            error = np.sqrt(np.maximum(_variances(rows, covariance + self._other), TINY))
            margins.append(special.stdtrit(freedom, LEVEL) * error)
            p_values.append(2 * special.stdtr(freedom, -np.abs(value) / error))
        return Contrasts(value, np.max(margins, axis=0), np.max(p_values, axis=0))

    def p_value(self, columns: np.ndarray) -> float:
        """That these coefficients are 0 in every community: F tests, joined by Simes's rule.

        The other errors are left out: were the coefficients 0, they would be so under any draw.
        """
        rows, values = np.eye(len(self.coefficients))[columns], self.coefficients[columns].T
        p_values = []
        for covariance, freedom in self._estimates(rows):
            inverse = np.linalg.inv(rows @ covariance @ rows.T + TINY * np.eye(len(rows)))
            ratio = np.einsum("ki,kij,kj->k", values, inverse, values) / len(rows)
            p_values.append(special.fdtrc(len(rows), freedom.min(axis=0), ratio))
        ordered = np.sort(np.max(p_values, axis=0))
        return float((ordered * len(ordered) / np.arange(1, len(ordered) + 1)).min())

    def _estimates(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Covariances, with Satterthwaite's degrees of freedom by row and community."""
        parts = np.array([_variances(rows, kind) for kind in self._pooled]) + TINY**2
        freedom = parts.sum(axis=0) ** 2 / (parts**2 / self._freedom[:, None, None]).sum(axis=0)
        return [
            (self._pooled.sum(axis=0), freedom),
            (self._sandwich, np.minimum(freedom, max(self._clusters - 1, 1))),
        ]


def _variances(rows: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return ((rows @ covariance) * rows).sum(axis=2).T


def _normals(solution: Solution, span: slice) -> Causes:
    among = np.eye(span.stop - span.start) - solution.inverse[span, span]
    weights = solution.inverse[span, : solution.terms]
    return Causes(weights, solution.found[span], among.trace(), _freedom(among))


def _freedom(among: np.ndarray) -> float:
    return float((among**2).sum())


def _plots_and_groups(solution: Solution, fields: list[Causes]) -> tuple[Causes, Causes]:
    model, variance = solution.model, solution.group_variance
    inverse = solution.by_column(solution.by_column(solution.inverse).T)
    weights = solution.without_groups(model.columns @ inverse[:, : solution.terms])
    fitted = model.columns @ solution.by_column(solution.found)
    residuals = solution.without_groups(model.shares - fitted)
    # The groups' residuals have the covariance diag(own) - sums @ inverse @ sums.T.
    own = variance * model.sizes / (1 + variance * model.sizes)
    sums = sparse.diags_array(np.sqrt(variance) * (1 - own)) @ model.groups.T @ model.columns
    shared = (sums.T @ sums) @ inverse
    crossed = ((sums.T @ sparse.diags_array(own) @ sums) @ inverse).trace()
    groups = Causes(
        weights=np.sqrt(variance) * (model.groups.T @ weights),
        residuals=np.sqrt(variance) * (model.groups.T @ residuals),
        free=own.sum() - shared.trace(),
        freedom=(own**2).sum() - 2 * crossed + (shared * shared.T).sum(),
    )
    free = len(weights) - solution.terms - sum(kind.free for kind in (groups, *fields))
    return Causes(weights, residuals, free, free), groups


def _by_cluster(
    solution: Solution, plots: Causes, groups: Causes, cluster: np.ndarray
) -> np.ndarray:
    """A group that lies within one cluster is part of it, and any other stands alone."""
    group, count = solution.model.unseen.group, cluster.max() + 1
    home = np.zeros(len(groups.weights), int)
    home[group] = cluster
    if (home[group] != cluster).any():
        home = count + np.arange(len(home))
    clusters = indicators(np.append(cluster, home)).T.tocsr()
    weights = np.vstack([plots.weights, groups.weights])
    sums = (
        clusters @ (weights * residuals[:, None])
        for residuals in np.vstack([plots.residuals, groups.residuals]).T
    )
    inflation = len(cluster) / max(plots.free + groups.free, 1) * count / max(count - 1, 1)
    return inflation * np.array([each.T @ each for each in sums])
