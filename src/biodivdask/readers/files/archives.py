"""Opening zips and compressed files."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from fsspec.compression import compr
from fsspec.utils import infer_compression

from ...errors import InputError
from ...limits import require_within

DARWIN_CORE = "meta.xml"


def open_archive(path: Path, opened: ExitStack) -> tuple[zipfile.ZipFile, list[str]]:
    """With its files, less those that macOS adds."""
    archive = opened.enter_context(zipfile.ZipFile(opened.enter_context(path.open("rb"))))
    require_within("bytes unpacked", sum(each.file_size for each in archive.infolist()), path)
    if any(each.flag_bits & 1 for each in archive.infolist()):
        raise InputError(f"{path} needs a password. Unpack it first.")
    files = [each.filename for each in archive.infolist() if not each.is_dir()]
    return archive, [name for name in files if not PurePosixPath(name).name.startswith(".")]


def is_darwin_core(path: Path) -> bool:
    with ExitStack() as opened:
        return path.suffix.lower() == ".zip" and DARWIN_CORE in open_archive(path, opened)[1]


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Unpacked, if its name says that it is compressed."""
    with ExitStack() as opened:
        if path.suffix.lower() == ".zip":
            archive, files = open_archive(path, opened)
            if len(files) != 1:
                raise InputError(f"{path} must hold one table, but it holds {len(files)} files.")
            yield opened.enter_context(archive.open(files[0]))
        else:
            file = opened.enter_context(path.open("rb"))
            yield opened.enter_context(compr[infer_compression(path.name)](file, mode="rb"))
