"""A study's inputs, whichever kind they are."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import xarray as xr
from scipy import sparse

from ..errors import InputError
from ..limits import require_shape
from ..progress import Progress
from ..settings import Settings
from ..study import Change, Grouping, Study, TableLayout
from .dataset import from_matrix, read_with
from .fetch import local_files
from .fia.read import read_release
from .fia.states import is_download
from .fia.tables import Release, find_tables, looks_like_fia
from .filters import filtered
from .species import with_unsurveyed
from .table import read_layout
from .windows import split_by_year

Data: TypeAlias = (
    xr.Dataset
    | xr.DataArray
    | xr.DataTree
    | pd.DataFrame
    | sparse.sparray
    | sparse.spmatrix
    | str
    | os.PathLike[str]
)


def as_dataset(data: Data, groups: Grouping | None = None) -> xr.Dataset:
    match data:
        case xr.Dataset():
            return data
        case xr.DataTree():
            return data.to_dataset()
        case xr.DataArray():
            if len(others := [dim for dim in data.dims if dim != "species"]) == 1 < data.ndim:
                data = data.rename({others[0]: "plot"})
            return data.to_dataset(name="counts")
        case sparse.sparray() | sparse.spmatrix() if data.ndim == 2:
            require_shape(*data.shape)
            counts = sparse.csr_array(data, dtype=float, copy=True)
            counts.sum_duplicates()
            return from_matrix(counts, *map(range, counts.shape)).assign_attrs(numbered=1)
        case pd.DataFrame():
            return read_layout(data, TableLayout(), _wanted_columns(groups, None))
        case str() | os.PathLike():
            return read_inputs(Study.checked(inputs=data, groups=groups))[-1]
    raise InputError(
        f"Give a Dataset, a DataFrame, a sparse matrix or one path, not a {type(data).__name__}."
    )


def as_windows(data: Data, change: Change) -> list[xr.Dataset]:
    if isinstance(data, str | os.PathLike):
        return read_inputs(Study.checked(inputs=data, change=change))
    if isinstance(data, pd.DataFrame):
        data = read_layout(data, TableLayout(), _wanted_columns(None, change), change.time)
    return split_by_year(as_dataset(data), change)


def read_inputs(
    study: Study,
    paths: list[Path] | None = None,
    prepare: Callable[[Release], Release] = lambda release: release,
) -> list[xr.Dataset]:
    """The data to fit, after its baseline if the study has one. `paths` are its fetched inputs."""
    paths, change = paths or fetch_inputs(study, Progress()), study.change
    if len(paths) > 1 or looks_like_fia(paths[0]):
        _refuse(study.table, "tables, but the input is read as FIA data")
        with find_tables(paths) as release:
            return filtered(with_unsurveyed(_windows(prepare(release), study), study), study)
    _refuse(study.fia, "FIA data, but the input is a table")
    wanted, time = _wanted_columns(study.groups, change), change.time if change else None
    table = read_layout(paths[0], study.table, wanted, time, study.synonyms)
    tables = with_unsurveyed([table], study)
    return filtered(split_by_year(tables[0], change) if change else tables, study)


def fetch_inputs(study: Study, progress: Progress, since: float | None = None) -> list[Path]:
    if any(map(is_download, study.inputs)):
        _refuse(study.table, "tables, but the input is FIA data")
    return local_files(study.inputs, study, progress, since)


def _windows(release: Release, study: Study) -> list[xr.Dataset]:
    if not (change := study.change):
        return [read_release(release, study.fia, study.synonyms)]
    earlier, later = (
        read_release(release, study.fia.model_copy(update={"years": years}), study.synonyms)
        for years in (change.baseline, change.years)
    )
    if (first := read_with(later)["fia"]["years"][0]) <= change.baseline[1]:
        raise InputError(f"The baseline must end before the latest years begin, in {first}.")
    return [earlier, later]


def _wanted_columns(groups: Grouping | None, change: Change | None) -> list[str]:
    wanted = [*groups.function, *groups.location] if groups else []
    return [*wanted, change.region] if change and change.region else wanted


def _refuse(settings: Settings, reason: str) -> None:
    """A setting that is silently ignored would pass for one that was applied."""
    for name in settings.model_dump(exclude_defaults=True):
        raise InputError(f"--{name.replace('_', '-')} applies to {reason}.")
