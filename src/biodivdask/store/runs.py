"""Publishing runs, and opening them."""

import json
import os
import platform
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xarray as xr
import zarr

from ..errors import DamagedError, InputError, some
from ..locations import Location, in_full, locate, reaching
from .checksums import CheckedStore, Checksums, write_checksums
from .folder import CHECKSUMS, RECORD, RUN_PATTERN, Store, is_published
from .names import with_own_names, with_portable_names

GIVEN_NAMES = "given_names"  # an attribute of an opened run
FORMAT_VERSION = 1
_LIBRARIES = [
    "biodivdask",
    "dask",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "xarray",
    "zarr",
]
_WRITING_THREADS = min(os.process_cpu_count() or 1, 8)  # each holds one fit in memory


def require_storable(part: xr.Dataset) -> None:
    """Try a part on a store in memory, to fail now and not after the fits."""
    try:
        trial = zarr.storage.MemoryStore()
        xr.DataTree(part)  # which refuses a slash in a name
        with_portable_names(part).to_zarr(trial, zarr_format=3, consolidated=False)
        xr.open_zarr(trial, consolidated=False, chunks=None).load()
    except (TypeError, ValueError) as error:
        reason = " ".join([str(error), *getattr(error, "__notes__", [])]).splitlines()[0]
        raise InputError(f"The store cannot hold this data: {reason}") from error


def publish(
    store: Store, folder: Path, parts: Mapping[str, xr.Dataset], attrs: Mapping[str, Any]
) -> Path:
    """Write a run chunk by chunk, show it to readers only once it is whole, and give its path."""
    now = datetime.now(UTC)
    run = f"{now:%Y%m%dT%H%M%S.%f}Z"
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    root = {
        "format_version": FORMAT_VERSION,
        "id": run,
        "created": now.isoformat(timespec="seconds"),
        "versions": json.dumps(versions),
        "checksums": CHECKSUMS,
        **attrs,
    }
    portable = {name: with_portable_names(part) for name, part in parts.items()}
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=root), **portable})
    path = folder / f"{run}.zarr"
    with store.drafting(path) as draft, warnings.catch_warnings():
        # Without consolidated metadata, every plain reader would be warned instead.
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        chunks = tree.to_zarr(draft, zarr_format=3, consolidated=True, compute=False)
        chunks.compute(scheduler="threads", num_workers=_WRITING_THREADS)
        write_checksums(draft)
    return path


def attrs_of(path: Path) -> Mapping[str, Any]:
    return _record(Checksums(path))


def _record(checksums: Checksums) -> Mapping[str, Any]:
    try:
        attrs = json.loads(checksums.read(RECORD))["attributes"]
    except json.JSONDecodeError, UnicodeError, KeyError:
        raise checksums.damage(f"{RECORD} cannot be read") from None
    if "checksums" in attrs and not checksums.exist:
        raise checksums.damage(f"it lacks {CHECKSUMS}")
    return attrs


def records(store: Store) -> Iterator[tuple[Path, Mapping[str, Any]]]:
    """Of the runs whose records are whole, newest first."""
    for path in reversed(published(store).values()):
        with suppress(DamagedError):
            yield path, attrs_of(path)


def is_whole(path: Path) -> bool:
    """This reads the whole run."""
    try:
        _record(checksums := Checksums(path))
        checksums.check_all()
    except DamagedError:
        return False
    return True


def input_names(attrs: Mapping[Any, Any]) -> str:
    names = [Path(path).name for path in json.loads(attrs["study"]).get("inputs", [])]
    return " ".join(names if len(names) <= 5 else [*names[:3], f"+{len(names) - 3}"])


def open_stored(
    location: Location,
    run: str | None = None,
    study: str | None = None,
    suits: Callable[[xr.DataTree], bool] = lambda _: True,
) -> xr.DataTree:
    """Open a store's latest run, a study's, the one with this id, or a run's own path, lazily.

    Runs that do not suit are passed over, unless none does.
    """
    store = Store.of_result(location)
    if store.root != locate(location):
        run = run or locate(location).stem
    if not (paths := published(store)):
        raise InputError(f"There is no run in {store.root}.")
    if run:
        if run not in paths:
            has = some(reversed(paths))
            raise InputError(f"There is no run {run!r} in {store.root}. It has {has}.")
        return open_published(paths[run])
    latest = None
    for path in reversed(paths.values()):
        if not study or attrs_of(path).get("name") == study:
            if suits(opened := open_published(path)):
                return opened
            latest = opened if latest is None else latest
    if latest is None:
        raise InputError(f"There is no run of the study {study!r} in {store.root}.")
    return latest


def open_published(path: Path) -> xr.DataTree:
    checksums = Checksums(locate(in_full(path)))  # it is read later, perhaps from another folder
    attrs = _record(checksums)
    if attrs["format_version"] > FORMAT_VERSION:
        raise InputError(f"Run {attrs['id']} was written by a newer biodivdask. Upgrade it.")
    store: Any = CheckedStore(checksums)
    parts = xr.open_groups(store, engine="zarr", chunks=None, consolidated=True, zarr_format=3)
    for part in parts.values():
        for dim, index in part.indexes.items():
            if part[dim].dtype.kind == "T":  # with NumPy's own strings, idxmax and joins fail
                part.coords[dim] = index.to_numpy(object)
    if (names := Store.of_result(path).names).exists():
        parts["/"].attrs[GIVEN_NAMES] = _as_json(names)
    return xr.DataTree.from_dict({name: with_own_names(part) for name, part in parts.items()})


def _as_json(path: Path) -> str:
    try:
        return json.dumps(dict(json.loads(path.read_bytes())))
    except ValueError, TypeError:
        raise InputError(f"{path} is damaged. Remove it, and give the names again.") from None


def published(store: Store, folder: Path | None = None) -> dict[str, Path]:
    """By id, oldest first."""
    with reaching(store.root):
        paths = sorted((folder or store.runs).glob(RUN_PATTERN), key=str)
        return {path.stem: path for path in paths if is_published(path)}
