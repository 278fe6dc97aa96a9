"""Uniform random numbers in vectors, which NumPy's generators cannot give."""

from typing import Any, NamedTuple

import numpy as np

from .kernels import apart, borrowing
from .lanes import f32, load_like, width
from .rows import zero_rows

BUFFERED = 2048
STREAMS = 64  # of xoshiro128+ (Blackman and Vigna 2021), side by side
STEPS = 4  # that a stream takes while it is in registers
u32 = np.uint32


class Randoms(NamedTuple):
    buffer: np.ndarray  # of uniforms
    used: np.ndarray  # one number: of the buffer
    words: np.ndarray  # the first word of every stream, then the second, third and fourth

    @classmethod
    def of(cls, rng: np.random.Generator) -> Randoms:
        aligned = zero_rows(STREAMS, buffer=BUFFERED // STREAMS, words=4)
        words = aligned["words"].view(u32)
        words[:] = rng.integers(1, 2**32, size=len(words), dtype=u32)
        return cls(aligned["buffer"].view(f32), np.array([BUFFERED]), words)


@apart
def _refill(buffer: np.ndarray, words: np.ndarray) -> None:
    """Never 0 or 1."""
    for first in range(0, BUFFERED, STEPS * STREAMS):
        for i in range(STREAMS):
            a, b = words[i], words[i + STREAMS]
            c, d = words[i + 2 * STREAMS], words[i + 3 * STREAMS]
            for step in range(STEPS):
                bits = np.int32(u32(a + d) >> u32(9))
                buffer[np.uint64(first + step * STREAMS + i)] = (f32(bits) + f32(0.5)) * f32(2**-23)
                c, d = u32(c ^ a), u32(d ^ b)
                a, b, c = u32(a ^ d), u32(b ^ c), u32(c ^ (b << u32(9)))
                d = u32(u32(d << u32(11)) | u32(d >> u32(21)))
            words[i], words[i + STREAMS] = a, b
            words[i + 2 * STREAMS], words[i + 3 * STREAMS] = c, d


@borrowing
def _take(randoms: Randoms, count: int) -> int:
    """The place in the buffer of this many unused uniforms."""
    first = randoms.used[0]
    if first + count > BUFFERED:
        _refill(randoms.buffer, randoms.words)
        first = 0
    randoms.used[0] = first + count
    return first


@borrowing
def uniform(randoms: Randoms) -> float:
    return randoms.buffer[np.uint64(_take(randoms, 1))]


@borrowing
def uniforms(randoms: Randoms, like: Any) -> Any:
    return load_like(like, randoms.buffer, _take(randoms, width(like)))
