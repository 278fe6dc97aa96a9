"""Inputs as files on this machine."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..locations import locate, reaching
from ..progress import Progress
from .fia.states import is_download, states_named
from .settings import DataMart


def local_files(
    sources: Sequence[str], settings: DataMart, progress: Progress, since: float | None = None
) -> list[Path]:
    """Download what `fia:` names, once the other inputs are known to exist."""
    paths = [locate(source) for source in sources if not is_download(source)]
    for path in paths:
        with reaching(path):
            if not path.exists():
                raise InputError(f"There is no file or folder {path}.")
    if wanted := [source for source in sources if is_download(source)]:
        from .fia.datamart import fetch  # its libraries are slow to import

        paths += fetch(states_named(wanted), settings, progress, since)
    return paths
