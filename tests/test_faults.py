"""Killed processes, failing shards, damaged files and full disks."""

import asyncio
import errno
import glob
import multiprocessing
import os
import random
import resource
import signal
import subprocess
import sys
import time
from collections import Counter

import distributed
import numpy as np
import pytest
from distributed.comm import connect, listen

import biodivdask as bd
from biodivdask.analyses.communities.shards import clumps as shards
from biodivdask.cli import main
from biodivdask.store.folder import Store
from biodivdask.store.shards import ResultFiles

from .clusters import assert_same_cubes, write_study
from .support import LOOPBACK, free_port, wait_for

# Real processes, forked from one that has done the imports.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([__name__, "biodivdask.pipeline", "biodivdask.report.summary"])
MOMENTS = ["shards/columns-*", "shards/K*", "shards/chains-*", "shards/theta-*", "shards/level-*"]
MOMENTS += ["shards/subsample*", "shards/shuffles*", "shards/cube-*", "drafts/*/*.zarr"]
MOMENTS += ["drafts/*/*.zarr/communities/theta/c"]


def serve(kind, *arguments, **options):
    async def until_closed():
        await (await kind(*arguments, **LOOPBACK, **options)).finished()

    asyncio.run(until_closed())


def drive(*arguments, largest_file=resource.RLIM_INFINITY):
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, resource.RLIM_INFINITY))
    sys.exit(main(list(map(str, arguments))))


def started(target, *arguments, **options):
    process = FORKS.Process(target=target, args=arguments, kwargs=options, daemon=True)
    process.start()
    return process


class Killable:
    def __init__(self):
        self.port, self.workers = free_port(), []
        self.address = f"tcp://127.0.0.1:{self.port}"
        self.scheduler = started(serve, distributed.Scheduler, port=self.port, dashboard=False)
        self.add_worker()
        self.add_worker()

    def add_worker(self):
        self.workers.append(started(serve, distributed.Worker, self.address, nthreads=1))

    def end(self):
        for process in self.scheduler, *self.workers:
            process.kill()


@pytest.mark.slow
def test_every_rerun_after_a_kill_gives_the_unbroken_run(forest, unbroken, tmp_path, cli):
    rng, study, cluster = random.Random(6), write_study(tmp_path, forest), Killable()
    victims = ["driver"] * 10 + rng.sample(["worker", "scheduler"] * 5, 10)
    trials = sorted(
        zip(victims, MOMENTS + rng.sample([*MOMENTS[1:], "shards/K*"], 10), strict=True)
    )
    ends = Counter()
    try:
        for number, (victim, moment) in enumerate(trials):
            store = tmp_path / str(number)
            command = ["run", study, "--store", store, "--split=always"]
            driver = started(drive, *command, "--scheduler", cluster.address)

            def whole_or_absent(store=store):
                if store.exists() and len(bd.runs(store)):
                    assert_same_cubes(bd.open_run(store), unbroken)

            # Path.glob would raise when a draft is renamed while it looks.
            wait_for(lambda: glob.glob(moment, root_dir=store) or not driver.is_alive(), 0.01)  # noqa: B023, PTH207
            time.sleep(rng.uniform(0, 0.02))
            {"driver": driver, "scheduler": cluster.scheduler}.get(
                victim, cluster.workers[-2]
            ).kill()
            if victim == "worker":
                cluster.add_worker()
            wait_for(lambda: whole_or_absent() or not driver.is_alive(), pause=0.2)  # noqa: B023
            ends[victim, driver.exitcode] += 1
            if victim == "scheduler":
                cluster.end()
                cluster = Killable()
            whole_or_absent()
            kept = {path: path.stat().st_mtime_ns for path in store.glob("shards/*")}
            assert cli(*command, "--scheduler", cluster.address)[0] == 0
            assert_same_cubes(bd.open_run(store), unbroken)
            assert len(bd.runs(store)) == 1
            assert all(path.stat().st_mtime_ns == written for path, written in kept.items())
    finally:
        cluster.end()
    assert ends["worker", 0] == 5
    assert ends["driver", -9] >= 8
    assert ends["scheduler", 1] + ends["scheduler", 2] >= 1


@pytest.mark.slow
def test_a_failed_shard_is_named_and_the_others_finish(forest, tmp_path, cli, monkeypatch):
    def failing(survey, place, k, replicate, seed, prior):
        if (k, replicate) == (3, 1):
            raise FloatingPointError("overflow")
        return fit(survey, place, k, replicate, seed, prior)

    command, fit = ["run", write_study(tmp_path, forest), "--store", tmp_path], shards.fit
    with monkeypatch.context() as patch:
        patch.setattr(shards, "fit", failing)
        status, _, errors = cli(*command, "--workers=1")
    assert status == 1
    assert "1 of 4 fits failed" in errors
    assert errors.endswith("K = 3, replicate 1: FloatingPointError: overflow\n")
    assert bd.runs(tmp_path).empty
    assert "1 fits to compute, 3 already done" in cli(*command, "--workers=1")[2]


def test_a_write_to_a_dead_peer_cuts_no_other_tls_connection():
    import biodivdask.pipeline  # noqa: F401

    async def scenario():
        security, accepted = distributed.Security.temporary(), asyncio.Queue()
        listening = security.get_listen_args("scheduler")
        async with listen("tls://127.0.0.1", accepted.put, **listening) as server:
            dying, living = [
                await connect(server.contact_address, **security.get_connection_args("client"))
                for _ in range(2)
            ]
            to_dying, to_living = await accepted.get(), await accepted.get()
            dying.abort()
            while not to_dying.stream.closed():  # with no pause, or a read would notice first
                to_dying.stream.write(b"are you there?")
            heard, _ = await asyncio.gather(to_living.read(), living.write("still here"))
            for each in living, to_living, to_dying:
                each.abort()
        return heard

    assert asyncio.run(scenario()) == "still here"


def test_no_damaged_byte_of_a_shard_passes_unseen(tmp_path):
    results, arrays = ResultFiles(Store(tmp_path)), {"phi": np.arange(4.0), "share": np.ones(2)}
    results.save("one", arrays)
    path = tmp_path / "shards" / "one.npz"
    whole, refused = path.read_bytes(), 0
    for place in range(len(whole)):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 65]) + whole[place + 1 :],
        ):
            path.write_bytes(damaged)
            refused += not results.has("one")
            for name in arrays if results.has("one") else ():
                np.testing.assert_array_equal(results.load("one", name), arrays[name])
    assert refused > 1.5 * len(whole)


@pytest.mark.slow
def test_a_full_disk_harms_no_earlier_run(forest, unbroken, tmp_path, cli, monkeypatch):
    study = write_study(tmp_path, forest)
    first = bd.run_study(study, store=tmp_path, workers=1).attrs["id"]
    command = ["run", study, "--store", tmp_path, "--workers=1", "--seed=1"]
    for largest in 1000, 60_000:  # the system refuses a shard, and then the run
        driver = started(drive, *command, largest_file=largest)
        driver.join()
        assert driver.exitcode == 1

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        status, _, errors = cli(*command)
    assert status == 1
    assert f"Cannot write to {tmp_path}: No space left on device." in errors
    assert (list(bd.runs(tmp_path).index), list(tmp_path.glob("drafts/*"))) == ([first], [])
    assert_same_cubes(bd.open_run(tmp_path), unbroken)
    assert cli(*command)[0] == 0


@pytest.mark.slow
def test_a_run_goes_on_after_the_laptop_has_slept(forest, tmp_path):
    """Dask gives up on a silent worker after five minutes; here, after five seconds."""
    command = "communities", forest, "--k=2:4", "--intervals=none", "--workers=1", "--store=."
    impatient = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "1s"}
    run = subprocess.Popen(
        [sys.executable, "-m", "biodivdask", *command], cwd=tmp_path, env=impatient
    )
    try:
        wait_for(lambda: any(tmp_path.glob("shards/K*")))
        run.send_signal(signal.SIGSTOP)
        time.sleep(7)
        run.send_signal(signal.SIGCONT)
        assert run.wait(300) == 0
    finally:
        run.kill()
