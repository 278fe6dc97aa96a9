"""Workers as Slurm jobs, with the scheduler here."""

import logging
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs
from dask_jobqueue import SLURMCluster
from distributed import Client

from ...errors import InputError, RunError
from ...progress import Progress
from ..resources import Cluster


@contextmanager
def started(settings: Cluster, progress: Progress) -> Iterator[Client]:
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Run a Slurm study on a login node.")
    shared = settings.folder or platformdirs.user_cache_path("biodivdask") / "slurm"
    shared.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=shared, prefix=time.strftime("%Y%m%dT%H%M%S-"))).absolute()
    options: dict[str, Any] = {
        "job_name": "biodivdask",
        "cores": settings.cores,
        "processes": 1,
        "memory": settings.memory,
        "queue": settings.queue,
        "account": settings.account,
        "walltime": settings.walltime,
        "interface": settings.interface,
        "log_directory": str(folder),
        "shared_temp_directory": str(folder),  # for a key that lasts as long as the cluster
        "scheduler_options": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "worker_extra_args": ["--no-dashboard", "--dashboard-address=127.0.0.1:0"],
        "silence_logs": logging.CRITICAL,
    }
    try:
        cluster = SLURMCluster(**options | settings.options, security=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"dask-jobqueue refuses [cluster]: {error}") from None
    with cluster, Client(cluster, set_as_default=False) as client:
        # While scaling, Dask would only log a refusal, and wait for ever.
        trial = _ask("sbatch", "--test-only", input=cluster.job_script())
        if trial.returncode:
            raise InputError(f"Slurm refuses the workers' job: {trial.stderr.strip()}")
        progress.say(f"Waiting for Slurm's first worker. The workers' logs go to {folder}.")
        cluster.scale(1)
        _await_worker(cluster, client, folder)
        fewest, most = settings.jobs
        # Between stages the driver works alone, and a job that is let go must queue again.
        cluster.adapt(minimum=fewest, maximum=most, wait_count=60)
        yield client


def _await_worker(cluster: SLURMCluster, client: Client, folder: Path) -> None:
    pause = 0.5
    while not client.nthreads():
        pause = min(1.2 * pause, 30)
        time.sleep(pause)
        for job in [job.job_id for job in cluster.workers.values() if job.job_id]:
            queued = _ask("squeue", "--noheader", "--jobs", job)
            answered = queued.returncode == 0 or "Invalid job" in queued.stderr
            if answered and not queued.stdout.strip():
                raise RunError(
                    f"Slurm job {job} ended before its worker reached the scheduler. See its log "
                    f"in {folder}, and set `interface` to a network that the nodes share."
                )


def _ask(*command: str, input: str | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=input, capture_output=True, text=True, check=False)
