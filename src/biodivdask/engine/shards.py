"""A shard: one call of a pure function, named after all that its result depends on."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from ..source import code_hash


class Cost(NamedTuple):
    """A rough guide to one shard."""

    seconds: float = 1
    memory: float = 0  # bytes, while it runs
    size: float = 0  # bytes, of its result


class Shard(NamedTuple):
    name: str
    function: Callable[..., Mapping[str, Any]]  # of the data that its fellows share, to arrays
    arguments: dict[str, Any]  # the function's others
    cost: Cost
    about: str  # for a message

    @classmethod
    def of(
        cls,
        label: str,
        function: Callable[..., Mapping[str, Any]],
        data_hash: str,
        arguments: dict[str, Any],
        cost: Cost,
        about: str = "",
    ) -> Shard:
        name = shard_name(label, function, data_hash, arguments)
        return cls(name, function, arguments, cost, about or label)


def shard_name(label: str, function: Callable[..., Any], *inputs: object) -> str:
    """The label is for people. The hash covers the inputs, and the function with all it imports."""
    return f"{label}-{digest(code_hash(function.__module__), function.__name__, inputs)}"


def digest(*parts: object) -> str:
    """A short name for settings, arrays and matrices of numbers.

    Some shards take seeds from it, so what it gives for plain settings must stay the same.
    """

    def encode(part: Any) -> object:
        if isinstance(part, sparse.csr_array):  # alike for indices and values of any width
            arrays = part.indptr, part.indices, part.data
            return part.shape, *(array.astype("<f8") for array in arrays)
        if isinstance(part, np.ndarray | np.generic) and not part.dtype.hasobject:
            return str(part.dtype), part.shape, hashlib.sha256(part.tobytes()).hexdigest()
        if isinstance(part, range):
            return str(part)
        raise TypeError(f"A {type(part).__name__} has no exact hash. Give its arrays.")

    return hashlib.sha256(json.dumps(parts, default=encode).encode()).hexdigest()[:24]


class HasContent(Protocol):
    @property
    def content(self) -> object:
        """All that defines it, in a form that `digest` takes."""


def content_hash(data: HasContent) -> str:
    """With its class's code, which a shard's function may call without importing it."""
    return digest(code_hash(type(data).__module__), type(data).__name__, data.content)
