"""Downloading from FIA's DataMart."""

import filecmp
import shutil
import tempfile
import time
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

import platformdirs
import requests
import tenacity

from ...errors import InputError, TransientError
from ...locations import reaching, without_login, writing
from ...progress import Progress
from ..settings import DataMart
from .tables import POPULATION_TABLES, REFERENCE_TABLES, SURVEY_TABLES, tables_in

FRESH = 24 * 3600  # seconds for which a copy serves a command without another download
TIMEOUTS = 30, 300  # seconds to connect, and of silence; a slow download may take any time
WORTH_RETRYING = {404, 408, 416, 425, 429}  # and every 5xx; outages are served as 404
PARTIAL = 206
IF_SERVED = (*POPULATION_TABLES, "PLOTGEOM")
REFERENCE = "REFERENCE"
IF_MOVED = (
    "If it has moved, give its new address as `datamart`; or download the files in a browser, and "
    "give those as the input."
)


class _NotFound(TransientError):
    """An outage, or a table that this DataMart does not have."""


class _Refused(InputError):
    """Asking again will not help."""


def fetch(
    states: list[str], settings: DataMart, progress: Progress, since: float | None = None
) -> list[Path]:
    """A zip of each state's tables, and one of the names of species and forest types.

    Copies that were downloaded after the time `since` are used as they are. Without that, a copy
    serves for a day, and for as long as DataMart is down.
    """
    folder = (settings.downloads or platformdirs.user_cache_path("biodivdask") / "fia").expanduser()
    with reaching(folder, "keep downloads in"):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        for left in folder.glob(".downloading-*"):  # by a download that was killed
            if left.stat().st_mtime < time.time() - 7 * FRESH:
                shutil.rmtree(left, ignore_errors=True)
    copies, is_down = [], False
    for name in *states, REFERENCE:
        copy = folder / f"{name}_tables.zip"
        # A copy whose content is unchanged is left alone, so its origin and time lie beside it.
        stamp, origin = copy.with_name(f".{copy.stem}.origin"), without_login(settings.datamart)
        known = copy.exists() and stamp.exists() and stamp.read_text() == origin
        downloaded = stamp.stat().st_mtime if known else None
        if downloaded and (is_down or downloaded > (since or time.time() - FRESH)):
            progress.say(_using(copy, downloaded))
        else:
            try:
                with writing(folder):
                    changed = _renew(copy, name, settings, progress)
            except (TransientError, _Refused) as error:
                if name != REFERENCE and (since or not downloaded):
                    raise
                going_on = _using(copy, downloaded) if downloaded else "Species will have no names."
                progress.say(f"{error} {going_on}")
                is_down = True
            else:
                progress.say(f"Downloaded {copy.name}: {'new' if changed else 'unchanged'}.")
                stamp.write_text(origin)
        if copy.exists():
            copies.append(copy)
    return copies


def _using(copy: Path, downloaded: float) -> str:
    days = (time.time() - downloaded) / FRESH
    age = f", and so {days:.0f} days old" if days >= 1.5 else ""
    return f"Using {copy.name}, downloaded {time.ctime(downloaded)}{age}."


def _renew(copy: Path, name: str, settings: DataMart, progress: Progress) -> bool:
    """A state's tables replace the copy together, so it never mixes two downloads."""
    files = {f"{name}_{kind}": [f"{name}_{kind}"] for kind in (*SURVEY_TABLES, *IF_SERVED)}
    files = {"FIADB_REFERENCE": list(REFERENCE_TABLES)} if name == REFERENCE else files
    # What the copy has is not given up because of an outage.
    optional = {f"{name}_{kind}" for kind in IF_SERVED} - _tables_of(copy)
    with tempfile.TemporaryDirectory(dir=copy.parent, prefix=".downloading-") as scratch:
        parts = {}
        for file, tables in files.items():
            part = Path(scratch, f"{file}.zip")
            final = (_NotFound, _Refused) if file in optional else ()
            with suppress(*final):
                url = f"{settings.datamart}/CSV/{part.name}"
                _retrying(settings, progress, final)(_download, url, part, tables, progress)
                parts[part] = tables
        if lacking := sorted(set(files) - {part.stem for part in parts}):
            progress.say(f"DataMart has no {', '.join(lacking)}.")
        _pack(parts, draft := Path(scratch, copy.name))
        changed = not (copy.exists() and filecmp.cmp(draft, copy, shallow=False))
        if changed:
            draft.replace(copy)
    return changed


def _retrying(
    settings: DataMart, progress: Progress, final: tuple[type[Exception], ...]
) -> tenacity.Retrying:
    def announce(attempt: tenacity.RetryCallState) -> None:
        error = attempt.outcome and attempt.outcome.exception()
        progress.say(f"{error} Trying again in {attempt.upcoming_sleep:.0f} s.")

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TransientError)
        & tenacity.retry_if_not_exception_type(final),
        stop=tenacity.stop_after_attempt(settings.attempts),
        wait=tenacity.wait_exponential(max=120),
        before_sleep=announce,
        reraise=True,
    )


def _tables_of(copy: Path) -> set[str]:
    if not zipfile.is_zipfile(copy):
        return set()
    with zipfile.ZipFile(copy) as archive:
        return set(_members(archive))


def _download(url: str, path: Path, tables: list[str], progress: Progress) -> None:
    shown = without_login(url)
    try:
        _continue(url, path, progress)
    except requests.HTTPError as error:
        path.unlink(missing_ok=True)
        status = error.response.status_code
        kind = TransientError if status >= 500 or status in WORTH_RETRYING else _Refused
        advice = "" if status >= 500 else f" {IF_MOVED}"
        raise (_NotFound if status == 404 else kind)(
            f"DataMart answered {status} for {shown}.{advice}"
        ) from None
    except requests.RequestException as error:
        raise TransientError(
            f"Could not download {shown}: the connection failed ({type(error).__name__})."
        ) from None
    try:
        _require_whole(path, tables)
    except (InputError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        path.unlink()
        reason = str(error).replace(str(path), path.name).rstrip(".")
        raise TransientError(f"{shown} is not the zip that it should be: {reason}.") from None


def _continue(url: str, path: Path, progress: Progress) -> None:
    """From where an attempt was cut. Pieces of two releases would fail the zip's checksum."""
    have = path.stat().st_size if path.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUTS) as answer:
        answer.raise_for_status()
        size = int(answer.headers.get("Content-Length", 0))
        look = {"unit": "B", "unit_scale": True, "leave": False, "delay": 1}
        with (
            path.open("ab" if answer.status_code == PARTIAL else "wb") as file,
            progress.bar(path.name, total=size, **look) as bar,
        ):
            for chunk in answer.iter_content(1 << 16):
                bar.update(file.write(chunk))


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
