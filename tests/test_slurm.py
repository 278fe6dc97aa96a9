"""Slurm's commands as small scripts, with a real scheduler and workers. See also on_slurm.py."""

import os
import time

import pytest

import biodivdask as bd
from biodivdask.engine.clusters import slurm
from biodivdask.engine.resources import Cluster, Resources
from biodivdask.engine.runner import Runner
from biodivdask.engine.shards import Cost, Shard
from biodivdask.progress import Progress
from biodivdask.store.shards import ResultsInMemory

COMMANDS = {
    "sbatch": """
        [ "$1" = --test-only ] && exit 0
        [ -e full ] && echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2 && exit 1
        cp "$1" job
        (touch queue/$$; setsid bash job & echo $! >queue/$$; wait; rm queue/$$) >>log 2>&1 &
        until [ -e queue/$$ ]; do sleep 0.01; done
        echo Submitted batch job $$
    """,
    "squeue": "ls queue",
    "scancel": 'kill -9 -- -"$(cat queue/"$1")"',
}


@pytest.fixture
def runner(tmp_path, monkeypatch):
    (tmp_path / "queue").mkdir()
    for name, script in COMMANDS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\ncd '{tmp_path}'\n{script}")
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr("biodivdask.engine.runner.SECONDS_BETWEEN_CHECKS", 0.2)
    monkeypatch.setattr(slurm, "LONGEST_PAUSE", 0.5)

    def on_slurm(walltime):
        here = {"interface": "lo", "folder": tmp_path, "options": {"nanny": False}}
        cluster = Cluster(kind="slurm", workers=1, walltime=walltime, **here)
        return Runner(ResultsInMemory(), Resources(), Progress(False), cluster=cluster)

    return on_slurm


def test_a_job_that_is_refused_after_its_trial_ends_the_run(runner, tmp_path):
    (tmp_path / "full").touch()
    with runner("10") as refused, pytest.raises(bd.RunError, match="QOSMaxSubmitJobPerUserLimit"):
        refused.submit(abs, 1)


@pytest.mark.slow
def test_workers_retire_before_their_walltime_and_are_replaced_while_slurm_allows(runner, tmp_path):
    def outlast_the_first_job(_):
        log = tmp_path / "log"
        if log.read_text().count("Registered to") < 2:
            time.sleep(60)
        return {"jobs": log.read_text().count("Registered to")}

    with runner("00:08") as patient:
        patient.compute(0, [Shard("a", outlast_the_first_job, {}, Cost(), "a")], "fits")
        assert patient.results.load("a", "jobs") == 2
        assert "worker-lifetime-reached" in (tmp_path / "log").read_text()
        with pytest.raises(bd.RunError, match="longer `walltime`"):
            patient.client.cluster.tend(fruitless_seconds=17)
        (tmp_path / "full").touch()
        with pytest.raises(bd.RunError, match="QOSMaxSubmitJobPerUserLimit"):
            patient.compute(0, [Shard("b", lambda _: time.sleep(60), {}, Cost(), "b")], "fits")


@pytest.mark.parametrize(
    ("walltime", "lifetime"),
    [("10", 540), ("1:40", 90), ("01:00:00", 3240), ("1-1", 81000), ("1-0:10", 78300)],
)
def test_a_workers_lifetime_follows_slurms_spellings(walltime, lifetime, tmp_path):
    options = {"cores": 1, "memory": "1GB", "interface": "lo", "worker_extra_args": []}
    folders = {"log_directory": str(tmp_path), "shared_temp_directory": str(tmp_path)}
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with slurm.Jobs(walltime, scheduler_options=quiet, **options, **folders) as jobs:
        assert f"--lifetime={lifetime}s" in jobs.job_script()
