"""The change points of LDATS (Christensen, Harris and Ernest 2018), found exactly.

Each segment has a multinomial regression of its own. The score adds over segments, so dynamic
programming gives the best dates and their whole posterior, which LDATS samples by tempering.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp, xlogy

from .series import Found

RIDGE, CONVERGED, LONGEST_STEP, MOST_STEPS = 1e-9, 1e-4, 2, 100


def segment_scores(sums: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The greatest log-likelihood of the surveys from each first to before each end.

    `sums` has each survey's shares, added over its plots. The first of the `terms` is 1.
    """
    count, k = sums.shape
    scores = np.full((count + 1, count + 1), -np.inf)
    coefficients = np.zeros((count, k - 1, terms.shape[1]))  # by last survey; each starts the next
    for first in reversed(range(count)):
        scores[first, first + 1 :] = _climb(sums[first:], terms[first:], coefficients[first:])
    return scores


def _climb(sums: np.ndarray, terms: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Newton's method for every segment from the first survey, in place."""
    totals = sums.cumsum(axis=0)
    scores = xlogy(totals, totals / totals.sum(axis=1, keepdims=True)).sum(axis=1)
    if terms.shape[1] == 1 or sums.shape[1] == 1:
        return scores
    targets = (sums[:, 1:, None] * terms[:, None]).cumsum(axis=0)
    left, plots = np.arange(len(sums)), sums.sum(axis=1)
    for number in range(MOST_STEPS):
        used = slice(left[-1] + 1)
        weights = plots[used] * (np.arange(left[-1] + 1) <= left[:, None])
        own, step, gain = _newton(coefficients[left], targets[left], terms[used], weights)
        size = np.abs(step).max(axis=(1, 2), keepdims=True)
        coefficients[left] += step * LONGEST_STEP / np.maximum(size, LONGEST_STEP)
        if number == 0:  # a short segment's wild fit is a poor start
            coefficients[own < scores - 1] = 0
        done = gain < CONVERGED
        scores[left] = np.maximum(scores[left], own + gain * done)
        if not len(left := left[~done]):
            break
    return scores


def _newton(
    coefficients: np.ndarray, targets: np.ndarray, terms: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By segment: its log-likelihood, the step, and what that should gain."""
    segments, k, width = coefficients.shape
    odds = np.exp((coefficients @ terms.T * (weights > 0)[:, None]).clip(-200, 200))
    total = 1 + odds.sum(axis=1)
    score = (coefficients * targets).sum(axis=(1, 2)) - (weights * np.log(total)).sum(axis=1)
    shares = odds / total[:, None]
    expected = shares * weights[:, None]
    slope = (targets - expected @ terms).reshape(segments, -1, 1)
    squares = (terms[:, :, None] * terms[:, None]).reshape(len(terms), -1)
    curvature = np.empty((segments, k, width, k, width))
    for community in range(k):
        covariance = -expected * shares[:, [community]]
        covariance[:, community] += expected[:, community]
        curvature[:, community] = (covariance @ squares).reshape(-1, k, width, width).swapaxes(1, 2)
    curvature = curvature.reshape(segments, k * width, -1) + RIDGE * np.eye(k * width)
    step = np.linalg.solve(curvature, slope)
    return score, step.reshape(coefficients.shape), (step * slope).sum(axis=(1, 2)) / 2


def _joined(scores: np.ndarray, most: int, combine: Callable[..., np.ndarray]) -> np.ndarray:
    """By number of shifts and end: over all the ways to cut the surveys before that end."""
    table = [scores[0]]
    for _ in range(most):
        table.append(combine(table[-1][:, None] + scores, axis=0))
    return np.array(table)


def find_segments(
    sums: np.ndarray, terms: np.ndarray, most: int, shortest: int
) -> tuple[Found, np.ndarray]:
    """With the best log-likelihood for each number of shifts.

    The support is minus half of LDATS's criterion: the posterior's mean log-likelihood, less the
    number of parameters.
    """
    scores, numbers = segment_scores(sums, terms), np.arange(most + 1)
    scores[np.tril_indices_from(scores, shortest - 1)] = -np.inf
    warmer, colder = (_joined(scores * (1 + e), most, logsumexp)[:, -1] for e in (-1e-4, 1e-4))
    parameters = numbers + (numbers + 1) * (sums.shape[1] - 1) * terms.shape[1]
    support = (colder - warmer) / 2e-4 - parameters
    selected, best = int(support.argmax()), _joined(scores, most, np.max)
    ends = [len(sums)]
    for number in reversed(range(selected)):
        ends.insert(0, int((best[number] + scores[:, ends[0]]).argmax()))
    before = _joined(scores, selected, logsumexp)
    after = _joined(scores[::-1, ::-1].T, selected, logsumexp)[:, ::-1]
    chances = np.exp(before[:selected] + after[:selected][::-1] - before[selected, -1])[:, 1:-1]
    return Found(support, np.array(ends[:-1], int) - 1, chances), best[:, -1]
