"""Plots by their labels, as a matrix."""

import numpy as np
from scipy import sparse


def indicators(labels: np.ndarray, count: int | None = None) -> sparse.csr_array:
    """A column for each label from 0. A plot with a negative one is in none."""
    labelled = labels >= 0
    starts = np.append(0, labelled.cumsum())
    shape = len(labels), labels.max(initial=0) + 1 if count is None else count
    return sparse.csr_array((np.ones(starts[-1]), labels[labelled], starts), shape)
