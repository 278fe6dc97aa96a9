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

RUN_PATTERN, RECORD = "[0-9]*T*Z.zarr", "zarr.json"  # without its record, a folder is no run
RUNS = "runs"


def is_result(path: Path, folder: str) -> bool:
    return path.suffix == ".zarr" and path.parent.name == folder


class Store:
    def __init__(self, location: Location) -> None:
        self.root, self.remote = locate(location), is_remote(location)
        self.runs, self.shards = self.root / RUNS, self.root / "shards"
        self.drafts, self.live = self.root / "drafts", self.root / "live"

    @classmethod
    def of_result(cls, location: Location) -> "Store":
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
        return [path for path in runs if not (path / RECORD).exists()]

    def remove(self, path: Path) -> None:
        if not path.is_dir():
            path.unlink(missing_ok=True)
            return
        (path / RECORD).unlink(missing_ok=True)
        if self.remote:
            self._objects.rm(str(path), recursive=True)
        else:
            shutil.rmtree(path)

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
                    _move(draft, final)

    def _upload(self, draft: Path, final: Path) -> None:
        """Objects cannot be renamed, but each arrives whole, so a run's record goes last."""
        if draft.is_dir():
            files = [path for path in draft.rglob("*") if path.is_file() and path != draft / RECORD]
            targets = [f"{final}/{path.relative_to(draft).as_posix()}" for path in files]
            self._objects.put(list(map(str, files)), targets)
            draft, final = draft / RECORD, final / RECORD
        self._objects.put_file(str(draft), str(final))


def _move(draft: Path, final: Path) -> None:
    for path in draft.parent.rglob("*"):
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
