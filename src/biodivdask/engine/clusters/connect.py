"""Connecting to a Dask cluster, or starting one."""

import logging
import signal
import ssl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security

from ...errors import InputError, TransientError
from ...progress import Progress
from ..resources import Cluster
from ..workers import require_same_build
from . import forks
from .private import NO_PAGES, close_http_ports

EXTRAS = {"slurm": "dask_jobqueue", "kubernetes": "dask_kubernetes"}


def require_available(cluster: Cluster) -> None:
    """What can be known before the inputs are read."""
    if cluster.kind in EXTRAS and not find_spec(EXTRAS[cluster.kind]):
        raise InputError(
            f"A {cluster.kind} cluster needs an extra. In the checkout, run: "
            f'pip install ".[{cluster.kind}]"'
        )
    _security(cluster)


def is_ours_here(cluster: Cluster) -> bool:
    return cluster.kind == "local" and bool(cluster.workers or not _current_client())


@contextmanager
def connect(cluster: Cluster, shards: int, processes: bool, progress: Progress) -> Iterator[Client]:
    """The cluster asked for, or else the current client, or else a local cluster."""
    if is_ours_here(cluster):
        with _local(min(cluster.workers or CPU_COUNT, shards), processes) as client:
            yield client
    elif cluster.kind == "local":
        require_same_build(client := Client.current())
        yield client
    else:
        with _elsewhere(cluster, progress) as client:
            require_same_build(client)
            yield client


def _elsewhere(cluster: Cluster, progress: Progress) -> AbstractContextManager[Client]:
    if cluster.kind in EXTRAS:
        return import_module(f".{cluster.kind}", __package__).started(cluster, progress)
    try:
        return Client(
            cluster.scheduler, timeout=10, security=_security(cluster), set_as_default=False
        )
    except (ValueError, TypeError, RuntimeError, ssl.SSLError) as error:
        raise InputError(f"Cannot connect to {cluster.scheduler}: {error}") from None
    except OSError as error:
        raise _Unanswered(f"No Dask scheduler answers at {cluster.scheduler}: {error}") from None


class _Unanswered(InputError, TransientError):
    """A wrong address, or a scheduler that is restarting."""


def _security(cluster: Cluster) -> Security | None:
    if not cluster.tls_ca:
        configured = dask.config.get("distributed.comm.tls.ca-file")
        if str(cluster.scheduler).startswith("tls://") and not configured:
            raise InputError("A tls:// scheduler needs tls_ca, tls_cert and tls_key in [cluster].")
        return None
    files = [cluster.tls_ca, cluster.tls_cert, cluster.tls_key]
    ca, cert, key = (file and str(file) for file in files)
    security = Security(
        require_encryption=True, tls_ca_file=ca, tls_client_cert=cert, tls_client_key=key
    )
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise InputError(f"Cannot use tls_ca, tls_cert and tls_key: {error.strerror}.") from None
    return security


@contextmanager
def _local(cores: int, processes: bool) -> Iterator[Client]:
    """Processes scale further than threads, but they import the caller's script again."""
    workers = cores if processes else 1
    if workers > 1:
        forks.prepare_workers()
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": forks.METHOD}),
        # Under Dask's default, malloc maps every array afresh, and fits run slower.
        dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}),
        # After a laptop has slept, Dask would take the silent workers for dead, and wait for ever.
        dask.config.set({"distributed.scheduler.worker-ttl": None}),
        dask.config.set(NO_PAGES),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=cores // workers,
            processes=workers > 1,
            # Dask's defaults listen on every interface, and probe a public address.
            protocol="tls://",
            host="127.0.0.1",
            security=_own_key(),  # other accounts share the loopback
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        close_http_ports(client)
        if workers > 1:
            client.run(_leave_ctrl_c_to_the_driver)
        try:
            yield client
        except BaseException:  # a kernel cannot be interrupted, and Dask would wait for it
            for worker in cluster.workers.values():
                if workers > 1:
                    cluster.sync(worker.close, timeout=0.2)
                else:
                    cluster.sync(worker.close, executor_wait=False)
            raise


@cache
def _own_key() -> Security:
    return Security.temporary()


def _leave_ctrl_c_to_the_driver() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _current_client() -> Client | None:
    try:
        return Client.current()
    except ValueError:
        return None
