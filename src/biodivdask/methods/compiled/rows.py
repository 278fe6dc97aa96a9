"""Arrays of aligned rows, which the kernels load as vectors of lanes."""

import math
from functools import cache

import numpy as np

from .kernels import inlined
from .lanes import DOUBLES, NARROWEST

CACHE_LINE = 64


def padded(matrix: np.ndarray) -> np.ndarray:
    """Copy a matrix into aligned rows for `load`, padded with zeros."""
    rows, columns = matrix.shape
    vectors = zero_rows(columns, only=rows)["only"]
    vectors["lanes"][:, :columns] = matrix
    return vectors


def zero_rows(columns: int, **lengths: int) -> dict[str, np.ndarray]:
    """Several such arrays from one buffer, since a small table spends its time making them."""
    row, rows = _row_type(columns), sum(lengths.values())
    buffer = np.zeros(rows * row.itemsize + CACHE_LINE, np.uint8)
    rest = np.ndarray(rows, row, buffer, offset=-buffer.ctypes.data % CACHE_LINE)
    arrays = {}
    for name, length in lengths.items():
        arrays[name], rest = rest[:length], rest[length:]
    return arrays


@cache
def _row_type(columns: int) -> np.dtype:
    """numba compiles a kernel for each dtype, so there are few widths: 8, 16, 24, 32, 48, 64..."""
    next_power_of_two = 2 ** math.ceil(math.log2(columns))
    step = max(NARROWEST, next_power_of_two // 4)
    return np.dtype([("lanes", np.float32, (step * math.ceil(columns / step),))])


@inlined
def double_rows(rows: int) -> np.ndarray:
    """Aligned float64 zeros for `load`, made inside a kernel."""
    buffer = np.zeros((rows + 1) * DOUBLES)
    start = -np.int64(buffer.ctypes.data) % CACHE_LINE // 8
    return buffer[start : start + rows * DOUBLES].reshape(rows, DOUBLES)
