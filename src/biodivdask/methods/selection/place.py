"""Place, as nested regions down to neighbourhoods.

No smooth surface could follow a border, or patches of every size. So a plot is compared with its
nearest neighbours alone, about their own trend.
"""

import numpy as np
from scipy import sparse

from ..labels import indicators
from ..tree.assemblages import means_by


def planes(region: np.ndarray, points: np.ndarray) -> list[sparse.csr_array]:
    """A level for each region, and its slopes east and north."""
    levels = indicators(region)
    offsets = points.T - means_by(levels.indices, points.T)[:, levels.indices]
    offsets = offsets.round(9)  # so that plots at one point have no slope
    spread = np.sqrt(means_by(levels.indices, offsets**2))[:, levels.indices]
    slopes = np.divide(offsets, spread, out=np.zeros_like(offsets), where=spread > 0)
    return [levels, *(sparse.diags_array(axis) @ levels for axis in slopes)]
