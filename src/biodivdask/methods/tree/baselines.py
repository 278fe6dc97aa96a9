"""Simpler models that a tree should beat. Each predicts the plots that are not `known`."""

import numpy as np

from .model import MotifModel

PENALTIES = np.logspace(-3, 7, 81)


def richness_terms(richness: np.ndarray) -> np.ndarray:
    return np.column_stack([richness, np.log(np.maximum(richness, 1))])


def by_richness(model: MotifModel, known: np.ndarray) -> np.ndarray:
    """Least squares on the number of species and its logarithm."""
    terms = richness_terms(model.assemblages.richness)
    terms -= terms[known].mean(axis=0)
    mean = model.observed[:, known].mean(axis=1, keepdims=True)
    # The offset keeps one constant column from being fitted to its own rounding.
    gram = terms[known].T @ terms[known] + 1e-9 * np.eye(2)
    slopes = np.linalg.solve(gram, terms[known].T @ (model.observed[:, known] - mean).T)
    return mean + (terms[~known] @ slopes).T


def by_ridge(model: MotifModel, known: np.ndarray) -> np.ndarray:
    """Ridge regression on presence, with the penalty of the highest marginal likelihood."""
    presence = model.assemblages.presence.astype(float)
    fitted, n = presence[known], known.sum()
    frequency = fitted.mean(axis=0)
    if n < len(frequency):  # the species' own matrix would take minutes for thousands
        axes, roots, _ = np.linalg.svd((fitted.toarray() - frequency).T, full_matrices=False)
        eigenvalues = roots**2
    else:
        gram = (fitted.T @ fitted).toarray() - n * np.outer(frequency, frequency)
        eigenvalues, axes = np.linalg.eigh(gram)
    shrunk = eigenvalues.clip(0) + PENALTIES[:, None]
    predicted = []
    for values in model.observed[:, known]:
        centred = values - values.mean()
        along = axes.T @ (fitted.T @ centred)
        unexplained = (centred @ centred - (along**2 / shrunk).sum(axis=1)).clip(1e-300)
        deviance = (n - 1) * np.log(unexplained) + np.log(shrunk / PENALTIES[:, None]).sum(axis=1)
        effects = axes @ (along / shrunk[deviance.argmin()])
        predicted.append(values.mean() + presence[~known] @ effects - frequency @ effects)
    return np.array(predicted)
