"""The store's folders, and moving finished work into them all at once."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..locations import Location, is_remote, locate, reaching, writing

RUN_PATTERN, RECORD, CHECKSUMS = "[0-9]*T*Z.zarr", "zarr.json", "SHA256SUMS"
# The last files of a result to arrive, and the first to go. With only one, it is a damaged result.
SEALS = CHECKSUMS, RECORD
RUNS = "runs"


def is_result(path: Path, folder: str) -> bool:
    return path.suffix == ".zarr" and path.parent.name == folder


def is_published(path: Path) -> bool:
    return any((path / name).exists() for name in reversed(SEALS))


def write_whole(path: Path, content: bytes) -> None:
    """For a file outside a store. A write that fails leaves the earlier one."""
    with writing(path):
        if is_remote(path):
            path.write_bytes(content)
            return
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
            (draft := Path(scratch, path.name)).write_bytes(content)
            move_whole(draft, path)


class Store:
    def __init__(self, location: Location) -> None:
        self.root, self.remote = locate(location), is_remote(location)
        self.runs, self.shards = self.root / RUNS, self.root / "shards"
        self.drafts, self.live = self.root / "drafts", self.root / "live"
        self.names = self.root / "names.json"  # that the user gave; runs themselves never alter

    @classmethod
    def of_result(cls, location: Location) -> Store:
        """From a store, or the path of one of its runs."""
        path = locate(location)
        return cls(path.parent.parent if is_result(path, RUNS) else path)

    @property
    def _objects(self) -> Any:
        return self.root.fs  # type: ignore[attr-defined]

    def require_writable(self) -> None:
        with reaching(self.root, "write to the store"):
            if self.remote:
                (trial := self.live / f"trial-{secrets.token_hex(4)}").write_bytes(b"")
                trial.unlink()
                return
            for folder in self.runs, self.shards, self.drafts, self.live:
                nearest = next(p for p in (folder, *folder.parents) if os.path.lexists(p))
                tempfile.TemporaryFile(dir=nearest).close()

    def require_existing(self) -> None:
        with reaching(self.root):
            if not self.root.is_dir():
                raise InputError(f"There is no store at {self.root}.")

    def report(self, run: str) -> Path:
        return self.root / "reports" / f"{run}.html"

    def write(self, path: Path, content: bytes) -> None:
        if not self.remote:
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def unfinished(self, folders: Iterable[str]) -> list[Path]:
        runs = (path for folder in folders for path in (self.root / folder).glob(RUN_PATTERN))
        return [path for path in runs if not is_published(path)]

    def remove(self, path: Path) -> None:
        if not path.is_dir():
            path.unlink(missing_ok=True)
            return
        for name in SEALS:
            (path / name).unlink(missing_ok=True)
        if self.remote:
            self._objects.rm(str(path), recursive=True)
        else:
            shutil.rmtree(path)

    def set_aside(self, run: Path) -> Path:
        """Out of the readers' way, with whatever can still be saved of it."""
        aside = self.root / "damaged" / run.name
        with writing(self.root):
            if self.remote:
                names = [key.partition(run.name)[2] for key in self._objects.find(str(run))]
                self._objects.copy([f"{run}{n}" for n in names], [f"{aside}{n}" for n in names])
                self.remove(run)
            else:
                aside.parent.mkdir(exist_ok=True)
                shutil.move(run, aside)
        return aside

    @contextmanager
    def drafting(self, final: Path) -> Iterator[Path]:
        """A path on this machine to write to. In the end, `final` is whole or absent."""
        with writing(self.root):
            if not self.remote:
                self.drafts.mkdir(parents=True, exist_ok=True)
                final.parent.mkdir(parents=True, exist_ok=True)
            drafts = None if self.remote else self.drafts
            with tempfile.TemporaryDirectory(dir=drafts, ignore_cleanup_errors=True) as scratch:
                draft = Path(scratch, final.name)
                yield draft
                if self.remote:
                    self._upload(draft, final)
                else:
                    move_whole(draft, final)

    def _upload(self, draft: Path, final: Path) -> None:
        """Objects cannot be renamed, but each arrives whole."""
        if draft.is_file():
            self._objects.put_file(str(draft), str(final))
            return
        names = {path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file()}
        for batch in names - set(SEALS), SEALS:
            self._objects.put([str(draft / n) for n in batch], [f"{final}/{n}" for n in batch])


def move_whole(draft: Path, final: Path) -> None:
    for path in draft, *draft.rglob("*"):
        _flush(path)
    draft.replace(final)
    _flush(final.parent)


def _flush(path: Path) -> None:
    if path.is_file() or os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(path, os.O_RDWR if path.is_file() else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
