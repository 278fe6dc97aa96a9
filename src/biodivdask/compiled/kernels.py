"""How the numba kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features

inlined: Callable[..., Any] = numba.njit(inline="always", error_model="numpy")


@cache
def source_hash(method: str) -> str:
    """Changes with any code that could change a method's results, so nothing stale is reused."""
    folders = Path(__file__).parent, Path(__file__).parent.with_name(method)
    paths = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def kernel(function: Any) -> Callable[..., Any]:
    """Compile for each vector width, into a cache file of its own.

    numba numbers a function's cached variants without a lock, so workers that compile
    two widths at once could each load the other's code. It also misses edits to a callee.
    """

    @cache
    def variant(dtypes: tuple[np.dtype, ...]) -> Any:
        method = function.__module__.split(".")[-2]
        identity = repr((dtypes, source_hash(method), get_host_cpu_features().flatten()))
        named = FunctionType(function.__code__, function.__globals__)
        named.__qualname__ += "_" + hashlib.sha256(identity.encode()).hexdigest()[:12]
        return numba.njit(named, nogil=True, cache=True, error_model="numpy")

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return variant(tuple(a.dtype for a in arguments if isinstance(a, np.ndarray)))(*arguments)

    return call
