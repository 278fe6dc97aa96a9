"""How much of the variation in shares is predicted on plots that were held out."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.spatial import KDTree

from .means import as_shares
from .mixed import TINY, Solution

NEIGHBOURS = 12  # of inverse-distance weighting, as GIS programs have it

type Predictor = Callable[[np.ndarray], np.ndarray]  # from a mask of held-out plots, their shares


def score(shares: np.ndarray, fold: np.ndarray, predict: Predictor) -> float:
    """1 is perfect, and 0 is as good as the mean of the other plots."""
    errors = of_mean = 0.0
    for held in (fold == each for each in np.unique(fold)):
        errors += ((shares[held] - as_shares(predict(held))) ** 2).sum()
        of_mean += ((shares[held] - shares[~held].mean(axis=0)) ** 2).sum()
    return 1 - errors / of_mean if of_mean > TINY * len(shares) else np.nan


def explained(
    design: np.ndarray, shares: np.ndarray, fold: np.ndarray, subsets: Iterable[np.ndarray]
) -> list[float]:
    """By least squares on each subset of the columns."""

    def by_least_squares(columns: np.ndarray) -> float:
        own = design[:, columns]
        squares, products = own.T @ own, own.T @ shares

        def predict(held: np.ndarray) -> np.ndarray:
            out = own[held]
            rest = squares - out.T @ out, products - out.T @ shares[held]
            return out @ np.linalg.lstsq(*rest, rcond=1e-10)[0]

        return score(shares, fold, predict)

    return list(map(by_least_squares, subsets))


def by_model(solution: Solution) -> Predictor:
    """With the variances of all the plots, and nothing else of the held-out ones."""

    def predict(held: np.ndarray) -> np.ndarray:
        refitted = Solution(solution.model.without(held), solution.parameters)
        return solution.model.columns[held] @ refitted.by_column(refitted.found)

    return predict


def by_inverse_distance(points: np.ndarray, shares: np.ndarray) -> Predictor:
    def predict(held: np.ndarray) -> np.ndarray:
        ranks = np.arange(min(NEIGHBOURS, (~held).sum())) + 1
        distance, nearest = KDTree(points[~held]).query(points[held], ranks)
        weights = distance**-2.0
        return np.einsum("pn,pnk->pk", weights / weights.sum(1)[:, None], shares[~held][nearest])

    return predict
