"""Workers as Slurm jobs, with the scheduler here."""

import logging
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import dask.config
import platformdirs
from dask_jobqueue.slurm import SLURMCluster, SLURMJob
from distributed import Client, Status

from ...errors import InputError, RunError, TransientError
from ...progress import Progress
from ..resources import Cluster
from .private import NO_PAGES, close_http_ports

LIFETIME, STAGGER = 0.9, 0.03  # of the walltime: Dask blames a worker's shards if Slurm kills it
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 30  # seconds between questions to Slurm


class _Job(SLURMJob):
    refusal = ""

    async def start(self) -> None:
        try:
            await super().start()
        except RuntimeError as error:  # which Dask would only log, and then wait for ever
            self.refusal = str(error).rpartition("stderr:")[2].strip()
            self.status = Status.running


class _Submission(NamedTuple):
    """Not the job itself: Dask cannot close while anyone holds one."""

    job_id: str | None
    refusal: str


class Jobs(SLURMCluster):
    job_cls = _Job

    def __init__(self, walltime: str, **options: Any) -> None:
        self._seconds, self._logs = _in_seconds(walltime), options["log_directory"]
        self._jobs: dict[str, _Submission] = {}
        self._have_worked: set[str] = set()
        self._asked, self._pause = time.monotonic(), FIRST_PAUSE
        retiring = [
            f"--lifetime={LIFETIME * self._seconds:.0f}s",
            f"--lifetime-stagger={STAGGER * self._seconds:.0f}s",
        ]
        options["worker_extra_args"] = [*retiring, *options["worker_extra_args"]]
        super().__init__(walltime=walltime, security=True, **options)

    def tend(self, fruitless_seconds: float = 0) -> None:
        """Make room for new jobs in the place of ended ones, which Dask would go on counting."""
        if self._seconds and fruitless_seconds > 2 * self._seconds:
            raise RunError("No shard ends within a job's walltime. Give a longer `walltime`.")
        self._jobs |= {n: _Submission(j.job_id, j.refusal) for n, j in self.workers.copy().items()}
        self._have_worked |= set(self.scheduler.aliases.copy())
        if time.monotonic() < self._asked + self._pause:
            return
        self._asked, self._pause = time.monotonic(), min(1.2 * self._pause, LONGEST_PAUSE)
        queue = _ask("squeue", "--me", "--all", "--noheader", "--format=%i")
        ended = {
            name: job
            for name, job in self._jobs.items()
            if not job.job_id or (not queue.returncode and job.job_id not in queue.stdout.split())
        }
        if ended and len(ended) == len(self._jobs) and self._have_worked.isdisjoint(ended):
            raise self._failure(next(iter(ended.values())))
        for name in ended:
            del self._jobs[name]
            self._have_worked.discard(name)  # Dask gives the name to a later job
        if ended:
            self.sync(self.scale_down, list(ended))

    def _failure(self, job: _Submission) -> RunError:
        if job.job_id is None:
            return TransientError(f"Slurm refuses the workers' job: {job.refusal}")
        return RunError(
            f"Slurm job {job.job_id} ended before its worker reached the scheduler. See its log "
            f"in {self._logs}, and set `interface` to a network that the nodes share."
        )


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
        with dask.config.set(NO_PAGES):
            cluster = Jobs(**options | settings.options)
    except (TypeError, ValueError) as error:
        raise InputError(f"dask-jobqueue refuses [cluster]: {error}") from None
    with cluster, Client(cluster, set_as_default=False) as client:
        close_http_ports(client)
        trial = _ask("sbatch", "--test-only", input=cluster.job_script())
        if trial.returncode:
            raise InputError(f"Slurm refuses the workers' job: {trial.stderr.strip()}")
        progress.say(f"Waiting for Slurm's first worker. The workers' logs go to {folder}.")
        fewest, most = settings.jobs
        # Between stages the driver works alone, and a job that is let go must queue again.
        cluster.adapt(minimum=fewest, maximum=most, wait_count=60)
        while not client.nthreads():
            time.sleep(FIRST_PAUSE)
            cluster.tend()
        yield client


def _in_seconds(walltime: str) -> int:
    """Slurm reads 30 and 30:00 as minutes, but 1-12 as a day and a half. No limit is 0."""
    if walltime.upper() in ("UNLIMITED", "INFINITE"):
        return 0
    if not (found := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", walltime)):
        raise ValueError(f"give a walltime such as '04:00:00' or '1-12', not {walltime!r}")
    days, clock = found[1], list(map(int, found[2].split(":")))
    units = (3600, 60, 1) if days or len(clock) == 3 else (60, 1)
    return 86400 * int(days or 0) + sum(n * unit for n, unit in zip(clock, units, strict=False))


def _ask(*command: str, input: str | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=input, capture_output=True, text=True, check=False)
