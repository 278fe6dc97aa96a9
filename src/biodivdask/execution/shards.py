"""Running shards as Dask tasks."""

import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from distributed import Client, as_completed
from tqdm import tqdm


class Shard(NamedTuple):
    """One call of a pure function on the shared data."""

    name: str  # unique to everything that the result depends on
    labels: dict[str, int]  # the function's other arguments
    cost: float  # relative to the other shards


def run_shards(
    client: Client,
    function: Callable[..., Any],
    data: object,
    shards: Collection[Shard],
    progress: bool,
) -> Iterator[tuple[Shard, Any]]:
    """Yield each result as it ends. The longest shards start first."""
    if progress and not client.nthreads():
        print("The scheduler has no workers yet; waiting for one.", file=sys.stderr)
    # Each worker fetches this task's result once. Unlike scattered data it needs no worker
    # to be up yet, and it outlives them all.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(_identity, data, pure=False)
    pending = {
        client.submit(
            function, shared, **shard.labels, key=("shard", shard.name), priority=shard.cost
        ): shard
        for shard in sorted(shards, key=lambda shard: -shard.cost)
    }
    with tqdm(
        total=sum(shard.cost for shard in shards),
        desc=f"0/{len(shards)} fits",
        bar_format="{desc} |{bar:30}| {elapsed} gone, {remaining} left",
        mininterval=0.2 if sys.stderr.isatty() else 10,
        smoothing=0.05,
        disable=not progress,
    ) as bar:
        try:
            for future in as_completed(pending, loop=client.loop):
                shard = pending.pop(future)
                try:
                    result = future.result()
                except Exception as error:
                    error.add_note(f"In the shard with {shard.labels}.")
                    raise
                future.release()
                yield shard, result
                bar.set_description_str(f"{len(shards) - len(pending)}/{len(shards)} fits", False)
                bar.update(shard.cost)
        finally:
            for future in pending:
                future.release()


def _identity(value: object) -> object:
    return value
