"""Publishing runs, and opening them."""

import html
import json
import platform
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
import zarr

from ..errors import InputError, some
from ..locations import Location, locate, reaching
from .folder import RECORD, RUN, Store
from .schema import FORMAT_VERSION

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


def require_storable(group: xr.Dataset) -> None:
    """Try a group on a store in memory, to fail now and not after the fits."""
    try:
        for name in map(str, group.variables):
            if re.search(r"[/\\]|^\.*$|^__|^zarr\.json$", name):
                raise ValueError(f"{name!r} cannot name a folder in a store")
        trial = zarr.storage.MemoryStore()
        group.to_zarr(trial, zarr_format=3, consolidated=False)
        xr.open_zarr(trial, consolidated=False, chunks=None).load()
    except (TypeError, ValueError) as error:
        reason = " ".join([str(error), *getattr(error, "__notes__", [])]).splitlines()[0]
        raise InputError(f"The store cannot hold this data: {reason}") from error


def publish(
    store: Store, folder: Path, groups: Mapping[str, xr.Dataset], attrs: Mapping[str, Any]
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
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=root), **groups})
    with store.drafting(path := folder / f"{run}.zarr") as draft, warnings.catch_warnings():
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


def latest_attrs(store: Store, study: str | None = None) -> Mapping[str, Any]:
    """The record of the latest run, or of a study's latest; nothing if there is none."""
    records = map(attrs_of, reversed(published(store).values()))
    return next((attrs for attrs in records if study in (None, attrs.get("name"))), {})


def open_run(store: Location, run: str | None = None, *, study: str | None = None) -> xr.DataTree:
    """Open a store's latest run, a study's, the one with this id, or a run's own path, lazily."""
    if (folder := Store.of_run(store)).root != locate(store):
        run = run or locate(store).stem
    if not (paths := published(folder)):
        raise InputError(f"There is no run in {folder.root}.")
    if study and not (run := run or latest_attrs(folder, study).get("id")):
        raise InputError(f"There is no run of the study {study!r} in {folder.root}.")
    if run is not None and run not in paths:
        raise InputError(
            f"There is no run {run!r} in {folder.root}. It has {some(reversed(paths))}."
        )
    return _open(paths[run or max(paths)])


def open_simulation(store: Location, name: str | None = None) -> xr.DataTree:
    """Open a store's latest simulation, the latest of this name, or a simulation's own path."""
    if (folder := Store.of_run(store)).root != locate(store):
        return _open(locate(store))
    paths = reversed(published(folder, folder.simulations).values())
    if not (path := next((p for p in paths if name in (None, attrs_of(p)["name"])), None)):
        raise InputError(f"There is no simulation{f' {name!r}' * bool(name)} in {folder.root}.")
    return _open(path)


def _open(path: Path) -> xr.DataTree:
    attrs = attrs_of(path)
    if attrs["format_version"] > FORMAT_VERSION:
        raise InputError(f"Run {attrs['id']} was written by a newer biodivdask. Upgrade it.")
    groups = xr.open_groups(str(path), engine="zarr", chunks=None)
    for group in groups.values():
        for dim, index in group.indexes.items():
            if group[dim].dtype.kind == "T":  # with NumPy's own strings, idxmax and joins fail
                group.coords[dim] = index.to_numpy(object)
    return Published.from_dict(groups)


class Published(xr.DataTree):
    """A DataTree that also shows its summary in a notebook."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        from ..summary.run import summarise
        from ..summary.simulation import summarise_simulation

        summary = ""
        if self.is_root and "id" in self.attrs:
            with suppress(
                KeyError, ValueError, IndexError, TypeError
            ):  # a selection may lack what it needs
                summary = (summarise_simulation if "simulation" in self.attrs else summarise)(self)
        return f"<pre>{html.escape(summary)}</pre>{super()._repr_html_()}"


def parts_of(run: xr.DataTree) -> dict[str, xr.Dataset]:
    return {name: part.to_dataset() for name, part in run.children.items()}


def runs(store: Location) -> pd.DataFrame:
    """A store's runs by id, oldest first."""
    folder = Store(store)
    folder.require_existing()
    rows = [_listed(open_run(store, run)) for run in published(folder)]
    numbers = ["plots", "species", "replicates", "min_K", "max_K", "selected_K", "selected_sigma"]
    table = pd.DataFrame(
        rows, columns=["id", "study", *numbers, "function", "inputs"], dtype=object
    )
    return table.astype(dict.fromkeys(numbers, "Int64")).set_index("id")


def _listed(run: xr.DataTree) -> dict[str, Any]:
    row = {
        "id": run.attrs["id"],
        "study": run.attrs.get("name"),
        "plots": run["data"].sizes["plot"],
        "species": run["data"].sizes["species"],
        "inputs": input_names(run.attrs),
    }
    if "communities" in run:
        fits = run["communities"].to_dataset()
        row["replicates"], row["selected_K"] = (
            fits.sizes["replicate"],
            int(fits["selected_K"].values),
        )
        row["min_K"], row["max_K"] = fits["K"].values[[0, -1]]
    if "groups" in run:
        tree = run["groups"].to_dataset()
        row["selected_sigma"] = int(tree["selected_sigma"].values)
        row["function"] = ",".join(tree["function"].values)
    return row


def published(store: Store, folder: Path | None = None) -> dict[str, Path]:
    """By id, oldest first. A run's record is the last of it to arrive, and the first to go."""
    with reaching(store.root):
        paths = sorted((folder or store.runs).glob(RUN), key=str)
        return {path.stem: path for path in paths if (path / RECORD).exists()}
