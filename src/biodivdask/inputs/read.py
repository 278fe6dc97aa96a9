"""A study's inputs, whichever kind they are."""

import xarray as xr

from ..errors import InputError
from ..study import Settings, Study
from .fia.read import read_fia
from .fia.tables import looks_like_fia
from .table import read_table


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
    return read_table(study.inputs[0], **study.table.model_dump())


def _refuse(settings: Settings, reason: str) -> None:
    """A setting that is silently ignored would pass for one that was applied."""
    for name in settings.model_dump(exclude_defaults=True):
        raise InputError(f"--{name.replace('_', '-')} applies to {reason}.")
