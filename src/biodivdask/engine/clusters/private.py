"""Dask serves HTTP beside every scheduler and worker, with no password and no way to say no."""

from typing import Any

from distributed import Client, WorkerPlugin

NO_PAGES = {f"distributed.{role}.http.routes": list[str]() for role in ("scheduler", "worker")}


class _NoHttp(WorkerPlugin):
    name = "biodivdask-no-http"

    def setup(self, worker: Any) -> None:
        worker.http_server.stop()


def close_http_ports(client: Client) -> None:
    """Of a cluster whose scheduler is in this process, and of workers that join it later."""

    async def stop() -> None:  # in the scheduler's own thread
        client.cluster.scheduler.http_server.stop()

    client.cluster.sync(stop)
    client.register_plugin(_NoHttp())
