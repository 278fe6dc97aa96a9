"""Who is at work in a store, so that runs of one study take turns and `prune` spares them all.

A claim is an empty file, which works on object storage too, where there are no locks. Whoever
writes one and then finds no rival has the turn. Two that find each other both step back.
"""

import hashlib
import os
import random
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ..errors import InputError, RunError
from ..locations import writing
from .folder import Store

EVERYTHING, NOTHING = "everything", "nothing"
RENEWED, EXPIRES = 20, 300  # seconds; a claim from another machine is judged by its age


@contextmanager
def claimed(store: Store, study: str | None, say: Callable[[str], None]) -> Iterator[None]:
    """Wait for other runs of this study, and for `prune`. Runs with no study never take turns."""
    scope, unused = _short(study) if study else NOTHING, not store.root.exists()
    if not (claim := _try(store, scope)):
        say("Waiting for another run of this study, or for `prune`, to end.")
    while not claim:
        time.sleep(random.uniform(0.2, 2))
        claim = _try(store, scope)
    try:
        with _renewing(claim):
            yield
    finally:
        if unused and not store.remote:  # bad input leaves nothing behind
            with suppress(OSError):
                store.live.rmdir()
                store.root.rmdir()


@contextmanager
def claimed_whole(store: Store) -> Iterator[None]:
    if not (claim := _try(store, EVERYTHING)):
        raise InputError(f"A run is at work in {store.root}. Try again when it has ended.")
    with _renewing(claim):
        yield


def _try(store: Store, scope: str) -> Path | None:
    own = store.live / f"{scope}.{_machine()}.{os.getpid()}.{secrets.token_hex(4)}.claim"
    with writing(store.root):
        try:
            store.touch(own)
        except FileNotFoundError:  # another run has just tidied the folder away
            return None
    now = own.stat().st_mtime  # by the store's clock, as the others are
    for other in store.live.glob("*.*.[0-9]*.*.claim"):
        scopes = {scope, other.name.partition(".")[0]}
        if other.name != own.name and not _alive(other, now):
            other.unlink(missing_ok=True)
        elif other.name != own.name and (EVERYTHING in scopes or scopes == {scope} != {NOTHING}):
            own.unlink(missing_ok=True)
            return None
    return own


def _alive(claim: Path, now: float) -> bool:
    _, machine, pid, *_ = claim.name.split(".")
    try:
        renewed = claim.stat().st_mtime
        if machine != _machine():
            return now - renewed < EXPIRES
        process = psutil.Process(int(pid))
        # A process that is younger than the claim only has the number of the one that made it.
        older = time.time() - process.create_time() > now - renewed - 2
        return older and process.status() != psutil.STATUS_ZOMBIE
    except psutil.AccessDenied:
        return now - renewed < EXPIRES
    except (FileNotFoundError, psutil.NoSuchProcess):
        return False


@contextmanager
def _renewing(claim: Path) -> Iterator[None]:
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(RENEWED):
            with suppress(RunError), writing(claim):
                claim.write_bytes(b"")

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        with suppress(RunError), writing(claim):
            claim.unlink(missing_ok=True)


def _machine() -> str:
    """Containers may share a name, but not each other's process numbers."""
    namespace = Path("/proc/self/ns/pid")
    return _short(f"{socket.gethostname()} {namespace.exists() and namespace.readlink()}")


def _short(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:12]
