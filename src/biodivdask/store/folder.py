"""The store's folders, and moving finished work into them all at once."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError

Location = str | os.PathLike[str]
RUN = "[0-9]*T*Z.zarr"


class Store:
    def __init__(self, location: Location) -> None:
        if "://" in str(location):
            raise InputError(f"The store must be a folder, not a URL: {location}")
        self.root = Path(location).expanduser()
        self.runs, self.shards, self.drafts = (self.root / n for n in ("runs", "shards", "drafts"))
        self.predictions, self.live = self.root / "predictions", self.root / "live"
        self.remote = False

    def require_writable(self) -> None:
        for folder in self.runs, self.shards, self.drafts:
            try:
                nearest = next(p for p in (folder, *folder.parents) if os.path.lexists(p))
                tempfile.TemporaryFile(dir=nearest).close()
            except OSError as error:
                raise InputError(
                    f"Cannot write to the store {self.root}: {error.strerror}."
                ) from None

    def touch(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"")

    def unfinished(self) -> list[Path]:
        runs = (path for folder in (self.runs, self.predictions) for path in folder.glob(RUN))
        return [path for path in runs if not (path / "zarr.json").exists()]

    def remove(self, path: Path) -> None:
        if path.is_dir():
            (path / "zarr.json").unlink(missing_ok=True)  # from here on, it is no run
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

    @contextmanager
    def drafting(self, final: Path) -> Iterator[Path]:
        """A path to write to, flushed and renamed at the end: `final` is whole or absent."""
        for folder in self.drafts, final.parent:
            folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.drafts, ignore_cleanup_errors=True) as scratch:
            draft = Path(scratch, final.name)
            yield draft
            for path in Path(scratch).rglob("*"):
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
