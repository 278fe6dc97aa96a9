"""Running shards as Dask tasks, and keeping their results."""

import sys
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError
from distributed.system import MEMORY_LIMIT

from ..errors import InputError, RunError, TransientError
from ..progress import Progress
from ..store.shards import Results, save_if_reached
from .clusters.connect import EXTRAS, connect, is_ours_here, require_available
from .resources import Cluster, Resources
from .shards import Shard
from .workers import BUILD, RESIDENT, USABLE, guarded

SECONDS_BETWEEN_CHECKS, LONGEST_WITHOUT_WORKERS = 5, 3600
LARGE_RESULT = 2e6  # bytes, from which a worker saves it if it can


class Runner(ExitStack):
    """Computes what `results` lacks. It connects to a cluster only once there is work for one.

    Leaving a `with` block lets that cluster go, and any later work connects afresh.
    """

    def __init__(
        self,
        results: Results,
        resources: Resources,
        progress: Progress,
        processes: bool = False,
        cluster: Cluster | None = None,
    ) -> None:
        super().__init__()
        self.results, self.split, self.progress = results, resources.split, progress
        self.cluster = (cluster or Cluster()).replaced_by(resources)
        require_available(self.cluster)
        # These matter only when a local cluster is started.
        self.may_use_processes = self.processes = processes
        self.most_tasks = sys.maxsize
        self.claim: Path | None = None  # on a store that workers may be able to reach
        self._shared: dict[int, tuple[object, Future]] = {}

    @cached_property
    def client(self) -> Client:
        connection = connect(self.cluster, self.most_tasks, self.processes, self.progress)
        client = self.enter_context(connection)
        self.callback(self._forget_cluster)
        return client

    def cores(self) -> int:
        """A cluster that grows with the work counts as full grown."""
        with self.watching():
            if self.cluster.kind in EXTRAS and self.cluster.workers:
                return self.cluster.workers
            return sum(self.client.nthreads().values())

    def _forget_cluster(self) -> None:
        del self.client
        self._shared.clear()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Work with the cluster. If that is lost, a later attempt connects afresh."""
        try:
            yield
        except (CancelledError, ClosedClientError, CommClosedError, KilledWorker, OSError) as error:
            self.__exit__(type(error), error, None)
            raise TransientError(
                f"The cluster was lost ({getattr(error, 'reason', None) or type(error).__name__}). "
                "The same command continues from the finished work."
            ) from error

    def share(self, data: object) -> Future:
        """Each worker fetches this task's result once.

        Unlike scattered data it needs no worker to be up yet, and it outlives them all.
        """
        if id(data) not in self._shared:
            self._shared[id(data)] = data, self.submit(_identity, data)
        return self._shared[id(data)][1]

    def submit(
        self, function: Callable[..., Any], /, *arguments: Any, memory: float = 0, **options: Any
    ) -> Future:
        client = self.client
        options.setdefault("key", f"{function.__name__}-{uuid.uuid4().hex}")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(guarded, BUILD, memory, function, *arguments, **options)

    def keep(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """A shard that the driver computes, with whatever help it asks of the cluster."""
        if not self.results.has(name):
            with self.watching():
                self.results.save(name, {"kept": compute()})
        return load_kept(self.results, name)

    def compute_here(self, data: object, shard: Shard) -> None:
        """For one that all others wait for, so that a cluster would only add its delays."""
        if not self.results.has(shard.name):
            self.results.save(shard.name, shard.function(data, **shard.arguments))

    def compute(
        self, data: object, shards: Collection[Shard], noun: str, quiet: bool = False
    ) -> None:
        """Save each missing shard as it ends, longest first. One that fails stops no other."""
        missing = [shard for shard in shards if not self.results.has(shard.name)]
        progress, done = Progress(False) if quiet else self.progress, len(shards) - len(missing)
        if shards:
            progress.say(f"{len(missing):,} {noun} to compute, {done:,} already done.")
        if not missing:
            return
        failures: list[tuple[Shard, BaseException]] = []
        with self.watching():
            shared, seconds = self.share(data), sum(shard.cost.seconds for shard in missing)
            with progress.counting(noun, len(missing), seconds) as advance:
                for shard, outcome in self._fair_outcomes(shared, missing):
                    if isinstance(outcome, BaseException):
                        failures.append((shard, outcome))
                    elif outcome:
                        self.results.save(shard.name, outcome)
                    advance(shard.cost.seconds)
        if failures:
            raise _failure(failures, f"{len(shards):,} {noun}") from failures[0][1]

    def _fair_outcomes(self, shared: Future, shards: list[Shard]) -> Iterator[tuple[Shard, Any]]:
        """Dask blames a worker's death on all its shards. So suspects go again, in halves."""
        suspects = []
        for shard, outcome in self._outcomes(shared, shards):
            if isinstance(outcome, KilledWorker) and len(shards) > 1:
                suspects.append(shard)
            else:
                yield shard, outcome
        for half in filter(None, [suspects[::2], suspects[1::2]]):
            yield from self._fair_outcomes(shared, half)

    def _outcomes(self, shared: Future, shards: list[Shard]) -> Iterator[tuple[Shard, Any]]:
        waiting, pending = deque(sorted(shards, key=lambda shard: -shard.cost.seconds)), {}
        ended: SimpleQueue[Future] = SimpleQueue()
        attempt = uuid.uuid4().hex  # Dask may still remember that a key has failed

        def start(count: int) -> None:
            for _ in range(min(count, len(waiting))):
                shard = waiting.popleft()
                claim = self.claim if shard.cost.size >= LARGE_RESULT else None
                future = self.submit(
                    _computed,
                    shared,
                    shard.function,
                    shard.name,
                    claim,
                    memory=shard.cost.memory,
                    key=("shard", shard.name, attempt, "saved" if claim else "sent"),
                    priority=shard.cost.seconds,
                    **shard.arguments,
                )
                pending[future] = shard
                future.add_done_callback(ended.put)

        try:
            start(self._at_once(shards))
            while pending:
                future = self._next(ended)
                shard, outcome = pending.pop(future), _outcome(future)
                if outcome is None and not self.results.has(shard.name):
                    self.claim = None  # a shared disk that is slow to show the workers' files
                    waiting.appendleft(shard)
                else:
                    yield shard, outcome
                start(1)
        finally:
            for future in pending:
                future.release()

    def gather(self, futures: list[Future]) -> list[Any]:
        ended: SimpleQueue[Future] = SimpleQueue()
        for future in futures:
            future.add_done_callback(ended.put)
        for _ in futures:
            self._next(ended)
        return self.client.gather(futures)

    def _next(self, ended: SimpleQueue[Future]) -> Future:
        """Dask would wait for ever, and in silence, for workers that never come back."""
        deserted = fruitless = 0.0
        has_queue = self.cluster.kind == "slurm"
        while True:
            if has_queue:
                self.client.cluster.tend(fruitless)
            with suppress(Empty):
                return ended.get(timeout=SECONDS_BETWEEN_CHECKS)
            deserted = 0 if self.client.nthreads() else deserted + SECONDS_BETWEEN_CHECKS
            if deserted == SECONDS_BETWEEN_CHECKS:
                self.progress.say("The scheduler has no workers; waiting for one.")
            fruitless += 0 if deserted else SECONDS_BETWEEN_CHECKS
            if deserted > LONGEST_WITHOUT_WORKERS and not has_queue:
                raise TransientError(f"The scheduler has had no workers for {deserted:.0f} s.")

    def _at_once(self, shards: list[Shard]) -> int:
        """Our own workers share this machine's memory. Others each keep within their own."""
        if not is_ours_here(self.cluster):
            return len(shards)
        room = USABLE * MEMORY_LIMIT - RESIDENT * len(self.client.nthreads())
        return max(1, min(len(shards), int(room / max(1, *(s.cost.memory for s in shards)))))


def load_kept(results: Results, name: str) -> np.ndarray:
    return results.load(name, "kept")


def _computed(
    data: object, function: Callable[..., Any], shard: str, claim: Path | None, /, **arguments: Any
) -> Mapping[str, Any] | None:
    """Nothing, if the worker has saved it."""
    arrays = function(data, **arguments)
    return None if claim and save_if_reached(arrays, shard, claim) else arrays


def _outcome(future: Future) -> Any:
    try:
        return future.result()
    except InputError:
        raise
    except Exception as error:
        if future.status != "error":
            raise
        return error
    finally:
        future.release()


def _failure(failures: list[tuple[Shard, BaseException]], of: str) -> RunError:
    def cause(error: BaseException) -> str:
        if isinstance(error, KilledWorker):
            return f"{error.allowed_failures + 1} workers died with it, perhaps for want of memory"
        return str(error) if isinstance(error, RunError) else f"{type(error).__name__}: {error}"

    lines = [f"  {shard.about}: {cause(error)}" for shard, error in failures[:10]]
    lost = all(isinstance(error, KilledWorker) for _, error in failures)
    heading = f"{len(failures):,} of {of} failed, so no run was published. The others are kept."
    return (TransientError if lost else RunError)("\n".join([heading, *lines]))


def _identity(value: object) -> object:
    return value
