"""A study's inputs, whichever kind they are."""

import os
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import xarray as xr

from ..errors import InputError
from ..settings import Settings
from ..study import Change, Grouping, Study, TableLayout
from .fia.read import read_fia
from .fia.tables import looks_like_fia
from .species import with_unsurveyed
from .table import read_layout
from .windows import split_by_year

Data: TypeAlias = xr.Dataset | xr.DataArray | xr.DataTree | pd.DataFrame | str | os.PathLike[str]


def as_dataset(data: Data, groups: Grouping | None = None) -> xr.Dataset:
    match data:
        case xr.Dataset():
            return data
        case xr.DataTree():
            return data.to_dataset()
        case xr.DataArray():
            return data.to_dataset(name="counts")
        case pd.DataFrame():
            return read_layout(data, TableLayout(), _wanted_columns(groups, None))
        case str() | os.PathLike():
            return read_inputs(Study(inputs=(Path(data).expanduser(),), groups=groups))[-1]
    raise InputError(f"Give a Dataset, a DataFrame or one path, not a {type(data).__name__}.")


def as_windows(data: Data, change: Change) -> list[xr.Dataset]:
    if isinstance(data, str | os.PathLike):
        return read_inputs(Study(inputs=(Path(data).expanduser(),), change=change))
    if isinstance(data, pd.DataFrame):
        data = read_layout(data, TableLayout(), _wanted_columns(None, change), change.time)
    return split_by_year(as_dataset(data), change)


def read_inputs(study: Study) -> list[xr.Dataset]:
    """The data to fit, after its baseline if the study has one."""
    for path in study.inputs:
        if str(path).startswith("fia:"):
            raise InputError(f"Cannot download {path}. Give the files from FIA's DataMart.")
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
    change = study.change
    if len(study.inputs) > 1 or looks_like_fia(study.inputs[0]):
        _refuse(study.table, "tables, but the input is read as FIA data")
        windows = change.windows if change else [study.fia.years]
        rules = [study.fia.model_dump() | {"years": years} for years in windows]
        return with_unsurveyed([read_fia(study.inputs, **each) for each in rules], study)
    _refuse(study.fia, "FIA data, but the input is a table")
    wanted, time = _wanted_columns(study.groups, change), change.time if change else None
    [table] = with_unsurveyed([read_layout(study.inputs[0], study.table, wanted, time)], study)
    return split_by_year(table, change) if change else [table]


def _wanted_columns(groups: Grouping | None, change: Change | None) -> list[str]:
    wanted = [*groups.function, *groups.location] if groups else []
    return [*wanted, change.region] if change and change.region else wanted


def _refuse(settings: Settings, reason: str) -> None:
    """A setting that is silently ignored would pass for one that was applied."""
    for name in settings.model_dump(exclude_defaults=True):
        raise InputError(f"--{name.replace('_', '-')} applies to {reason}.")
