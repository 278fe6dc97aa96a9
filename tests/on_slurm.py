"""Run by deploy/slurm/one-node.sh, which sets Slurm up."""

import os
import subprocess
import time

import pytest

import biodivdask as bd
from biodivdask.engine.resources import Cluster, Resources
from biodivdask.engine.runner import Runner
from biodivdask.engine.shards import Cost, Shard
from biodivdask.progress import Progress
from biodivdask.store.shards import ResultsInMemory

from .clusters import assert_same_cubes, write_study
from .support import wait_for

SLURM = 'kind = "slurm"\nworkers = 2\nmemory = "2GB"\ninterface = "lo"\nfolder = "shared"\n'


def test_slurm_with_a_store_on_s3_gives_the_same_cubes(forest, unbroken, bucket, tmp_path, cli):
    status, _, progress = cli("run", write_study(tmp_path, forest, SLURM), "--store", bucket)
    assert status == 0, progress
    assert_same_cubes(bd.open_run(bucket), unbroken)
    logs = [path.read_text() for path in tmp_path.glob("shared/*/*.err")]
    assert any("Registered to:" in log and "tls://" in log for log in logs)
    assert not any("tcp://" in log for log in logs)
    wait_for(lambda: not subprocess.check_output(["squeue", "--noheader"]), pause=0.5)


def test_work_outlasts_the_walltime(tmp_path):
    def nap(_):
        time.sleep(10)
        return {"job": int(os.environ["SLURM_JOB_ID"])}

    here = {"interface": "lo", "folder": tmp_path, "memory": "2GB"}
    cluster, results = Cluster(kind="slurm", workers=1, walltime="1", **here), ResultsInMemory()
    with Runner(results, Resources(), Progress(False), cluster=cluster) as runner:
        runner.compute(0, [Shard(n, nap, {}, Cost(), n) for n in "abcdefg"], "naps")
    assert len({int(results.load(name, "job")) for name in "abcdefg"}) == 2
    assert any("worker-lifetime-reached" in log.read_text() for log in tmp_path.glob("*/*.err"))


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ('queue = "none"', 2, "Slurm refuses the workers' job"),
        ('options.python = "/bin/false"', 1, "ended before its worker reached the scheduler"),
    ],
)
def test_a_job_that_cannot_run_ends_the_command(forest, tmp_path, cli, line, status, message):
    result = cli("run", write_study(tmp_path, forest, SLURM + line), "--store", tmp_path)
    assert result[0] == status
    assert message in result[2]
