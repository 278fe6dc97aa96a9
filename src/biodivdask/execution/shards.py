"""Running shards as Dask tasks, and keeping their results."""

import hashlib
import json
import sys
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from functools import cached_property
from typing import Any, NamedTuple

from distributed import Client, Future, as_completed

from ..progress import Progress
from ..store.shards import Results
from ..study import TreeResources
from .cluster import connect


class Shard(NamedTuple):
    """One call of a pure function on the shared data."""

    name: str  # unique to everything that the result depends on
    arguments: dict[str, Any]  # the function's others
    cost: float = 1  # relative to the other shards


def digest(*parts: object) -> str:
    """A short name for settings and arrays of numbers."""

    def encode(part: Any) -> object:
        if hasattr(part, "tobytes"):
            return str(part.dtype), part.shape, hashlib.sha256(part.tobytes()).hexdigest()
        return str(part)

    return hashlib.sha256(json.dumps(parts, default=encode).encode()).hexdigest()[:24]


class Runner(ExitStack):
    """Computes what `results` lacks. It connects to a cluster only once there is work for one."""

    def __init__(
        self,
        results: Results,
        resources: TreeResources,
        progress: Progress,
        processes: bool = False,
    ) -> None:
        super().__init__()
        self.results, self.resources, self.progress = results, resources, progress
        self.processes, self.most_tasks = processes, sys.maxsize  # of a cluster yet to start here
        self._shared: dict[int, tuple[object, Future]] = {}

    @cached_property
    def client(self) -> Client:
        client = self.enter_context(connect(self.resources, self.most_tasks, self.processes))
        self.callback(vars(self).pop, "client", None)
        self.callback(self._shared.clear)
        if not client.nthreads():
            self.progress.say("The scheduler has no workers yet; waiting for one.")
        return client

    def share(self, data: object) -> Future:
        """Each worker fetches this task's result once.

        Unlike scattered data it needs no worker to be up yet, and it outlives them all.
        """
        if id(data) not in self._shared:
            self._shared[id(data)] = data, self._submit(_identity, data, pure=False)
        return self._shared[id(data)][1]

    def _submit(self, *arguments: Any, **options: Any) -> Future:
        client = self.client
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(*arguments, **options)

    def compute(
        self,
        function: Callable[..., Mapping[str, Any]],
        data: object,
        shards: Collection[Shard],
        noun: str | None,
    ) -> None:
        """Save each missing shard as it ends, longest first. Without a noun, show no progress."""
        missing = [shard for shard in shards if not self.results.has(shard.name)]
        if noun and shards:
            self.progress.say(
                f"{len(missing):,} {noun} to compute, {len(shards) - len(missing):,} already done."
            )
        if not missing:
            return
        shared = self.share(data)
        pending = {
            self._submit(
                function, shared, **shard.arguments, key=("shard", shard.name), priority=shard.cost
            ): shard
            for shard in sorted(missing, key=lambda shard: -shard.cost)
        }
        progress, cost = self.progress if noun else Progress(False), sum(s.cost for s in missing)
        with progress.counting(noun or "", len(missing), cost) as advance:
            try:
                for future in as_completed(pending, loop=self.client.loop):
                    shard = pending.pop(future)
                    if arrays := _result(future, shard):
                        self.results.save(shard.name, arrays)
                    advance(shard.cost)
            finally:
                for future in pending:
                    future.release()


def _result(future: Future, shard: Shard) -> Any:
    try:
        return future.result()
    except Exception as error:
        error.add_note(f"In the shard {shard.name}.")
        raise
    finally:
        future.release()


def _identity(value: object) -> object:
    return value
