"""Place, as nested regions down to neighbourhoods.

No smooth surface could follow a border, or patches of every size. So a plot is compared with its
nearest neighbours alone, about their own trend.
"""

import numpy as np
from scipy import sparse

from ..labels import indicators
from ..tree.assemblages import means_by

FLAT = 1e-6  # of a slope's own spread; less is left by rounding, where plots lie in a line


def planes(region: np.ndarray, points: np.ndarray) -> list[sparse.csr_array]:
    """A level for each region, and two slopes. They are uncorrelated, so few steps fit them."""
    levels = indicators(region)

    def mean(values: np.ndarray) -> np.ndarray:
        return means_by(levels.indices, values[None])[0, levels.indices]

    def scaled(offsets: np.ndarray, least: float = 0) -> np.ndarray:
        spread = np.sqrt(mean(offsets**2))
        return np.divide(offsets, spread, out=np.zeros_like(offsets), where=spread > least)

    # Rounded, so that plots at one point have no slope.
    east, north = (scaled((axis - mean(axis)).round(9)) for axis in points.T)
    across = scaled(north - east * mean(east * north), FLAT)
    return [levels, *(sparse.diags_array(slope) @ levels for slope in (east, across))]
