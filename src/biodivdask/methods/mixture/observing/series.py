"""A number of clumps t >= 1, whose chance goes as x^t times a constant for each t."""

from typing import NamedTuple

import numpy as np

from ...compiled.kernels import borrowing

LONGEST = 2048
NEGLIGIBLE = 1e-6


class Series(NamedTuple):
    log_constants: np.ndarray  # by t
    ratios: np.ndarray  # of the constant at t + 1 to that at t
    sums: np.ndarray  # scratch

    @classmethod
    def of(cls, log_constants: np.ndarray) -> Series:
        """From the constants for t = 1 to LONGEST."""
        by_t = np.append(0, log_constants)
        return cls(by_t, np.append(np.exp(np.diff(by_t)), 0), np.empty(LONGEST + 1))


@borrowing
def _add_up(series: Series, x: float, mode: float) -> tuple[int, float]:
    """The first t that matters, and the sum of the terms as multiples of that one."""
    mode = min(mode, LONGEST)
    first = 1 if mode < 30 else int(mode - 5 * np.sqrt(mode))
    term, whole, t = 1.0, 0.0, np.uint64(first)
    while term > NEGLIGIBLE * whole and whole < 1e200:
        whole += term
        series.sums[t] = whole
        term *= x * series.ratios[t]
        t += np.uint64(1)
    return first, whole


@borrowing
def draw_term(series: Series, x: float, mode: float, uniform: float) -> int:
    if uniform < 1 - x * series.ratios[1]:  # the ratios fall, so the first term is at least that
        return 1
    t, whole = _add_up(series, x, mode)
    while series.sums[np.uint64(t)] < uniform * whole:
        t += 1
    return t


@borrowing
def log_sum(series: Series, x: float, mode: float) -> float:
    first, whole = _add_up(series, x, mode)
    return first * np.log(x) + series.log_constants[first] + np.log(whole)
