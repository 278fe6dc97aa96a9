"""Reading a table of plots and species, from a file or from memory."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import NO_COLUMN, PLACE, TOTAL, from_matrix, pooled, summed
from ...data.headings import names_time
from ...data.numerals import as_numbers, is_declared
from ...data.provenance import as_read, reduced_note, with_notes, with_provenance
from ...data.roles import with_roles
from ...data.species import plain_spelling
from ...data.taxonomy import with_lineages, with_ranks
from ...errors import Doubt, InputError, some
from ...limits import require_shape
from ...locations import in_full, locate
from ..conditions import Condition
from ..files.hashes import file_hash
from ..pooling import binned_columns
from ..settings import Filters, TableLayout
from . import lookalikes, measurements
from .cells import Cells
from .doubts import Request, without_doubt
from .drop import account_of, without_dropped
from .formats import read_cells
from .frames import as_saved, by_index_levels
from .join import joined
from .layouts import by_visit, interpret
from .names import EVERY, Synonyms, accepted_names, settled
from .orientation import recognise_program, transposed
from .reading import Kind, Reading
from .values import with_metadata

type Source = str | os.PathLike[str] | pd.DataFrame


def read_layout(
    source: Source,
    layout: TableLayout,
    filters: Filters,
    wanted: Sequence[str] = (),
    time: str | None = None,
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
    files = [*tables, filters.synonyms]
    paths = [each for each in files if not isinstance(each, pd.DataFrame | dict | None)]
    with ThreadPoolExecutor(1) as thread:
        hashes = thread.map(file_hash, [path.expanduser() for path in paths])
        layout, other = by_index_levels(tables[0], layout), None
        cells = _cells(tables[0], layout, layout.sheet, layout.header)
        if len(tables) > 1:
            dialect = TableLayout(encoding=layout.encoding, decimal=layout.decimal)
            other = _cells(tables[1], dialect, layout.join_sheet, None)
        read = partial(_read, cells, other, _Needs(wanted, if_present, time, filters))
        data = without_doubt(read, Request(layout, filters.where))
        _require_matches(layout, data, *filter(None, (cells, other)))
        by_path = dict(zip(map(in_full, paths), hashes, strict=True))
    return with_roles(with_provenance(data, input_hashes=by_path), time)


class _Needs(NamedTuple):
    """What the analyses and the later steps of reading ask of a table."""

    wanted: Sequence[str]
    if_present: Sequence[str]
    time: str | None
    filters: Filters


def _cells(
    source: Path | pd.DataFrame, layout: TableLayout, sheet: str | None, header: int | None
) -> Cells:
    if isinstance(source, pd.DataFrame) and not source.empty and source.columns.nlevels == 1:
        source = as_saved(source, layout)
    return read_cells(source, sheet, layout.encoding, header, layout.decimal or ".")


def _read(cells: Cells, other: Cells | None, needs: _Needs, request: Request) -> xr.Dataset:
    recognise_program(cells, request)
    given = request.layout
    kept = (column for name in given.keep for column in cells.matching(name))
    layout = given.model_copy(update={"keep": tuple(dict.fromkeys([*given.keep, *kept]))})
    conditions = [each for each in map(Condition.of, request.where) if cells.like(each.column)]
    cells, other, removed = without_dropped(cells, other, layout, conditions)
    for table in filter(None, (cells, other)):
        if "" in table.names[1:]:
            raise InputError(
                f"The header leaves column {table.names.index('', 1) + 1} unnamed. Name it; or "
                "remove it, if it holds row numbers or notes."
            )
    chosen_by = [name for each in conditions for name in cells.like(each.column)]
    cells, taxonomy = transposed(cells, layout, chosen_by) if layout.transpose else (cells, None)
    binned = [name for column in binned_columns(needs.filters.bin) for name in cells.like(column)]
    metadata, asked_of_other = _metadata(cells, other, layout, needs)
    layout = by_visit(cells, layout, metadata, needs.time) if needs.time else layout
    reading = interpret(cells, layout, metadata, binned, chosen_by)
    if other:
        reading = reading._replace(incidental=[n for n in reading.incidental if not other.like(n)])
    notes = [*reading.cells.notes, *account_of(removed, reading, layout)]
    reading = reading._replace(taxonomy=taxonomy) if layout.transpose else reading
    data, rows = _dataset(reading, layout, needs.filters.synonyms, notes)
    data = joined(data, reading, rows, other, layout, asked_of_other) if other else data
    recorded = layout.model_dump() | {
        "keep": given.keep,
        "join": layout.join and in_full(layout.join),
    }
    applied = {"where": list(map(str, conditions))} if conditions else {}
    return as_read(with_lineages(data), table=recorded, **applied)


def _metadata(
    cells: Cells, other: Cells | None, layout: TableLayout, needs: _Needs
) -> tuple[list[str], list[str]]:
    """The columns that were asked for, of each table."""
    built_in = {name for name in (TOTAL, PLACE, NO_COLUMN) if not cells.like(name)}
    asked = [
        *layout.metadata,
        *(name for name in needs.wanted if name.strip().casefold() not in built_in),
        *filter(cells.like, needs.if_present),
    ]
    elsewhere = [n for n in asked if other and other.matching(n) and not cells.matching(n)]
    own = cells.find(name for name in asked if name not in elsewhere)
    return own, other.find(elsewhere) if other else []


def _require_matches(layout: TableLayout, data: xr.Dataset, *tables: Cells) -> None:
    """A flag that is silently ignored would pass for one that was applied."""
    if not (layout.keep or layout.merge or layout.missing):
        return
    labels = [
        pd.Series(each, dtype=str) for each in (data["plot"].values, *(t.names for t in tables))
    ]
    words = pd.concat([*labels, *(table.words for table in tables)])
    if rest := [name for name in layout.keep if not any(t.matching(name) for t in tables)]:
        names = pd.Series(rest, dtype=str).str.strip()
        codes = as_numbers(names).isin(as_numbers(words, layout.decimal).dropna())
        if len(unknown := names[~(names.isin(words) | codes)]):
            raise InputError(
                f"--keep names {some(unknown)}, but no column, plot or species has that name."
            )
    merged = pd.Series([name for name in layout.merge if name != EVERY], dtype=str)
    if len(unknown := merged[~plain_spelling(merged).isin(plain_spelling(words))]):
        raise InputError(f"--merge names {some(unknown)}, but no plot or species has that name.")
    if layout.missing and not is_declared(words, layout.missing, layout.decimal).any():
        raise InputError(f"--missing names {some(layout.missing)}, but no cell holds that.")


def _dataset(
    reading: Reading, layout: TableLayout, synonyms: Synonyms, notes: list[str]
) -> tuple[xr.Dataset, np.ndarray]:
    """With its names settled; and the plot of each of the table's rows."""
    advice = (
        "If more columns identify a plot, name them all with --plot. For a long table, name its "
        "columns with --species and --count."
    )
    times = [name for name in reading.metadata if names_time(name) and name not in reading.plot]
    by_time = {"plot": [*reading.plot, *times]} if times else {"keep": _repeated(reading.plots)}
    plot_at, plots, plot_note = settled(reading.plots, "plots", layout, {}, advice, **by_time)
    accepted = accepted_names(synonyms, reading.species)
    species_at, species, species_note = settled(reading.species, "species", layout, accepted)
    require_shape(len(plots), len(species))
    recorded = summed(reading.counts)
    repeats = reading.counts.nnz - recorded.nnz if reading.kind is Kind.LONG else 0
    if repeats and EVERY not in layout.merge and np.any(reading.counts.data % 1 > 0):
        raise Doubt(
            "Rows repeat a plot and species, with counts that are not whole. Add them up with "
            f"--merge {EVERY}; or, if more columns identify a plot, name them all with --plot.",
            merge=[EVERY],
        )
    recorded.eliminate_zeros()
    measurements.refuse_totals(recorded, reading.plots, reading.species, set(layout.keep))
    counts = recorded.sign() if reading.uncounted else recorded
    if (len(plots), len(species)) != counts.shape:
        counts = pooled(counts, plot_at, species_at, _are_individuals(reading, layout))
    data = _with_origin(from_matrix(counts, plots, species), reading, layout, counts)
    size = f"{len(plots):,} plots {_how_named(reading)}, {len(species):,} species"
    data = with_notes(
        data,
        *notes,
        f"{reading.kind.value} table: {size}.",
        f"Rows added to another of the same plot and species: {repeats:,}." if repeats else "",
        "Some species were not counted, so all are taken as present or absent."
        if reading.uncounted
        else "",
        "" if counts is recorded else reduced_note(recorded, counts),
        plot_note,
        species_note,
    )
    if synonyms is not None and not accepted:
        data = with_notes(data, "No species of the table is among the synonyms.")
    rows = plot_at[reading.rows]
    data = with_metadata(data, reading, rows, layout)
    if reading.taxonomy is not None:
        data = with_ranks(data, reading.taxonomy.iloc[np.unique(species_at, return_index=True)[1]])
    return data, rows


def _repeated(labels: pd.Series) -> list[str]:
    return list(labels[labels.duplicated()].unique())


def _are_individuals(reading: Reading, layout: TableLayout) -> bool:
    is_long = reading.kind in (Kind.LONG, Kind.INDIVIDUALS)
    return (is_long or layout.individuals) and not reading.uncounted


def _with_origin(
    data: xr.Dataset, reading: Reading, layout: TableLayout, counts: sparse.csr_array
) -> xr.Dataset:
    is_unnamed = not any(reading.plot) and not reading.cells.flipped
    if is_unnamed and lookalikes.are_row_numbers(reading.plots):
        data = with_provenance(data, numbered=True)
    if len(reading.plot) == 1:
        data = with_provenance(data, named_by=reading.plot[0])
    if _are_individuals(reading, layout):
        data = with_provenance(data, individuals=True)
    measure = reading.measure or measurements.cover_like(counts)
    is_measured = measure and not (layout.individuals or reading.uncounted)
    return with_provenance(data, not_counts=measure) if is_measured else data


def _how_named(reading: Reading) -> str:
    if any(reading.plot):
        return f"named by {some(reading.plot)}"
    return "in columns" if reading.cells.flipped else "in rows"
