"""A cluster of pods, through the operator of dask-kubernetes.

Its own KubeCluster and autoscaler speak only plain TCP, so we create the operator's DaskCluster
with TLS in it, and scale its workers from here.
"""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import httpx
import kr8s
from dask.utils import parse_bytes
from dask_kubernetes.operator import make_cluster_spec
from distributed import Client, Security
from kr8s.objects import Secret, Service, new_class

from ...errors import InputError, TransientError
from ...progress import Progress
from ..resources import Cluster

PORT = 8786
SECONDS_TO_START, SECONDS_BETWEEN_SCALINGS = 600, 2
IDLE_SCALINGS = 30  # in a row, before the cluster shrinks
_TLS = ["--tls-ca-file=/tls/cert.pem", "--tls-cert=/tls/cert.pem", "--tls-key=/tls/key.pem"]
# Before it removes a pod, the operator must get an answer from this port. It gets only a 404.
_HTTP = {"scheduler": "0.0.0.0:8787", "worker": "127.0.0.1:0"}
DaskCluster, DaskWorkerGroup = (
    new_class(kind, "kubernetes.dask.org/v1", asyncio=False)
    for kind in ("DaskCluster", "DaskWorkerGroup")
)


def manifest(name: str, settings: Cluster) -> dict[str, Any]:
    cluster = make_cluster_spec(name, settings.image, n_workers=1, env=[], resources={})
    cluster["metadata"]["labels"] = {"app": "biodivdask"}
    memory, address = parse_bytes(settings.memory), f"tls://{name}-scheduler:{PORT}"
    worker = [address, "--name=$(DASK_WORKER_NAME)", f"--nthreads={settings.cores}"]
    commands = {
        "scheduler": ["--host=0.0.0.0", f"--port={PORT}", "--protocol=tls"],
        "worker": [*worker, f"--memory-limit={memory}", "--protocol=tls"],
    }
    for role, command in commands.items():
        pod = cluster["spec"][role]["spec"]
        http = ["--no-dashboard", f"--dashboard-address={_HTTP[role]}"]
        container: dict[str, Any] = {
            "name": role,
            "image": settings.image,
            "command": ["dask", role, *command, *_TLS, *http],
            "env": [{"name": f"DASK_DISTRIBUTED__{role.upper()}__HTTP__ROUTES", "value": "[]"}],
            "resources": {
                "requests": {
                    "cpu": str(settings.cores if role == "worker" else 1),
                    "memory": str(memory),
                },
                "limits": {"memory": str(memory)},
            },
            "volumeMounts": [{"name": "tls", "mountPath": "/tls", "readOnly": True}],
        }
        if role == "scheduler":
            container["ports"] = pod["containers"][0]["ports"]
            container["readinessProbe"] = {"tcpSocket": {"port": PORT}}
        pod |= {"automountServiceAccountToken": False, **settings.options}
        pod["containers"] = [container]
        pod["volumes"] = [{"name": "tls", "secret": {"secretName": name}}]
    return cluster


@contextmanager
def started(settings: Cluster, progress: Progress) -> Iterator[Client]:
    name, security = f"biodivdask-{secrets.token_hex(4)}", Security.temporary()
    keys = {"cert.pem": security.tls_ca_file, "key.pem": security.tls_worker_key}
    with (
        _created(manifest(name, settings), keys, settings.namespace, progress) as (address, scale),
        Client(address, security=security, timeout=60, set_as_default=False) as client,
        _adapting(client, scale, settings),
    ):
        yield client


@contextmanager
def _created(
    spec: dict[str, Any], keys: dict[str, str], namespace: str | None, progress: Progress
) -> Iterator[tuple[str, Callable[[int], None]]]:
    """Gives the scheduler's address, and a function that sets the number of workers."""
    name = spec["metadata"]["name"]
    with ExitStack() as stack:
        try:
            cluster = DaskCluster(spec, namespace=namespace)
            cluster.create()
            stack.callback(cluster.delete)
            owner = {key: cluster.raw[key] for key in ("apiVersion", "kind")}
            owner |= {"name": name, "uid": cluster.metadata.uid}
            metadata = {"name": name, "ownerReferences": [owner]}  # so it goes with the cluster
            Secret({"metadata": metadata, "stringData": keys}, namespace=cluster.namespace).create()
        except (kr8s.ServerError, httpx.HTTPError, ValueError, OSError) as error:
            raise InputError(
                f"Kubernetes did not create the cluster ({error}). It needs a kubeconfig, the Dask "
                "operator, and the role in deploy/kubernetes."
            ) from None
        progress.say(f"Waiting for the scheduler of DaskCluster {name}.")
        service = _when_ready(f"{name}-scheduler", cluster.namespace)
        address = f"{service.name}.{service.namespace}:{PORT}"
        if "KUBERNETES_SERVICE_HOST" not in os.environ:
            address = f"127.0.0.1:{stack.enter_context(service.portforward(PORT, 'auto'))}"
        workers = DaskWorkerGroup(f"{name}-default", namespace=cluster.namespace)
        yield (
            f"tls://{address}",
            lambda count: workers.patch({"spec": {"worker": {"replicas": count}}}),
        )


def _when_ready(name: str, namespace: str | None) -> Any:
    deadline = time.monotonic() + SECONDS_TO_START
    while time.monotonic() < deadline:
        service = Service(name, namespace=namespace)
        if service.exists() and service.ready():
            return service
        time.sleep(1)
    raise TransientError(f"{name} did not start. Is the operator running, and is the image there?")


@contextmanager
def _adapting(client: Client, scale: Callable[[int], None], settings: Cluster) -> Iterator[None]:
    """The operator picks the pods that go, so they go only once all have been idle for a while."""
    fewest, most = settings.jobs
    ended = threading.Event()

    def adapt() -> None:
        count, idle = 1, 0
        while not ended.wait(SECONDS_BETWEEN_SCALINGS):
            with suppress(kr8s.ServerError, kr8s.NotFoundError, httpx.HTTPError, OSError):
                target = client.sync(client.scheduler.adaptive_target)
                idle = 0 if any(client.processing().values()) else idle + 1
                wanted = fewest if idle > IDLE_SCALINGS else max(count, fewest, min(target, most))
                if wanted != count:
                    scale(wanted)
                    count = wanted

    thread = threading.Thread(target=adapt, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(5)
