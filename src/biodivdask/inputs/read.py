"""A study's inputs, whichever kind they are."""

import os
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import xarray as xr

from ..errors import InputError
from ..study import Grouping, Settings, Study, TableLayout
from .fia.read import read_fia
from .fia.tables import looks_like_fia
from .table import read_layout

Data: TypeAlias = xr.Dataset | xr.DataArray | xr.DataTree | pd.DataFrame | str | os.PathLike[str]


def as_dataset(data: Data, groups: Grouping | None) -> xr.Dataset:
    match data:
        case xr.Dataset():
            return data
        case xr.DataTree():
            return data.to_dataset()
        case xr.DataArray():
            return data.to_dataset(name="counts")
        case pd.DataFrame():
            return read_layout(data, TableLayout(), _wanted_columns(groups))
        case str() | os.PathLike():
            return read_inputs(Study(inputs=(Path(data).expanduser(),), groups=groups))
    raise InputError(f"Give a Dataset, a DataFrame or one path, not a {type(data).__name__}.")


def read_inputs(study: Study) -> xr.Dataset:
    for path in study.inputs:
        if str(path).startswith("fia:"):
            raise InputError(f"Cannot download {path}. Give the files from FIA's DataMart.")
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
    if len(study.inputs) > 1 or looks_like_fia(study.inputs[0]):
        _refuse(study.table, "tables, but the input is read as FIA data")
        return read_fia(study.inputs, **study.fia.model_dump())
    _refuse(study.fia, "FIA data, but the input is a table")
    return read_layout(study.inputs[0], study.table, _wanted_columns(study.groups))


def _wanted_columns(groups: Grouping | None) -> tuple[str, ...]:
    return (*groups.function, *groups.location) if groups else ()


def _refuse(settings: Settings, reason: str) -> None:
    """A setting that is silently ignored would pass for one that was applied."""
    for name in settings.model_dump(exclude_defaults=True):
        raise InputError(f"--{name.replace('_', '-')} applies to {reason}.")
