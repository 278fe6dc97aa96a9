"""The sweep's time on larger clusters, from measured shards and overheads."""

import heapq
import time

import numpy as np

from biodivdask.engine.resources import Resources
from biodivdask.engine.runner import Runner
from biodivdask.engine.shards import Cost, Shard
from biodivdask.methods.mixture.maximum.fit import fit
from biodivdask.methods.mixture.observing.independent import Independent
from biodivdask.methods.simulation.data import simulate_forest
from biodivdask.progress import Progress
from biodivdask.store.folder import Store
from biodivdask.store.shards import ResultFiles

KS, MEASURED = np.arange(3, 27), [3, 8, 16, 26]


def empty_fit(plots, k):
    return {"theta": np.zeros((plots, k), np.float32)}


def driver_seconds(plots, folder):
    """For each shard: to schedule it, and to receive and save a result of its size."""
    with Runner(ResultFiles(Store(folder)), Resources(), Progress(False), True) as runner:
        for name in "warm", "timed":
            began = time.perf_counter()
            shards = [Shard(f"{name}{k}-{plots}", empty_fit, {"k": k}, Cost(), "") for k in KS]
            runner.compute(plots, shards, "")
    return (time.perf_counter() - began) / len(KS)


def longest_first(shards, cores):
    ends = [0.0] * cores
    for seconds in sorted(shards, reverse=True):
        heapq.heappush(ends, heapq.heappop(ends) + seconds)
    return max(ends)


def project(serial, folder, seed):
    """`serial` is the time to read and publish at the paper's size. It grows with the plots."""
    for times in 1, 10:
        observed, seconds = Independent.of(simulate_forest(34_174 * times, seed=seed).counts), []
        for k in MEASURED:
            began = time.perf_counter()
            fit(observed, k, 0, 0)
            seconds.append(time.perf_counter() - began)
        shards, each = (
            np.repeat(np.interp(KS, MEASURED, seconds), 10),
            driver_seconds(34_174 * times, folder),
        )
        print(
            f"{times}x: shards of {min(shards):.1f} to {max(shards):.1f} s, {shards.sum():.0f} s "
            f"in all; the driver {each * 1000:.0f} ms for each, and {serial * times:.0f} s alone"
        )
        for cores in 2, 16, 64, 256:
            fitting = max(longest_first(shards, cores), min(shards) + each * len(shards))
            print(f"  {cores} cores: {fitting:.0f} + {serial * times:.0f} s", flush=True)
