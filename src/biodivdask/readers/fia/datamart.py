"""Downloading from FIA's DataMart."""

import filecmp
import shutil
import tempfile
import time
import zipfile
import zlib
from pathlib import Path, PurePosixPath

import platformdirs
import pooch
import requests
import tenacity

from ...errors import InputError, TransientError
from ...locations import reaching, without_login, writing
from ...progress import Progress
from ..settings import DataMart
from .tables import REFERENCE_TABLES, SURVEY_TABLES, tables_in

FRESH = 24 * 3600  # seconds for which a copy serves a command without another download
TIMEOUTS = 30, 300  # seconds to connect, and of silence; a slow download may take any time
WORTH_RETRYING = {408, 425, 429}  # and every 5xx


def fetch(
    states: list[str], settings: DataMart, progress: Progress, since: float | None = None
) -> list[Path]:
    """A zip of each state's three tables, and one of the names of species and forest types.

    Copies that were downloaded after the time `since` are used as they are.
    """
    since = time.time() - FRESH if since is None else since
    folder = (settings.downloads or platformdirs.user_cache_path("biodivdask") / "fia").expanduser()
    with reaching(folder, "keep downloads in"):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        for left in folder.glob(".downloading-*"):  # by a download that was killed
            if left.stat().st_mtime < time.time() - 7 * FRESH:
                shutil.rmtree(left, ignore_errors=True)
    bundles = {}  # each copy's downloads, and the tables that each of those holds
    for state in states:
        names = [f"{state}_{kind}" for kind in SURVEY_TABLES]
        bundles[state] = {name: [name] for name in names}
    bundles["REFERENCE"] = {"FIADB_REFERENCE": list(REFERENCE_TABLES)}
    copies = [folder / f"{name}_tables.zip" for name in bundles]
    for copy, files in zip(copies, bundles.values(), strict=True):
        # A copy whose content is unchanged is left alone, so its origin and time lie beside it.
        stamp, origin = copy.with_name(f".{copy.stem}.origin"), without_login(settings.datamart)
        known = copy.exists() and stamp.exists() and stamp.read_text() == origin
        if known and stamp.stat().st_mtime > since:
            progress.say(f"Using {copy.name}, downloaded {time.ctime(stamp.stat().st_mtime)}.")
        else:
            with writing(folder):
                changed = _renew(copy, files, settings, progress)
            progress.say(f"Downloaded {copy.name}: {'new' if changed else 'unchanged'}.")
            stamp.write_text(origin)
    return copies


def _renew(copy: Path, files: dict[str, list[str]], settings: DataMart, progress: Progress) -> bool:
    """A state's tables replace the copy together, so it never mixes two downloads."""

    def announce(attempt: tenacity.RetryCallState) -> None:
        error = attempt.outcome and attempt.outcome.exception()
        progress.say(f"{error} Trying again in {attempt.upcoming_sleep:.0f} s.")

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(settings.attempts),
        wait=tenacity.wait_exponential(max=120),
        before_sleep=announce,
        reraise=True,
    )
    with tempfile.TemporaryDirectory(dir=copy.parent, prefix=".downloading-") as scratch:
        parts = {Path(scratch, f"{file}.zip"): tables for file, tables in files.items()}
        for part, tables in parts.items():
            retrying(_download, f"{settings.datamart}/CSV/{part.name}", part, tables, progress)
        _pack(parts, draft := Path(scratch, copy.name))
        changed = not (copy.exists() and filecmp.cmp(draft, copy, shallow=False))
        if changed:
            draft.replace(copy)
    return changed


def _download(url: str, path: Path, tables: list[str], progress: Progress) -> None:
    shown = without_login(url)
    try:
        with progress.bar(
            path.name, total=1, unit="B", unit_scale=True, leave=False, delay=1
        ) as bar:
            pooch.HTTPDownloader(bar, chunk_size=1 << 16, timeout=TIMEOUTS)(url, path, None)
    except requests.HTTPError as error:
        status = error.response.status_code
        if status >= 500 or status in WORTH_RETRYING:
            raise TransientError(f"DataMart answered {status} for {shown}.") from None
        raise InputError(
            f"DataMart answered {status} for {shown}. If it has moved, give its new address "
            "as `datamart`; or download the files in a browser, and give those as the input."
        ) from None
    except requests.RequestException as error:
        raise TransientError(
            f"Could not download {shown}: the connection failed ({type(error).__name__})."
        ) from None
    try:
        _require_whole(path, tables)
    except (InputError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        reason = str(error).replace(str(path), path.name).rstrip(".")
        raise TransientError(f"{shown} is not the zip that it should be: {reason}.") from None


def _require_whole(path: Path, tables: list[str]) -> None:
    with zipfile.ZipFile(path) as archive:
        if missing := set(tables) - set(_members(archive)):
            raise InputError(f"it holds no {min(missing)}.csv")
        if archive.testzip():
            raise InputError("it fails its checksum")
    with tables_in(path) as found:
        for table in found:
            table.require_usable()
            if not sum(map(len, table.batches(table.used))):
                raise InputError(f"{table.name} has no rows")


def _pack(parts: dict[Path, list[str]], path: Path) -> None:
    """With no times in it, so that the same tables give the same bytes however they were zipped."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for part, tables in parts.items():
            with zipfile.ZipFile(part) as archive:
                for table in tables:
                    with (
                        archive.open(_members(archive)[table]) as source,
                        packed.open(f"{table}.csv", "w", force_zip64=True) as target,
                    ):
                        shutil.copyfileobj(source, target, 1 << 20)


def _members(archive: zipfile.ZipFile) -> dict[str, str]:
    files = {name: PurePosixPath(name.upper()) for name in archive.namelist()}
    return {file.stem: name for name, file in files.items() if file.suffix == ".CSV"}
