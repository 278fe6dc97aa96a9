"""Who is at work in a store, so that runs of one study take turns and `prune` spares them all.

A claim is a small file, which works on object storage too, where there are no locks. Whoever
writes one and then finds no rival has the turn. Two that find each other both step back.

A claim is renewed while its owner lives, so any machine can tell a dead one by its age. The owner
also holds a lock on its own machine, where a dead claim is therefore known at once. The claim
says in which folder.
"""

import hashlib
import os
import random
import secrets
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from ..errors import InputError, RunError
from ..locations import writing
from .folder import Store

EVERYTHING, NOTHING = "everything", "nothing"
RENEWED, EXPIRES = 20, 300  # seconds; a claim from another machine is judged by its age


@contextmanager
def claimed(store: Store, study_name: str | None, say: Callable[[str], None]) -> Iterator[Path]:
    """Wait for other runs of this study, and for `prune`. Runs with no study never take turns."""
    scope = hashlib.sha256(study_name.encode()).hexdigest()[:12] if study_name else NOTHING
    unused = not store.root.exists()
    try:
        with _own_claim(store, scope) as claim:
            if not _try(store, claim):
                say("Waiting for another run of this study, or for `prune`, to end.")
                while not _try(store, claim):
                    time.sleep(random.uniform(0.2, 2))
            with _renewing(claim):
                yield claim
    finally:
        if unused and not store.remote:  # bad input leaves nothing behind
            with suppress(OSError):
                store.live.rmdir()
                store.root.rmdir()


@contextmanager
def claimed_whole(store: Store) -> Iterator[None]:
    with _own_claim(store, EVERYTHING) as claim:
        if not _try(store, claim):
            raise InputError(f"A run is at work in {store.root}. Try again when it has ended.")
        with _renewing(claim):
            yield


@contextmanager
def _own_claim(store: Store, scope: str) -> Iterator[Path]:
    """Its path, with its lock held. It is not written yet."""
    claim = store.live / f"{scope}.{secrets.token_hex(12)}.claim"
    lock = _lock_of(claim, tempfile.gettempdir())
    try:
        with filelock.FileLock(lock, mode=0o600):
            try:
                yield claim
            finally:
                with suppress(RunError), writing(claim):
                    claim.unlink(missing_ok=True)
    finally:
        lock.unlink(missing_ok=True)


def _lock_of(claim: Path, folder: str) -> Path:
    """Machines may share a folder without sharing its locks, so each knows only its own."""
    return Path(folder, f"biodivdask-{socket.gethostname()}-{claim.stem}.lock")


def _try(store: Store, claim: Path) -> bool:
    with writing(store.root):
        try:
            store.write(claim, tempfile.gettempdirb())
        except FileNotFoundError:  # another run has just tidied the folder away
            return False
    now = claim.stat().st_mtime  # by the store's clock, as the others are
    for other in store.live.glob("*.*.claim"):
        if other.name == claim.name:
            continue
        if not _is_alive(other, now):
            other.unlink(missing_ok=True)
        elif _are_rivals(claim, other):
            claim.unlink(missing_ok=True)
            return False
    return True


def _are_rivals(claim: Path, other: Path) -> bool:
    ours, theirs = (each.name.partition(".")[0] for each in (claim, other))
    of_one_study = ours == theirs and ours != NOTHING
    return of_one_study or EVERYTHING in (ours, theirs)


def _is_alive(claim: Path, now: float) -> bool:
    folder = b""
    try:
        age = now - claim.stat().st_mtime
        with suppress(PermissionError):
            folder = claim.read_bytes()
    except FileNotFoundError:
        return False
    lock = _lock_of(claim, os.fsdecode(folder))
    if not os.access(lock, os.W_OK):  # it is another machine's, or another account's
        return age < EXPIRES
    try:
        with filelock.FileLock(lock, blocking=False):
            claim.unlink(missing_ok=True)  # first, or the next to look would wait for its age
    except filelock.Timeout:
        return True
    lock.unlink(missing_ok=True)
    return False


@contextmanager
def _renewing(claim: Path) -> Iterator[None]:
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(RENEWED):
            with suppress(RunError), writing(claim):
                claim.write_bytes(tempfile.gettempdirb())

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
