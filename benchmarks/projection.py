"""The default analysis stage by stage, as it grows, and its time on larger clusters.

Every shard is timed on its worker, and whatever else the run takes is the driver's. A projection
deals each stage's shards out, longest first. It leaves out queues and the network.
"""

import argparse
import heapq
import resource
import tempfile
import time
from collections import Counter
from pathlib import Path

from distributed import get_task_stream

from biodivdask.analyses.simulation.inventory import write_inventory
from biodivdask.cli import main as command
from biodivdask.engine.runner import Runner
from biodivdask.methods.simulation.data import simulate_forest

from .measure import measure

SIZES = {"paper": (34_174, 219), "plots": (341_740, 219), "species": (34_174, 2190)}


def timed_rounds(*arguments):
    """The whole time; and for each round of shards, its noun, its time and theirs."""
    rounds, compute = [], Runner.compute

    def timed(runner, data, shards, noun, quiet=False):
        with get_task_stream(runner.client) as stream:
            began = time.perf_counter()
            compute(runner, data, shards, noun, quiet)
            taken = time.perf_counter() - began
        steps = (step for task in stream.data for step in task["startstops"])
        own = [step["stop"] - step["start"] for step in steps if step["action"] == "compute"]
        rounds.append((noun.partition(" at ")[0], taken, own))

    Runner.compute, began = timed, time.perf_counter()
    try:
        command(list(map(str, arguments)))
    finally:
        Runner.compute = compute
    return time.perf_counter() - began, rounds


def longest_first(shards, cores):
    ends = [0.0] * cores
    for seconds in sorted(shards, reverse=True):
        heapq.heappush(ends, heapq.heappop(ends) + seconds)
    return max(ends)


def project(driver, rounds, cores):
    """With a core for every fit, those that may follow are fitted in the first round."""
    fits = [seconds for noun, _, own in rounds if noun == "fits" for seconds in own]
    stages = [own for noun, _, own in rounds if noun != "fits"]
    stages += [fits] if cores >= 160 else [own for noun, _, own in rounds if noun == "fits"]
    seconds = driver + sum(longest_first(own, cores) for own in stages)
    return seconds, (driver + sum(map(sum, stages))) / (cores * seconds)


def analyse(size, folder, seed):
    forest = simulate_forest(*SIZES[size], seed=seed, clumping=4)
    write_inventory(forest.counts, folder / "fia")
    arguments = "communities", folder / "fia", "--store", folder / "store"
    whole, rounds = timed_rounds(*arguments)
    stages = Counter(driver=whole - sum(taken for _, taken, _ in rounds))
    for noun, taken, _ in rounds:
        stages[noun] += taken
    print(f"== {size}: {whole:.0f} s;", ", ".join(f"{n} {s:.1f} s" for n, s in stages.items()))
    print(
        f"== Peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"
    )
    print(f"== Nothing to do: {measure('-m', 'biodivdask', *arguments)}")
    for noun, _, own in rounds:
        longest = max(own, default=0)
        print(f"== {len(own)} {noun}: {sum(own):.0f} s in all, the longest {longest:.1f} s")
    for cores in 2, 16, 64, 256:
        seconds, busy = project(stages["driver"], rounds, cores)
        print(f"== {cores} cores: {seconds:.0f} s, {busy:.0%} busy", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=list(SIZES))
    parser.add_argument("--seed", type=int, default=401)
    options = parser.parse_args()
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            analyse(size, Path(scratch), options.seed)
