"""How the numba kernels are compiled and cached."""

import hashlib
from collections.abc import Callable, Iterator
from functools import cache, wraps
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features
from numba import extending, types

from ...source import code_hash

overload_method: Callable[..., Any] = extending.overload_method  # its hints omit the options
_njit: Callable[..., Any] = numba.njit  # its hints omit several options
# Python never calls a helper, and compiling the means for it to would take as long as the rest.
_HELPING = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_BORROWING = _HELPING | {"forceinline": True, "_nrt": False}
inlined = _njit(inline="always", error_model="numpy")
helper = _njit(**_HELPING)
# For a helper that makes no array. It then counts no references to those that it is given, which
# numba would otherwise do at every call, with atomic instructions.
borrowing = _njit(**_BORROWING)
# The same, for one that is long or seldom called.
apart = _njit(**_BORROWING | {"forceinline": False})


def kernel(function: Any) -> Callable[..., Any]:
    """Compile for each vector width, into a cache file of its own.

    numba numbers a function's cached variants without a lock, so workers that compile
    two widths at once could each load the other's code. It also misses edits to a callee.
    """

    @cache
    def variant(kinds: tuple[np.dtype | type, ...]) -> Any:
        classes = [kind for kind in kinds if isinstance(kind, type)]
        code = [code_hash(owner.__module__) for owner in (function, *classes)]
        identity = repr((kinds, code, get_host_cpu_features().flatten()))
        named = FunctionType(function.__code__, function.__globals__)
        named.__qualname__ += "_" + hashlib.sha256(identity.encode()).hexdigest()[:12]
        return _njit(named, nogil=True, cache=True, error_model="numpy", no_cfunc_wrapper=True)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return variant(tuple(_kinds(arguments)))(*arguments)

    return call


def _kinds(arguments: tuple[Any, ...]) -> Iterator[np.dtype | type]:
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            yield argument.dtype
        elif isinstance(argument, tuple):
            if hasattr(argument, "_fields"):
                yield type(argument)
            yield from _kinds(argument)


def in_kernels[F: Callable[..., Any]](method: F) -> F:
    """Marks a protocol's method. Kernels can then call it on any named tuple that has it."""

    @wraps(method)
    def find(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, method.__name__)

    options = {"strict": False, "jit_options": _BORROWING}
    overload_method(types.BaseNamedTuple, method.__name__, **options)(find)
    return method
