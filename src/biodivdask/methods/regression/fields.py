"""What plots share unseen: the effect of their block, or a field that is smooth in space or time.

Each is `columns @ root(parameters) @ normals`, in units of a plot's own noise. The first parameter
is the log of its variance.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..labels import indicators

VARIANCE = (-12.0, 12.0)
NEAREST = 8  # knots that a plot lies between
JITTER = 1e-8


class Blocks:
    start, bounds = (-1.0,), (VARIANCE,)

    def __init__(self, labels: np.ndarray) -> None:
        self.columns = indicators(labels)

    def root(self, parameters: np.ndarray) -> np.ndarray:
        return np.exp(parameters[0] / 2) * np.eye(self.columns.shape[1])


class Smooth:
    """A Gaussian process on knots, which run from far apart to close together.

    Its other parameters are the log of its range and its smoothness: from 0 to 1, Matérn's 1/2 to
    3/2. Points that are NaN have no part in it.
    """

    def __init__(self, points: np.ndarray, most_knots: int) -> None:
        known = np.isfinite(points).all(axis=1)
        self.knots = _farthest_first(np.unique(points[known], axis=0), most_knots)
        self._distances = cdist(self.knots, self.knots)
        self.width = self._distances.max()
        distance, nearest = KDTree(self.knots).query(points[known], min(NEAREST, len(self.knots)))
        at = np.repeat(np.flatnonzero(known), nearest.shape[1]), nearest.ravel()
        weights = self._between(distance, nearest).ravel()
        self.columns = sparse.csr_array((weights, at), (len(points), len(self.knots)))
        self.columns.eliminate_zeros()
        spacing = np.median(np.sort(self._distances, axis=1)[:, 1])
        self.start = 0.0, np.log(max(self.width / 5, spacing)), 0.5
        self.bounds = VARIANCE, (np.log(spacing / 2), np.log(2 * self.width)), (0.0, 1.0)

    def _between(self, distance: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        """Weights that follow a slope. Steps between knots would pass for the plots' own noise."""
        weights = np.zeros(distance.shape)
        weights[:, 0] = 1
        off = distance[:, 0] > 0
        distance, nearest = distance[off], nearest[off]
        scale = 10 * distance[:, -1:]
        among = self._distances[nearest[:, :, None], nearest[:, None]] / scale[..., None]
        among = matern(among, 1) + JITTER * np.eye(nearest.shape[1])
        weights[off] = np.linalg.solve(among, matern(distance / scale, 1)[..., None])[..., 0]
        return weights / weights.sum(axis=1, keepdims=True)

    def root(self, parameters: np.ndarray) -> np.ndarray:
        among = self._covariance(self._distances, parameters)
        among[np.diag_indices_from(among)] *= 1 + JITTER
        return linalg.cholesky(among, lower=True, check_finite=False)

    def at(self, points: np.ndarray, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights of the normals at new points, and the variance that they leave."""
        to_knots = self._covariance(cdist(self.knots, points), parameters)
        weights = linalg.solve_triangular(self.root(parameters), to_knots, lower=True).T
        return weights, (np.exp(parameters[0]) - (weights**2).sum(axis=1)).clip(0)

    @staticmethod
    def _covariance(distances: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        log_variance, log_range, smoothness = parameters
        return np.exp(log_variance) * matern(distances / np.exp(log_range), smoothness)


def matern(ranges: np.ndarray, smoothness: float) -> np.ndarray:
    return (1 + smoothness * ranges) * np.exp(-np.minimum(ranges, 60))  # clear of denormals


def _farthest_first(sites: np.ndarray, most: int) -> np.ndarray:
    chosen = [int(cdist([sites.mean(axis=0)], sites).argmin())]
    distance = np.full(len(sites), np.inf)
    while len(chosen) < min(most, len(sites)):
        distance = np.minimum(distance, cdist(sites[chosen[-1:]], sites)[0])
        chosen.append(int(distance.argmax()))
    return sites[chosen]
