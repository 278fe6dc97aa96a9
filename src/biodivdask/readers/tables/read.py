"""Reading a table of plots and species, from a file or from memory."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import NO_COLUMN, PLACE, TOTAL, from_matrix
from ...data.headings import names_plots, names_species
from ...data.provenance import as_read, with_notes, with_provenance
from ...data.roles import with_roles
from ...errors import InputError, some
from ...limits import require_shape
from ...locations import in_full, locate
from ..files.hashes import file_hash
from ..settings import TableLayout
from . import lookalikes
from .cells import Cells
from .drop import without_dropped
from .formats import read_cells
from .join import joined
from .layouts import Kind, Reading, by_visit, interpret, transposed
from .names import Synonyms, accepted_names, settled
from .values import with_metadata

type Source = str | os.PathLike[str] | pd.DataFrame


def read_layout(
    source: Source,
    layout: TableLayout,
    wanted: Sequence[str] = (),
    time: str | None = None,
    synonyms: Synonyms = None,
    second: Source | None = None,
    if_present: Sequence[str] = (),
) -> xr.Dataset:
    """`wanted` and `if_present` name more metadata: the columns that an analysis asks for.

    With a `time` column, each visit to a plot is a plot of its own.
    """
    if second is None and (layout.join or layout.join_sheet):
        second = layout.join or source
    if layout.join_on and second is None:
        raise InputError("--join-on needs a second table, given with --join.")
    tables = [
        each if isinstance(each, pd.DataFrame) else locate(each)
        for each in (source, second)
        if each is not None
    ]
    files = [
        each for each in (*tables, synonyms) if not isinstance(each, pd.DataFrame | Mapping | None)
    ]
    with ThreadPoolExecutor(1) as thread:
        hashes = thread.map(file_hash, [path.expanduser() for path in files])
        data, layout = _read(tables, layout, wanted, if_present, time, synonyms)
        by_path = dict(zip(map(in_full, files), hashes, strict=True))
    data = with_provenance(data, input_hashes=by_path)
    recorded = layout.model_dump() | {"join": layout.join and in_full(layout.join)}
    return with_roles(as_read(data, table=recorded), time)


def _read(
    tables: list[Any],
    layout: TableLayout,
    wanted: Sequence[str],
    if_present: Sequence[str],
    time: str | None,
    synonyms: Synonyms,
) -> tuple[xr.Dataset, TableLayout]:
    layout = _by_index_levels(tables[0], layout)
    cells = _cells(tables[0], layout, layout.sheet, layout.header)
    other = None
    if len(tables) > 1:
        dialect = TableLayout(encoding=layout.encoding, decimal=layout.decimal)
        other = _cells(tables[1], dialect, layout.join_sheet, None)
    cells, other = without_dropped(cells, other, layout)
    for table in filter(None, (cells, other)):
        if "" in table.names[1:]:
            raise InputError(
                f"The header leaves column {table.names.index('', 1) + 1} unnamed. Name it; or "
                "remove it, if it holds row numbers or notes."
            )
    cells = transposed(cells, layout) if layout.transpose else cells
    built_in = {TOTAL, PLACE, NO_COLUMN} - {column.casefold() for column in cells}
    asked = [
        *layout.metadata,
        *(name for name in wanted if name.strip().casefold() not in built_in),
        *filter(cells.like, if_present),
    ]
    metadata = cells.find(
        name for name in asked if cells.like(name) or not (other and other.like(name))
    )
    layout = by_visit(cells, layout, metadata, time) if time else layout
    reading = interpret(cells, layout, metadata)
    data, rows = _dataset(reading, layout, synonyms)
    return (joined(data, reading, rows, other, layout) if other else data), layout


def _cells(
    source: Path | pd.DataFrame, layout: TableLayout, sheet: str | None, header: int | None
) -> Cells:
    if isinstance(source, pd.DataFrame) and not source.empty and source.columns.nlevels == 1:
        source = _as_saved(source, layout)
    return read_cells(source, sheet, layout.encoding, header, layout.decimal or ".")


def _by_index_levels(source: Path | pd.DataFrame, layout: TableLayout) -> TableLayout:
    """All the levels of a frame's index name its plots, but for those with another role."""
    levels = source.index.names if isinstance(source, pd.DataFrame) else []
    if len(levels) < 2 or not all(levels) or layout.plot or layout.transpose:
        return layout
    taken = {name.casefold() for name in [*layout.metadata, *layout.drop, layout.species or ""]}
    plot = [n for n in map(str, levels) if n.casefold() not in taken and not names_species(n)]
    return layout.model_copy(update={"plot": tuple(plot)})


def _as_saved(frame: pd.DataFrame, layout: TableLayout) -> pd.DataFrame:
    """A frame as a file would hold it: an index that labels the rows becomes the first column."""
    first = frame.iloc[:, 0]
    row_numbers = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    may_label = (
        isinstance(first.name, str)
        and first.name not in layout.keep
        and (names_plots(first.name) or first.dtype.kind not in "biuf" or first.is_unique)
    )
    if row_numbers and (layout.plot or may_label):
        return frame
    labels = frame.index.to_frame(index=False).set_axis(
        [str(n or "") for n in frame.index.names], axis=1
    )
    return pd.concat([labels, frame.reset_index(drop=True)], axis=1)


def _dataset(
    reading: Reading, layout: TableLayout, synonyms: Synonyms
) -> tuple[xr.Dataset, np.ndarray]:
    """With its names settled; and the plot of each of the table's rows."""
    advice = (
        "If more columns identify a plot, name them all with --plot. For a long table, name its "
        "columns with --species and --count."
    )
    plot_at, plots, plot_note = settled(reading.plots, "plots", layout, {}, advice)
    accepted = accepted_names(synonyms, reading.species)
    species_at, species, species_note = settled(reading.species, "species", layout, accepted)
    require_shape(len(plots), len(species))
    counts, entries = reading.counts.tocsr(), reading.counts.nnz
    repeats = entries - counts.nnz if reading.kind is Kind.LONG else 0
    if repeats and np.any(reading.counts.data > np.floor(reading.counts.data)):
        raise InputError("Rows repeat a plot and species, with counts that are not whole.")
    counts.eliminate_zeros()
    lookalikes.refuse_totals(counts, reading.plots, reading.species, layout.keep)
    data = from_matrix(_merged(counts, plot_at, species_at), plots, species)
    if not any(reading.plot) and not reading.cells.flipped and lookalikes.are_row_numbers(plots):
        data = with_provenance(data, numbered=True)
    if len(reading.plot) == 1:
        data = with_provenance(data, named_by=reading.plot[0])
    if not layout.individuals and (measure := reading.measure or lookalikes.cover_like(counts)):
        data = with_provenance(data, not_counts=measure)
    size = f"{len(plots):,} plots {_how_named(reading)}, {len(species):,} species"
    data = with_notes(data, *reading.cells.notes, f"{reading.kind.value} table: {size}.")
    if repeats:
        data = with_notes(data, f"Rows added to another of the same plot and species: {repeats:,}.")
    data = with_notes(data, plot_note, species_note)
    if synonyms is not None and not accepted:
        data = with_notes(data, "No species of the table is among the synonyms.")
    rows = plot_at[reading.rows]
    return with_metadata(data, reading.cells, rows, reading.plot, reading.metadata, layout), rows


def _how_named(reading: Reading) -> str:
    if any(reading.plot):
        return f"named by {some(reading.plot)}"
    return "in columns" if reading.cells.flipped else "in rows"


def _merged(
    counts: sparse.csr_array, plot_at: np.ndarray, species_at: np.ndarray
) -> sparse.csr_array:
    """Counts are added up, but presence stays presence."""
    shape = plot_at.max() + 1, species_at.max(initial=-1) + 1
    if shape == counts.shape:
        return counts
    cells = counts.tocoo()
    total = sparse.csr_array((cells.data, (plot_at[cells.row], species_at[cells.col])), shape)
    return total if (cells.data > 1).any() else total.minimum(1)
