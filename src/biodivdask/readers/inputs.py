"""A study's inputs, whichever kind they are."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import xarray as xr
from scipy import sparse

from ..data.dataset import from_matrix
from ..data.provenance import provenance_of, with_provenance
from ..data.stands import AGAINST_STANDS
from ..data.variables import variables_like
from ..errors import InputError
from ..limits import require_shape
from ..progress import Progress
from ..settings import Section, Settings, split_condition, windows_of
from .fetch import local_files
from .fia.states import is_download
from .fia.surveys import read_release
from .fia.tables import Release, find_tables, looks_like_fia
from .filters import filtered
from .selecting import arranged
from .settings import Filters, Inputs, TableLayout
from .tables.read import read_layout
from .unsurveyed import with_unsurveyed
from .windows import split_by_year

JOINING = {"join", "join_on", "join_sheet"}

type Data = (
    xr.Dataset
    | xr.DataArray
    | xr.DataTree
    | pd.DataFrame
    | sparse.sparray
    | sparse.spmatrix
    | str
    | os.PathLike[str]
)


def as_dataset(data: Data, *sections: Section) -> xr.Dataset:
    match data:
        case xr.Dataset():
            return data
        case xr.DataTree():
            return data.to_dataset()
        case xr.DataArray():
            if data.ndim == 2 and "species" in data.dims:
                data = data.rename({dim: "plot" for dim in data.dims if dim != "species"})
            return data.to_dataset(name="counts")
        case sparse.sparray() | sparse.spmatrix() if data.ndim == 2:
            require_shape(*data.shape)
            counts = sparse.csr_array(data, dtype=float, copy=True)
            counts.sum_duplicates()
            return with_provenance(from_matrix(counts, *map(range, counts.shape)), numbered=True)
        case pd.DataFrame():
            return _read_table(data, TableLayout(), Filters(), sections)
        case str() | os.PathLike():
            return read_inputs(Inputs.checked(inputs=data), sections)[-1]
    raise InputError(
        f"Give a Dataset, a DataFrame, a sparse matrix or one path, not a {type(data).__name__}."
    )


def as_surveys(data: Data, *sections: Section) -> list[xr.Dataset]:
    """The data to fit, after its baseline if a section asks for one."""
    if isinstance(data, str | os.PathLike):
        return read_inputs(Inputs.checked(inputs=data), sections)
    dataset, windows = as_dataset(data, *sections), windows_of(sections)
    return split_by_year(dataset, windows) if windows else [dataset]


def read_inputs(
    inputs: Inputs, sections: Collection[Section] = (), if_present: Sequence[str] = ()
) -> list[xr.Dataset]:
    """The data to fit, after any stands and any baseline that a section asks for."""
    with opened_inputs(inputs) as source:
        return filtered(read_surveys(source, inputs, sections, if_present=if_present), inputs)


@contextmanager
def opened_inputs(inputs: Inputs, paths: list[Path] | None = None) -> Iterator[Release | Path]:
    """FIA's tables, or the path of any other. `paths` are as fetched."""
    paths = paths or fetch_inputs(inputs, Progress())
    if len(paths) > 1 or looks_like_fia(paths[0]):
        _refuse(inputs.table, "tables, but the input is read as FIA data", JOINING)
        with find_tables(paths) as release:
            yield release
    else:
        _refuse(inputs.fia, "FIA data, but the input is a table")
        yield paths[0]


def read_surveys(
    source: Release | Path,
    inputs: Inputs,
    sections: Collection[Section] = (),
    wanted: Sequence[str] = (),
    if_present: Sequence[str] = (),
) -> list[xr.Dataset]:
    """As `read_inputs`, but with their rare species and small plots.

    Columns of a table that are `wanted`, or named `if_present`, are no species.
    """
    windows, needs_stands = windows_of(sections), any(each.evaluated() for each in sections)
    if isinstance(source, Release):
        surveys = read_release(source, inputs.fia, inputs, inputs.table, sections, wanted)
        choosing = [*wanted, *(split_condition(each)[0] for each in inputs.where)]
        by_trees = any(
            variables_like(surveys[-1], name) and not variables_like(surveys[0], name)
            for name in choosing
        )
        if inputs.bin or inputs.unsurveyed or (by_trees and provenance_of(surveys[0]).stands):
            if needs_stands:
                raise InputError(f"Totals need every plot and tree, so no {AGAINST_STANDS}.")
            surveys = [data for data in surveys if not provenance_of(data).stands]
        return [arranged(data, inputs) for data in with_unsurveyed(surveys, inputs)]
    if needs_stands:
        raise InputError("Totals need FIA data with its strata, but the input is a table.")
    table = _read_table(source, inputs.table, inputs, sections, wanted, if_present)
    table = arranged(with_unsurveyed([table], inputs)[0], inputs)
    return split_by_year(table, windows) if windows else [table]


def fetch_inputs(inputs: Inputs, progress: Progress, since: float | None = None) -> list[Path]:
    if any(map(is_download, inputs.inputs)):
        _refuse(inputs.table, "tables, but the input is FIA data", JOINING)
    return local_files(inputs.inputs, inputs, progress, since)


def _read_table(
    source: Path | pd.DataFrame,
    layout: TableLayout,
    filters: Filters,
    sections: Collection[Section],
    wanted: Sequence[str] = (),
    if_present: Sequence[str] = (),
) -> xr.Dataset:
    wanted = [*wanted, *(column for section in sections for column in section.columns())]
    windows = windows_of(sections)
    time = windows.time if windows else None
    return read_layout(source, layout, filters, wanted, time, if_present=if_present)


def _refuse(settings: Settings, reason: str, allowed: set[str] | None = None) -> None:
    """A setting that is silently ignored would pass for one that was applied."""
    if given := list(settings.model_dump(exclude_defaults=True, exclude=allowed)):
        raise InputError(f"--{given[0].replace('_', '-')} applies to {reason}.")
