"""Random numbers in vectors, which NumPy's generators cannot give."""

from typing import Any, NamedTuple

import numpy as np

from .kernels import apart, borrowing, helper, inlined
from .lanes import (
    count_below,
    f32,
    indicator,
    load,
    load_like,
    multiply_add,
    quick_exp,
    quick_log,
    square_root,
    store,
    width,
)

BUFFERED = 2048
LEAST_LOG = -35.0  # of a gamma variate; the product of two stays clear of denormals


class Randoms(NamedTuple):
    buffer: np.ndarray  # of uniforms
    used: np.ndarray  # one number: of the buffer
    counter: np.ndarray  # one number: of SplitMix64

    @classmethod
    def of(cls, rng: np.random.Generator) -> Randoms:
        counter = rng.integers(2**62, size=1, dtype=np.uint64)
        return cls(np.empty(BUFFERED, np.float32), np.array([BUFFERED]), counter)


@inlined
def fill_uniform(uniforms: np.ndarray, counter: Any) -> None:
    """SplitMix64. Never 0 or 1."""
    half = len(uniforms) // 2
    for i in range(half):
        bits = (counter + np.uint64(i)) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        uniforms[i] = (f32(np.int32(bits >> np.uint64(41))) + f32(0.5)) * f32(2**-23)
        uniforms[half + i] = (f32(np.int32(bits & np.uint64(2**23 - 1))) + f32(0.5)) * f32(2**-23)


@borrowing
def _take(randoms: Randoms, count: int) -> int:
    """The place in the buffer of this many unused uniforms."""
    first = randoms.used[0]
    if first + count > BUFFERED:
        _refill(randoms.buffer, randoms.counter)
        first = 0
    randoms.used[0] = first + count
    return first


@apart
def _refill(buffer: np.ndarray, counter: np.ndarray) -> None:
    fill_uniform(buffer, counter[0])
    counter[0] += np.uint64(BUFFERED)


@borrowing
def uniform(randoms: Randoms) -> float:
    return randoms.buffer[np.uint64(_take(randoms, 1))]


@borrowing
def uniforms(randoms: Randoms, like: Any) -> Any:
    return load_like(like, randoms.buffer, _take(randoms, width(like)))


@borrowing
def _normals(randoms: Randoms, like: Any) -> Any:
    """Box and Muller's, with the series for the sine."""
    angle = (uniforms(randoms, like) - 0.5) * np.pi
    square = angle * angle
    series = multiply_add(multiply_add(square, 1 / 362_880, -1 / 5040), square, 1 / 120)
    sine = multiply_add(multiply_add(series, square, -1 / 6), square, 1) * angle
    return square_root(quick_log(uniforms(randoms, like)) * -2) * sine


@helper
def draw_gammas(randoms: Randoms, counts: np.ndarray, prior: Any, out: np.ndarray) -> None:
    """Rows of shape counts + prior: one of shape + 1, brought down by a power of a uniform."""
    _draw_gammas(randoms, counts, prior, out, np.empty(len(counts), np.uint32))


@apart
def _draw_gammas(
    randoms: Randoms, counts: np.ndarray, prior: Any, out: np.ndarray, unfinished: np.ndarray
) -> None:
    """In rounds, since a branch on each row's luck would stall the processor."""
    for row in range(len(counts)):
        store(out, row, prior * 0)
        unfinished[row] = row
    left = len(counts)
    while left:
        rows, left = left, 0
        for at in range(rows):
            row = unfinished[left] = unfinished[at]
            drawn = load(out, row)
            drawn = drawn + indicator(
                drawn, "==", 0, _try_gamma(randoms, load(counts, row) + prior)
            )
            store(out, row, drawn)
            left += count_below(drawn, 1e-30) > 0
    for row in range(len(counts)):
        log_power = quick_log(uniforms(randoms, prior)) / (load(counts, row) + prior)
        store(out, row, load(out, row) * quick_exp(np.maximum(log_power, LEAST_LOG)))


@borrowing
def _try_gamma(randoms: Randoms, shape: Any) -> Any:
    """Marsaglia and Tsang's (2000) for shape + 1; or 0 where it is refused."""
    centre, normal = shape + 2 / 3, _normals(randoms, shape)
    root = np.maximum(normal / square_root(centre * 9) + 1, 0)
    cube = root * root * root
    log_odds = multiply_add(centre, quick_log(cube) - (cube - 1), normal * normal * 0.5)
    return indicator(quick_log(uniforms(randoms, shape)), "<", log_odds, centre * cube)
