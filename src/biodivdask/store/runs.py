"""Publishing runs, and opening them."""

import json
import platform
import re
import warnings
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xarray as xr
import zarr

from ..errors import InputError, some
from ..locations import Location, locate, reaching
from .folder import RECORD, RUN_PATTERN, Store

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
_WRITING_THREADS = 2  # each holds one fit in memory


def require_storable(part: xr.Dataset) -> None:
    """Try a part on a store in memory, to fail now and not after the fits."""
    try:
        for name in map(str, part.variables):
            if re.search(r"[/\\]|^\.*$|^__|^zarr\.json$", name):
                raise ValueError(f"{name!r} cannot name a folder in a store")
        trial = zarr.storage.MemoryStore()
        part.to_zarr(trial, zarr_format=3, consolidated=False)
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
        **attrs,
    }
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=root), **parts})
    path = folder / f"{run}.zarr"
    with store.drafting(path) as draft, warnings.catch_warnings():
        # Without consolidated metadata, every plain reader would be warned instead.
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        chunks = tree.to_zarr(draft, zarr_format=3, consolidated=True, compute=False)
        chunks.compute(scheduler="threads", num_workers=_WRITING_THREADS)
    return path


def attrs_of(path: Path) -> Mapping[str, Any]:
    try:
        with reaching(path):
            return json.loads((path / RECORD).read_bytes())["attributes"]
    except (json.JSONDecodeError, UnicodeError, KeyError):
        raise InputError(f"The run {path} is damaged. Restore it, or remove it.") from None


def input_names(attrs: Mapping[Any, Any]) -> str:
    names = [Path(path).name for path in json.loads(attrs["study"]).get("inputs", [])]
    return " ".join(names if len(names) <= 5 else [*names[:3], f"+{len(names) - 3}"])


def latest_attrs(store: Store, name: str | None = None) -> Mapping[str, Any]:
    """The record of the latest run, or of a study's latest; nothing if there is none."""
    records = map(attrs_of, reversed(published(store).values()))
    return next((attrs for attrs in records if name is None or attrs.get("name") == name), {})


def open_stored(
    location: Location, run: str | None = None, study: str | None = None
) -> xr.DataTree:
    """Open a store's latest run, a study's, the one with this id, or a run's own path, lazily."""
    store = Store.of_result(location)
    if store.root != locate(location):
        run = run or locate(location).stem
    if not (paths := published(store)):
        raise InputError(f"There is no run in {store.root}.")
    if study and not run:
        run = latest_attrs(store, study).get("id")
        if not run:
            raise InputError(f"There is no run of the study {study!r} in {store.root}.")
    if run is not None and run not in paths:
        raise InputError(
            f"There is no run {run!r} in {store.root}. It has {some(reversed(paths))}."
        )
    return open_published(paths[run or max(paths)])


def open_published(path: Path) -> xr.DataTree:
    attrs = attrs_of(path)
    if attrs["format_version"] > FORMAT_VERSION:
        raise InputError(f"Run {attrs['id']} was written by a newer biodivdask. Upgrade it.")
    parts = xr.open_groups(str(path), engine="zarr", chunks=None)
    for part in parts.values():
        for dim, index in part.indexes.items():
            if part[dim].dtype.kind == "T":  # with NumPy's own strings, idxmax and joins fail
                part.coords[dim] = index.to_numpy(object)
    return xr.DataTree.from_dict(parts)


def published(store: Store, folder: Path | None = None) -> dict[str, Path]:
    """By id, oldest first. A run's record is the last of it to arrive, and the first to go."""
    with reaching(store.root):
        paths = sorted((folder or store.runs).glob(RUN_PATTERN), key=str)
        return {path.stem: path for path in paths if (path / RECORD).exists()}
