"""How the numba kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features

from ...source import code_hash

inlined: Callable[..., Any] = numba.njit(inline="always", error_model="numpy")
# For a helper that makes no array. It then counts no references to those that it is given, which
# numba would otherwise do at every call, with atomic instructions.
borrowing: Callable[..., Any] = numba.njit(  # type: ignore[call-overload]  # stubs omit _nrt
    forceinline=True, _nrt=False, error_model="numpy"
)


def kernel(function: Any) -> Callable[..., Any]:
    """Compile for each vector width, into a cache file of its own.

    numba numbers a function's cached variants without a lock, so workers that compile
    two widths at once could each load the other's code. It also misses edits to a callee.
    """

    @cache
    def variant(dtypes: tuple[np.dtype, ...]) -> Any:
        code = code_hash(function.__module__)
        identity = repr((dtypes, code, get_host_cpu_features().flatten()))
        named = FunctionType(function.__code__, function.__globals__)
        named.__qualname__ += "_" + hashlib.sha256(identity.encode()).hexdigest()[:12]
        return numba.njit(named, nogil=True, cache=True, error_model="numpy")

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return variant(tuple(a.dtype for a in arguments if isinstance(a, np.ndarray)))(*arguments)

    return call
