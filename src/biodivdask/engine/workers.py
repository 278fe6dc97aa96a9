"""What a task checks on its worker: that the code is the driver's, and that memory is free."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client, get_worker

from ..errors import InputError, RunError
from ..source import package_hash
from ..version import __version__

# Shards are named after the driver's code, so a worker's must be the same to the letter.
BUILD = f"{__version__}+{package_hash()[:8]}"
USABLE = 0.7  # of a worker's memory; Dask pauses it at 0.8
RESIDENT = 3e8  # bytes of a worker with its libraries and kernels loaded

_freed = threading.Condition()
_reserved: list[float] = []


def require_same_build(client: Client) -> None:
    module = __name__

    def build_here() -> str:  # nested, so that it is sent whole to workers that lack it
        import importlib.metadata

        try:
            return importlib.import_module(module).BUILD
        except ImportError:
            found = importlib.metadata.distributions(name="biodivdask")
            return next((package.version for package in found), "no biodivdask")

    def name_and_build(dask_worker: Any) -> tuple[str, str]:
        return dask_worker.name, build_here()

    answers = client.run(name_and_build, on_error="ignore").values()
    if others := [(name, build) for name, build in answers if build != BUILD]:
        raise _refusal(others, BUILD)


def guarded(
    build: str, memory: float, function: Callable[..., Any], /, *args: Any, **kw: Any
) -> Any:
    """Workers may join at any time, so every task checks for itself."""
    worker = get_worker()
    if build != BUILD:
        raise _refusal([(worker.name, BUILD)], build)
    limit = worker.memory_manager.memory_limit or float("inf")
    if memory > (room := max(USABLE * limit - RESIDENT, limit / 4)):
        raise RunError(
            f"it needs a worker of {(memory + RESIDENT) / USABLE / 1e9:.1f} GB, and {worker.name} "
            f"has {limit / 1e9:.1f} GB"
        )
    with _reserving(memory, room):
        return function(*args, **kw)


@contextmanager
def _reserving(memory: float, room: float) -> Iterator[None]:
    with _freed:
        _freed.wait_for(lambda: sum(_reserved) + memory <= room)
        _reserved.append(memory)
    try:
        yield
    finally:
        with _freed:
            _reserved.remove(memory)
            _freed.notify_all()


def _refusal(workers: list[tuple[Any, str]], build: str) -> InputError:
    listed = "; ".join(f"{name} has {theirs}" for name, theirs in workers[:10])
    return InputError(f"Workers need biodivdask {build}, as here, but {listed}.")
