"""Gamma variates in vectors."""

from typing import Any

import numpy as np

from .kernels import apart, borrowing, helper
from .lanes import WIDE, indicator, load_wide, multiply_add, square_root, store_wide
from .logarithms import quick_exp, quick_log
from .randoms import Randoms, uniforms

BATCH = 2048  # variates
LEAST_LOG = -35.0  # of a variate; the product of two stays clear of denormals


@helper
def draw_gammas(randoms: Randoms, values: np.ndarray, stride: int, columns: int) -> None:
    """In a flat array of rows, replace each shape in the first columns by a variate."""
    room = min(BATCH + columns, len(values)) + WIDE
    shapes, drawn = np.ones(room, np.float32), np.empty(room, np.float32)
    _draw_rows(randoms, values, stride, columns, shapes, drawn, np.empty(room, np.uint64))


@apart
def _draw_rows(
    randoms: Randoms,
    values: np.ndarray,
    stride: int,
    columns: int,
    shapes: np.ndarray,
    drawn: np.ndarray,
    places: np.ndarray,
) -> None:
    """Those that are refused join the next batch, since a branch on each would stall."""
    waiting, row = np.uint64(0), 0
    while waiting or row < len(values):
        while waiting < BATCH and row < len(values):
            for column in range(np.uint64(columns)):
                place = np.uint64(row) + column
                shapes[waiting + column], places[waiting + column] = values[place], place
            waiting, row = waiting + np.uint64(columns), row + stride
        for first in range(0, np.int64(waiting), WIDE):
            store_wide(drawn, first, _normals(randoms, load_wide(shapes, first)))
        for first in range(0, np.int64(waiting), WIDE):
            tried = _try_gamma(randoms, load_wide(shapes, first), load_wide(drawn, first))
            store_wide(drawn, first, tried)
        tries, waiting = waiting, np.uint64(0)
        for at in range(tries):
            place, shape, variate = places[at], shapes[at], drawn[at]
            values[place], places[waiting], shapes[waiting] = variate, place, shape
            waiting += np.uint64(variate == 0)


@borrowing
def _normals(randoms: Randoms, like: Any) -> Any:
    """Box and Muller's, with the series for the sine."""
    angle = (uniforms(randoms, like) - 0.5) * np.pi
    square = angle * angle
    series = multiply_add(multiply_add(square, 1 / 362_880, -1 / 5040), square, 1 / 120)
    sine = multiply_add(multiply_add(series, square, -1 / 6), square, 1) * angle
    return square_root(quick_log(uniforms(randoms, like)) * -2) * sine


@borrowing
def _try_gamma(randoms: Randoms, shape: Any, normal: Any) -> Any:
    """0 where it is refused.

    Marsaglia and Tsang's (2000) for shape + 1 is brought down by a power of a uniform. The margin
    by which a try passes its test is the log of a fresh uniform, so it serves for that.
    """
    log_uniform, centre = quick_log(uniforms(randoms, shape)), shape + 2 / 3
    root = np.maximum(normal / square_root(centre * 9) + 1, 0)
    cube = root * root * root
    log_odds = multiply_add(centre, quick_log(cube) - (cube - 1), normal * normal * 0.5)
    margin = log_uniform - log_odds
    power = quick_exp(np.minimum(np.maximum(margin / shape, LEAST_LOG), 0))
    return indicator(margin, "<", 0, centre * cube * power)
