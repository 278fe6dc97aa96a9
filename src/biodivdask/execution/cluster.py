"""Connecting to a Dask cluster, or starting one on loopback."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from ..errors import InputError
from ..study import Resources


@contextmanager
def connect(resources: Resources, shards: int, processes: bool) -> Iterator[Client]:
    """The cluster asked for, or else the current client, or else a local cluster.

    Processes scale further than threads, but they import the caller's script again.
    """
    if resources.scheduler:
        try:
            client = Client(resources.scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {resources.scheduler}: {error}"
            ) from None
        with client:
            yield client
    elif not resources.workers and (current := _current_client()):
        yield current
    else:
        cores = min(resources.workers or CPU_COUNT, shards)
        workers = cores if processes else 1
        with (
            # Under Dask's default, malloc maps every array afresh, and fits run slower.
            dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}),
            LocalCluster(
                n_workers=workers,
                threads_per_worker=cores // workers,
                processes=workers > 1,
                # Dask's defaults listen on every interface, and probe a public address.
                protocol="tcp://",
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            ) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            if workers > 1:
                client.run(_leave_ctrl_c_to_the_driver)
            yield client


def _leave_ctrl_c_to_the_driver() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _current_client() -> Client | None:
    try:
        return Client.current()
    except ValueError:
        return None
