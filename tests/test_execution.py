import glob
import os
import signal
import subprocess
import sys

import psutil
import pytest
import xarray as xr
from distributed import Client, get_task_stream

import biodivdask as bd
from biodivdask.simulation import simulate_forest, write_inventory

from .support import alive, listening, wait_for

SWEEP = {"k": "3:10", "replicates": 4, "intervals": "none"}
SHARDS = 32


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
def start(inventory, tmp_path):
    """Start the command on two workers, and return once a path like this is in the store."""
    started = []

    def start(pattern, given=None):
        given = given or arguments(inventory, tmp_path)
        command = [sys.executable, "-m", "biodivdask", *given, "--workers=2"]
        driver = psutil.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
        started.append(driver)
        # Path.glob would raise when a draft is renamed while it looks.
        wait_for(lambda: glob.glob(pattern, root_dir=tmp_path))  # noqa: PTH207
        started.extend(driver.children(recursive=True))
        return driver, started

    yield start
    wait_for(lambda: not any(map(alive, started)))


def test_one_worker_and_two_agree(inventory, expected, tmp_path, cli):
    assert cli(*arguments(inventory, tmp_path, "--workers", 2))[0] == 0
    xr.testing.assert_identical(stored(tmp_path), expected)
    xr.testing.assert_identical(bd.fit_communities(inventory, workers=2, **SWEEP), expected)


def test_an_existing_scheduler_gets_the_data_once_and_long_shards_first(
    inventory, expected, cluster, tmp_path, cli
):
    assert cli(*arguments(inventory, tmp_path, "--scheduler", cluster.scheduler_address))[0] == 0
    xr.testing.assert_identical(stored(tmp_path), expected)
    with Client(cluster) as client:
        transfers = client.run(lambda dask_worker: len(dask_worker.transfer_incoming_log))
    assert sorted(transfers.values()) == [0, 1]
    finished = sorted(tmp_path.glob("shards/K*"), key=lambda path: path.stat().st_mtime_ns)
    assert finished[0].name.startswith("K10-")
    assert finished[-1].name.startswith("K3-")


def test_python_uses_the_current_client_and_leaves_it_open(inventory, cluster, tmp_path):
    with Client(cluster) as client:

        def executed():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        before = executed()
        bd.fit_communities(inventory, k=2, replicates=3, intervals="none", store=tmp_path)
        assert executed() - before == 3 + 1


@pytest.mark.parametrize("moment", ["shards/K8-*", "drafts/*/*.zarr/zarr.json"])
def test_a_rerun_after_kill_9_gives_the_unbroken_run(
    inventory, expected, start, tmp_path, cli, moment
):
    driver, _ = start(moment)
    driver.send_signal(signal.SIGKILL)
    driver.communicate()
    done = len(list(tmp_path.glob("shards/K*")))
    assert bd.runs(tmp_path).empty
    status, _, progress = cli(*arguments(inventory, tmp_path))
    assert status == 0
    assert f"{SHARDS - done} fits to compute, {done} already done" in progress
    xr.testing.assert_identical(stored(tmp_path), expected)


def test_a_run_listens_on_loopback_only_and_stops_on_ctrl_c(start):
    driver, processes = start("shards/K*")
    addresses = listening(processes)
    os.killpg(driver.pid, signal.SIGINT)
    _, errors = driver.communicate()
    assert addresses == {"127.0.0.1"}
    assert driver.returncode == 130
    assert "Traceback" not in errors


TREE = {"function": "basal_area", "max_groups": 5, "replicates": 2, "permutations": 19}


def tree_arguments(inventory, store):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in TREE.items()]
    return ["groups", inventory, "--store", store, *flags]


@pytest.fixture(scope="module")
def expected_tree(inventory):
    return bd.fit_groups(inventory, workers=1, **TREE).load()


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


def test_finished_levels_survive_kill_9(inventory, expected_tree, start, tmp_path, cli):
    given = tree_arguments(inventory, tmp_path)
    driver, _ = start("shards/level-3-*", [*given, "--split=always"])
    driver.send_signal(signal.SIGKILL)
    driver.communicate()
    assert bd.runs(tmp_path).empty
    done = len(list(tmp_path.glob("shards/level-*")))
    status, _, progress = cli(*given)
    assert status == 0
    assert progress.count("Searching the tree's level") == 4 - done
    xr.testing.assert_identical(bd.open_run(tmp_path)["groups"].to_dataset(), expected_tree)
