import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time

import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster, get_task_stream

import biodivdask as bd
from biodivdask.analyses.simulation.inventory import write_inventory
from biodivdask.methods.mixture.clumps import replicate
from biodivdask.methods.simulation.data import simulate_forest

from .support import LOOPBACK, alive, listening, wait_for

SWEEP = {"model": "independent", "k": "3:10", "replicates": 2, "intervals": "none"}


@pytest.fixture(scope="module")
def inventory(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inventory")
    write_inventory(simulate_forest(plots=1500, species=80, k=5).counts, folder)
    return folder


@pytest.fixture(scope="module")
def expected(inventory):
    return bd.fit_communities(inventory, workers=1, **SWEEP)


def arguments(inventory, store, *more):
    sweep = [f"--{name}={value}" for name, value in SWEEP.items()]
    return ["communities", inventory, "--store", store, *sweep, *more]


def stored(store):
    return bd.open_run(store)["communities"].to_dataset()


@pytest.fixture
def started(monkeypatch):
    """For each local cluster, whether it was of processes."""
    kinds = []

    def recorded(**options):
        kinds.append(options["processes"])
        return LocalCluster(**options)

    monkeypatch.setattr("biodivdask.engine.clusters.connect.LocalCluster", recorded)
    return kinds


@pytest.mark.slow
def test_one_worker_and_two_agree(inventory, expected, tmp_path, cli, started, monkeypatch):
    assert cli(*arguments(inventory, tmp_path / "small", "--workers", 2))[0] == 0
    xr.testing.assert_identical(stored(tmp_path / "small"), expected)
    monkeypatch.setattr("biodivdask.engine.plan.Stage.least_for_processes", 0)
    assert cli(*arguments(inventory, tmp_path, "--workers", 2))[0] == 0
    assert started == [False, True]
    xr.testing.assert_identical(stored(tmp_path), expected)
    xr.testing.assert_identical(bd.fit_communities(inventory, workers=2, **SWEEP), expected)


@pytest.mark.slow
def test_a_large_part_has_processes_after_a_small_one(trees, tmp_path, cli, started, monkeypatch):
    trees.assign(site=["a"] * 10 + ["b"] * 20).to_csv(table := tmp_path / "t.csv")
    monkeypatch.setattr(
        "biodivdask.engine.plan.Stage.repays_processes", lambda stage: len(started) > 0
    )
    assert cli(*arguments(table, tmp_path / "store", "--k=2", "--by=site", "--workers=2"))[0] == 0
    assert started == [False, True]


@pytest.mark.slow
def test_one_worker_and_two_agree_by_default_and_a_run_resumes(forest, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("biodivdask.engine.plan.Stage.least_for_processes", 0)
    command = ["communities", forest, "--replicates=2", "--sweeps=128", "--store"]
    for workers in 1, 2:
        assert cli(*command, tmp_path / str(workers), "--workers", workers)[0] == 0
    shutil.rmtree(tmp_path / "1" / "runs")
    for lost in "K4-r1-*", "chains-*-0-*":
        next(tmp_path.glob(f"1/shards/{lost}")).unlink()
    progress = cli(*command, tmp_path / "1", "--workers=1")[2]
    assert "1 fits at K = 1, 2, 4 to compute, 5 already done" in progress
    assert "1 sets of chains to compute, 1 already done" in progress
    resumed, shared = (bd.open_run(tmp_path / name) for name in "12")
    for group in "communities", "posterior":
        xr.testing.assert_identical(resumed[group].to_dataset(), shared[group].to_dataset())


@pytest.mark.slow
def test_idle_cores_fit_ahead_and_the_run_is_the_same(forest, tmp_path):
    options = {"replicates": 2, "intervals": "none", "progress": False}
    alone = bd.fit_communities(forest, workers=1, **options)
    with LocalCluster(n_workers=1, threads_per_worker=12, **LOOPBACK) as wide, Client(wide):
        xr.testing.assert_identical(bd.fit_communities(forest, store=tmp_path, **options), alone)
    assert 16 not in alone.K
    assert len(list(tmp_path.glob("shards/K16-*"))) == 2


@pytest.mark.slow
def test_a_fit_ahead_may_fail_unless_the_sweep_needs_it(forest, monkeypatch):
    options = {"replicates": 2, "intervals": "none", "progress": False}
    alone = bd.fit_communities(forest, workers=1, **options)

    def failing(survey, place, k, *others):
        if k == unlucky:
            raise MemoryError
        return replicate.fit(survey, place, k, *others)

    monkeypatch.setattr("biodivdask.analyses.communities.shards.clumps.fit", failing)
    unlucky = 16
    xr.testing.assert_identical(bd.fit_communities(forest, workers=12, **options), alone)
    unlucky = 3
    with pytest.raises(bd.RunError, match="K = 3, replicate 0: MemoryError"):
        bd.fit_communities(forest, workers=12, **options)


@pytest.mark.slow
def test_each_chain_of_a_large_table_is_a_shard(forest, tmp_path, monkeypatch):
    options = {"k": 3, "replicates": 2, "workers": 1, "progress": False}
    usual = bd.fit_posterior(forest, store=tmp_path / "usual", **options)
    monkeypatch.setattr("biodivdask.methods.mixture.clumps.posterior.EFFORT", 1)
    large = bd.fit_posterior(forest, store=tmp_path / "large", **options)
    for name, shards in ("usual", 2), ("large", 4):
        assert len(list(tmp_path.glob(f"{name}/shards/chains-*"))) == shards
    assert large.chains == large.pooled_chains == usual.chains == 4
    assert large.rhat.median() < 1.05
    xr.testing.assert_allclose(large.phi, usual.phi, atol=0.02)


@pytest.mark.slow
def test_a_worker_that_cannot_reach_the_store_sends_its_result(
    inventory, expected, tmp_path, monkeypatch
):
    monkeypatch.setattr("biodivdask.engine.runner.LARGE_RESULT", 0)
    offered = []

    def elsewhere(root):
        offered.append(root)
        raise PermissionError

    monkeypatch.setattr("biodivdask.store.shards.Store", elsewhere)
    fit = bd.fit_communities(inventory, store=tmp_path, workers=1, **SWEEP)
    xr.testing.assert_identical(fit, expected)
    assert offered == [tmp_path] * 16


@pytest.mark.slow
def test_a_shard_that_is_saved_out_of_sight_is_sent_instead(
    inventory, expected, tmp_path, monkeypatch
):
    monkeypatch.setattr("biodivdask.engine.runner.LARGE_RESULT", 0)
    monkeypatch.setattr("biodivdask.engine.runner.save_if_reached", lambda *_: True)
    fit = bd.fit_communities(inventory, store=tmp_path, workers=1, **SWEEP)
    xr.testing.assert_identical(fit, expected)


@pytest.mark.slow
def test_an_existing_scheduler_gets_the_data_once(inventory, expected, cluster, tmp_path, cli):
    assert cli(*arguments(inventory, tmp_path, "--scheduler", cluster.scheduler_address))[0] == 0
    xr.testing.assert_identical(stored(tmp_path), expected)
    with Client(cluster) as client:
        transfers = client.run(lambda dask_worker: len(dask_worker.transfer_incoming_log))
    assert sorted(transfers.values()) == [0, 1]


@pytest.mark.slow
def test_an_existing_scheduler_runs_long_shards_first(inventory, tmp_path, cli):
    # Only on a lone worker do shards end in the order in which they start.
    with LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as lone:
        assert cli(*arguments(inventory, tmp_path, "--scheduler", lone.scheduler_address))[0] == 0
    finished = sorted(tmp_path.glob("shards/K*"), key=lambda path: path.stat().st_mtime_ns)
    assert finished[0].name.startswith("K10-")
    assert finished[-1].name.startswith("K3-")


@pytest.mark.slow
def test_python_uses_the_current_client_and_leaves_it_open(inventory, cluster, tmp_path):
    with Client(cluster) as client:

        def executed():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        before = executed()
        bd.fit_communities(inventory, k=2, replicates=3, intervals="none", store=tmp_path)
        assert executed() - before == 3 + 1


def answers_to_a_stranger(process):
    """What each of its ports says to a client with no key. An open Dask port speaks first."""
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
    for port in (c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN):
        for wrap in lambda plain: plain, trusting.wrap_socket:
            try:
                with wrap(socket.create_connection(port, timeout=20)) as line:
                    line.sendall(b"GET /health HTTP/1.1\r\nHost: here\r\n\r\n")
                    yield line.recv(100)
            except ssl.SSLError, ConnectionError:
                yield b""


@pytest.mark.slow
@pytest.mark.parametrize(("workers", "stop"), [(2, signal.SIGINT), (1, signal.SIGTERM)])
def test_a_run_lets_only_its_owner_in_and_stops_in_the_middle_of_a_shard(
    inventory, tmp_path, workers, stop
):
    endless = ["--k=3", "--replicates=2", "--sweeps=1000000", f"--workers={workers}"]
    command = [sys.executable, "-m", "biodivdask", "communities", inventory, "--store", tmp_path]
    with psutil.Popen(
        [*command, *endless], stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as driver:
        next(line for line in driver.stderr if "chains to compute" in line)
        time.sleep(0.5)
        processes = [driver, *driver.children(recursive=True)]
        addresses = listening(processes)
        try:
            answers = {answer for each in processes for answer in answers_to_a_stranger(each)}
        finally:
            os.killpg(driver.pid, stop)
        _, errors = driver.communicate(timeout=25)
    wait_for(lambda: not any(map(alive, processes)))
    assert (len(processes) > 3) == (workers == 2)
    assert addresses == {"127.0.0.1"}
    assert answers == {b""}
    assert driver.returncode == 130
    assert "Traceback" not in errors


TREE = {"function": "basal_area", "max_groups": 5, "replicates": 2, "permutations": 19}


@pytest.fixture(scope="module")
def expected_tree(inventory):
    return bd.fit_groups(inventory, workers=1, **TREE).load()


@pytest.mark.slow
@pytest.mark.parametrize("split", ["always", "never"])
def test_the_tree_is_the_same_however_the_work_is_shared(inventory, expected_tree, cluster, split):
    alone = bd.fit_groups(inventory, workers=1, split=split, **TREE)
    xr.testing.assert_identical(alone.load(), expected_tree)
    with Client(cluster) as client, get_task_stream(client) as stream:
        shared = bd.fit_groups(inventory, split=split, **TREE)
    xr.testing.assert_identical(shared.load(), expected_tree)
    task = "rss_changes" if split == "always" else "split_here"
    assert len({done["worker"] for done in stream.data if task in done["key"]}) == 2
    assert any("rss_changes" in done["key"] for done in stream.data) == (split == "always")
