"""The user's Prefect server, or else one of our own: on loopback, with a password."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import psutil
import requests
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    PREFECT_UI_URL,
    get_current_settings,
    temporary_settings,
)

from ..errors import InputError, RunError
from ..locations import reaching

USUAL_PORT, SECONDS_TO_START = 4200, 180
# Prefect's own command, which ends when its input closes: with us, even after `kill -9`.
_SERVER = """
import os, runpy, signal, threading
def end_with_parent():
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)
threading.Thread(target=end_with_parent, daemon=True).start()
runpy.run_module("prefect", run_name="__main__")
"""


@contextmanager
def prefect_server(folder: Path, port: int | None, may_join: bool) -> Iterator[None]:
    """`folder` holds the database, the password and the log of a server of our own."""
    if get_current_settings().api.url:
        _require_answer()
        yield
        return
    with reaching(folder, "keep a server in"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        password, address = _password(folder / "password"), folder / "address"
    lock = filelock.FileLock(folder / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        if not (may_join and address.exists()):
            raise InputError(
                f"Another command is running this study's server, in {folder}."
            ) from None
        with _using(address.read_text(), password):
            yield
        return
    try:
        with _on_a_free_port(folder, port, password) as url, _using(url, password):
            address.write_text(url)
            print(f"Prefect UI: {url}\nIts password is in {folder / 'password'}", file=sys.stderr)
            yield
    finally:
        address.unlink(missing_ok=True)
        lock.release()


def _require_answer() -> None:
    from prefect.client.orchestration import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flow_runs(limit=1)
    except Exception as error:
        refused = getattr(getattr(error, "response", None), "status_code", None) in (401, 403)
        raise InputError(
            "The Prefect server at PREFECT_API_URL "
            + (
                "refused us. Set its password as PREFECT_API_AUTH_STRING."
                if refused
                else f"does not answer ({type(error).__name__}). Unset that to get a server here."
            )
        ) from None


def _password(path: Path) -> str:
    if not path.exists() or not path.read_text().strip():
        path.touch(0o600)
        path.chmod(0o600)
        path.write_text(f"admin:{secrets.token_urlsafe(24)}")
    return path.read_text().strip()


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [USUAL_PORT, 0]:
        with suppress(OSError, OverflowError), socket.create_server(("127.0.0.1", port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"Port {wanted} is not free.")


@contextmanager
def _on_a_free_port(folder: Path, wanted: int | None, password: str) -> Iterator[str]:
    """Another server may take the port while ours starts, as when two schedules start at boot."""
    with ExitStack() as running:
        try:
            url = running.enter_context(_started(folder, port := _free_port(wanted), password))
        except RunError:
            if (other := _free_port(wanted)) == port:
                raise
            url = running.enter_context(_started(folder, other, password))
        yield url


@contextmanager
def _started(folder: Path, port: int, password: str) -> Iterator[str]:
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    settings = {
        "PREFECT_HOME": str(folder),
        "PREFECT_API_URL": f"{url}/api",
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": url,
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    start = ["server", "start", "--host=127.0.0.1", f"--port={port}", "--analytics-off"]
    with (
        log.open("w") as output,
        subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVER, *start],
            env=os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # after Ctrl-C, a schedule still needs it to pause
        ) as server,
    ):
        deadline = time.monotonic() + SECONDS_TO_START
        while not (_listens(server.pid, port) and _healthy(url)):
            if server.poll() is not None or time.monotonic() > deadline:
                server.kill()
                raise RunError(f"The Prefect server did not start. Its log is {log}.")
            time.sleep(0.1)
        yield url


def _listens(pid: int, port: int) -> bool:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return any(
            each.status == psutil.CONN_LISTEN and each.laddr.port == port
            for own in (process, *process.children(recursive=True))
            for each in own.net_connections("tcp")
        )
    return False


def _healthy(url: str) -> bool:
    with suppress(requests.RequestException), requests.Session() as session:
        session.trust_env = False  # a proxy cannot reach our loopback
        return session.get(f"{url}/api/health", timeout=2).ok
    return False


@contextmanager
def _using(url: str, password: str) -> Iterator[None]:
    settings: dict[Any, str] = {
        PREFECT_API_URL: f"{url}/api",
        PREFECT_UI_URL: url,
        PREFECT_API_AUTH_STRING: password,
    }
    with _loopback_unproxied(), temporary_settings(settings):
        try:
            yield
        finally:
            APILogWorker.drain_all(timeout=10)
            EventsWorker.drain_all(timeout=10)


@contextmanager
def _loopback_unproxied() -> Iterator[None]:
    """A proxy must not see the password. Programs differ in which spelling they read."""
    before = {name: os.environ.get(name) for name in ("no_proxy", "NO_PROXY")}
    for name, own in before.items():
        hosts = own or before["no_proxy"] or before["NO_PROXY"] or ""
        if hosts.strip() != "*":  # which means every host only if it stands alone
            hosts = f"{hosts},127.0.0.1".lstrip(",")
        os.environ[name] = hosts
    try:
        yield
    finally:
        for name, own in before.items():
            if own is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = own
