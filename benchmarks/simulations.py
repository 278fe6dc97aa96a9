"""All of Jaillard's studies, and the share of their time that is not spent on trees."""

import tempfile
import time

from distributed import Client, LocalCluster, get_task_stream

import biodivdask as bd
from tests.support import LOOPBACK, PROJECT

from .measure import measure

STUDIES = sorted((PROJECT / "flows" / "simulations").glob("*-*.toml"))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        commands = (["simulate", study, "--store", f"{scratch}/{study.stem}"] for study in STUDIES)
        seconds = sum(measure("-m", "biodivdask", *command).seconds for command in commands)
        print(f"The four commands: {seconds:.1f} s")
        with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as pair, Client(pair):
            bd.simulate("grassland", store=scratch, seed=1, progress=False)  # load the kernels
            with get_task_stream() as stream:
                began = time.perf_counter()
                cubes = [
                    bd.simulate(s, store=f"{scratch}/{s.stem}2", progress=False) for s in STUDIES
                ]
                seconds = time.perf_counter() - began
    spans = [span for task in stream.data for span in task["startstops"]]
    busy = sum(span["stop"] - span["start"] for span in spans if span["action"] == "compute") / 2
    trees = sum(cube["groups"].jaccard.size for cube in cubes)
    print(f"{trees:,} trees on two running workers: {seconds:.1f} s, {1 - busy / seconds:.1%} idle")


if __name__ == "__main__":
    main()
