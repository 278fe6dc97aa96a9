"""What a task checks on its worker: that the code is the driver's, and that memory is free."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from distributed import Client, get_worker

from ..errors import InputError, RunError
from ..source import package_hash
from ..version import __version__
from .tls import forget_errors_of_closed_connections

# Here, since the driver, the scheduler and every worker import this module.
forget_errors_of_closed_connections()

# Shards are named after the driver's code, so a worker's must be the same to the letter. These
# libraries decide their last digits, or how they travel.
_LIBRARIES = "dask", "distributed", "numba", "numpy", "pandas", "pyarrow", "scipy"
BUILD = {
    "biodivdask": f"{__version__}+{package_hash()[:8]}",
    "Python": "{}.{}".format(*sys.version_info),
    **{name: version(name) for name in _LIBRARIES},
}
USABLE = 0.7  # of a worker's memory; Dask pauses it at 0.8
RESIDENT = 3e8  # bytes of a worker with its libraries and kernels loaded

_freed = threading.Condition()
_reserved: list[float] = []


def build_here() -> dict[str, str]:
    """Sent by name: the code of one Python can crash another."""
    return BUILD


def require_same_build(client: Client) -> None:
    workers = client.scheduler_info(n_workers=-1)["workers"]
    answers = client.run(build_here, on_error="return")
    others = {
        workers.get(address, {}).get("name", address): build
        for address, build in answers.items()
        if build != BUILD and not isinstance(build, OSError)  # as from one that has just left
    }
    if others:
        raise _refusal(others, BUILD)


def guarded(
    build: dict[str, str], memory: float, function: Callable[..., Any], /, *args: Any, **kw: Any
) -> Any:
    """Workers may join at any time, so every task checks for itself."""
    worker = get_worker()
    if build != BUILD:
        raise _refusal({worker.name: BUILD}, build)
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


def _refusal(workers: dict[Any, Any], ours: dict[str, str]) -> InputError:
    def difference(theirs: object) -> str:
        if not isinstance(theirs, dict):
            return f"another biodivdask or none ({theirs})"
        return " and ".join(
            f"{name} {theirs.get(name)}, not {own}"
            for name, own in ours.items()
            if theirs.get(name) != own
        )

    listed = [f"{name} has {difference(theirs)}" for name, theirs in workers.items()]
    return InputError(f"Workers need the same software as here, but {'; '.join(listed[:10])}.")
