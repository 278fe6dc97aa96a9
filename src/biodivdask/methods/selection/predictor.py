"""The best prediction of a function: a sum of terms, each shrunk by as much as the data says.

Species add their own effects, and motifs add what the groups do together. A term that explains
nothing shrinks away, so the sum is about as good as its best part, or better.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, gammaln, stdtrit

from ..labels import indicators
from ..tree.assemblages import means_by
from .data import motifs_of, richness_term
from .regression import Regression

ROUNDS, TOLERANCE = 4, 2e-3
PRIOR_WEIGHT = 0.5  # in parameters, of a guess that the terms together vary as much as the error
MOST_PROBES, PLOTS_PROBED = 16, 2000
PLOTS_FOR_QUANTILES, MOST_BINS = 200, 8
CLEAR_LEAD = 15  # in cost. Between models that are closer, an average beats either
ENDS = 0.025, 0.975


class Predicted(NamedTuple):
    """By function and plot."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    cost: np.ndarray  # by function, of the error to expect, as the search for groups counts it


def best_prediction(
    presence: sparse.csr_array,
    group: np.ndarray,
    covariates: list[sparse.csr_array],
    values: np.ndarray,
    cluster: np.ndarray,
    known: np.ndarray,
) -> Predicted:
    """As `predict`. The motifs count as far as they gain more than picking their groups cost."""
    richness = np.diff(presence.indptr)
    shares = sparse.diags_array(1 / np.maximum(richness, 1)) @ presence
    terms = [*covariates, richness_term(richness, known), presence * 1.0, shares]
    additive = predict(terms, values, cluster, known)
    if group.max() < 1:
        return additive
    motif = motifs_of(presence, group)
    _, cell = np.unique(
        np.repeat(motif, richness) * len(group) + shares.indices, return_inverse=True
    )
    terms += [indicators(motif), sparse.csr_array((shares.data, cell, shares.indptr))]
    sizes = np.bincount(group[group >= 0])
    picking = 2 * (gammaln(sizes.sum()) - gammaln(sizes).sum())
    grouped = predict(terms, values, cluster, known, picking)
    weight = expit((additive.cost - grouped.cost) / CLEAR_LEAD)
    return Predicted(
        *((b.T + weight * (a - b).T).T for a, b in zip(grouped, additive, strict=True))
    )


def predict(
    terms: list[sparse.csr_array],
    values: np.ndarray,
    cluster: np.ndarray,
    known: np.ndarray,
    picking: float = 0,
) -> Predicted:
    """Of the plots that are not `known`. The `values` and each `cluster` are of those that are.

    `picking` is the cost of having chosen the terms on these same plots.
    """
    terms = [indicators(np.zeros(len(known), int)), *terms]
    new = sparse.hstack([term[~known] for term in terms], format="csr")
    clusters = cluster.max() + 1
    # What a cluster's plots share is fitted, so that they count as fewer, but is error to others.
    shared = [indicators(cluster)] if clusters < len(cluster) else []
    regression = Regression([*(term[known] for term in terms), *shared], np.ones(len(cluster)))
    old = regression.columns[:, : new.shape[1]]
    by_function = []
    for own in values:
        coefficients, parameters = _shrunken(regression, own - own.mean())
        mean, modelled = (part @ coefficients[: new.shape[1]] + own.mean() for part in (new, old))
        fitted = min(parameters[: len(terms)].sum(), clusters - 1)
        # As if each cluster had been left out.
        [of_cluster] = means_by(cluster, (own - modelled)[None])
        left_out = of_cluster * clusters / (clusters - fitted)
        errors = own - modelled + (left_out - of_cluster)[cluster]
        if len(own) >= PLOTS_FOR_QUANTILES:
            low, high = mean + _quantiles_among_alike(errors, modelled, mean)
        else:  # with so few, the picking flatters the errors
            spread = np.sqrt(np.mean(errors**2) * np.exp(min(picking / clusters, 10)))
            low, high = mean + spread * stdtrit(len(own) - fitted, ENDS)[:, None]
        floor = 0 if own.min() >= 0 else -np.inf
        # What picking gains on these plots, it loses again on others.
        cost = clusters * np.log(np.square(left_out).sum() + 1e-300) + 2 * picking
        by_function.append((*np.maximum([mean, low, high], floor), cost))
    return Predicted(*map(np.array, zip(*by_function, strict=True)))


def _shrunken(regression: Regression, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, and the effective parameters of each term. The first term is not shrunk.

    The penalties climb the marginal likelihood by MacKay's updates. Those need the parameters,
    which are how much of a function of random signs each term would follow.
    """
    plots, firsts = len(values), np.cumsum([0, *regression.widths[:-1]])
    probes = np.clip(PLOTS_PROBED // plots, 1, MOST_PROBES)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (probes, plots))
    targets = np.vstack([values / (values.std() or 1), signs])
    signs_by_column = (regression.columns.T @ signs.T).T
    sums = regression.columns.sum(axis=0)
    spread = np.add.reduceat(regression.column_squares - sums**2 / plots, firsts) / plots + 1e-9
    penalties, found = spread * len(spread), np.zeros((len(targets), len(sums)))
    error = 1.0
    for _ in range(ROUNDS):
        penalties[0] = 1e-9
        # The penalties share out what several terms could explain, and are small if the error is.
        found = regression.coefficients(targets, penalties, found, TOLERANCE * error)
        followed = np.add.reduceat((signs_by_column * found[1:]).mean(axis=0), firsts)
        parameters = followed.clip(0)
        rss = np.square(targets[0] - regression.fitted(found[0])).sum()
        error = max(rss / max(plots - parameters.sum(), 1), 1e-6)
        guessed = error / spread / len(spread)
        squares = np.add.reduceat(found[0] ** 2, firsts) + PRIOR_WEIGHT * guessed
        penalties = error * (parameters + PRIOR_WEIGHT) / squares
    return found[0] * values.std(), parameters


def _quantiles_among_alike(errors: np.ndarray, modelled: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The errors of plots of a like function, since high values often scatter more, and upwards."""
    bins = min(len(errors) // PLOTS_FOR_QUANTILES, MOST_BINS)
    alike = np.array_split(np.argsort(modelled, kind="stable"), bins)
    middles = [np.median(modelled[plots]) for plots in alike]
    ends = np.transpose([np.quantile(errors[plots], ENDS, method="weibull") for plots in alike])
    return np.array([np.interp(at, middles, end) for end in ends])
