"""Leaving out the rows and columns that the user names, and counting what they held."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.headings import names_plots, names_species
from ...data.provenance import with_total
from ...errors import InputError, some
from ..conditions import Condition
from ..settings import TableLayout
from . import lookalikes
from .cells import Cells, Column
from .reading import Kind, Reading, plots_of
from .values import total_in


class Removed(NamedTuple):
    what: str
    cells: Cells
    are_rows: bool


def without_dropped(
    cells: Cells, other: Cells | None, layout: TableLayout, conditions: Sequence[Condition]
) -> tuple[Cells, Cells | None, list[Removed]]:
    """A name is a column, or a range or pattern of them; or "row 7"; or the label of rows."""
    leaving, columns = {}, []
    for name in map(str.strip, layout.drop):
        if found := cells.matching(name):
            columns += found
        elif other and (found := other.matching(name)):
            other = _without_columns(other, found)
        else:
            leaving[f"as {name!r}"] = dropped = _rows_named(cells, name, layout)
            if dropped.all() or not dropped.any():
                which = "every" if dropped.any() else "no"
                raise InputError(f"--drop names {name!r}, but that is {which} row, and no column.")
    for condition in conditions:
        column = cells[cells.find_one(condition.column)]
        holds = condition.holds(column.words, layout.decimal)
        leaving[f"without {condition}"] = ~holds[column.index]
    removed, kept = [], np.ones(len(cells), bool)
    for reason, rows in leaving.items():
        what = f"Rows left out {reason}: {np.sum(rows & kept):,}"
        removed.append(Removed(what, cells.with_rows(rows & kept), are_rows=True))
        kept &= ~rows
    if not kept.any():
        raise InputError(f"No row is left, after those {some(leaving)}.")
    cells = cells.with_rows(kept)
    if columns := list(dict.fromkeys(columns)):
        what = f"Columns left out: {some(columns, 20)}"
        removed.append(Removed(what, cells.with_columns(cells.places(columns)), are_rows=False))
        cells = _without_columns(cells, columns)
    return (cells.tidied() if layout.drop else cells), other, removed


def account_of(removed: Sequence[Removed], reading: Reading, layout: TableLayout) -> list[str]:
    """Only now is it known which of their cells were abundances."""
    counted = list(reading.counted)
    if reading.kind is Kind.WIDE:
        names = pd.Series(
            [n for each in removed if not each.are_rows for n in each.cells], dtype=str
        )
        counted += list(names[~lookalikes.are_descriptions(names)])
    notes = []
    for each in removed:
        total = total_in(each.cells, counted, layout)
        notes.append(f"{each.what}{with_total(total)}.")
    if reading.kind in (Kind.LONG, Kind.INDIVIDUALS) and (lost := _plots_lost(removed, reading)):
        notes.append(f"Plots with no row left: {len(lost):,} ({some(lost)}).")
    if reading.speciesless:
        what = f"Rows with no species, which only name a plot: {len(reading.speciesless):,}"
        notes.append(f"{what}{with_total(total_in(reading.speciesless, counted, layout))}.")
    return notes


def _plots_lost(removed: Sequence[Removed], reading: Reading) -> list[str]:
    rows = (each.cells for each in removed if each.are_rows and len(each.cells))
    named = (Column.joined([cells[name] for name in reading.plot], "-").words for cells in rows)
    return sorted(set[str]().union(*named) - {*reading.plots, ""})


def _without_columns(cells: Cells, dropped: Sequence[str]) -> Cells:
    kept = np.setdiff1d(np.arange(len(cells.names)), cells.places(dropped)).tolist()
    if not kept:
        raise InputError("--drop leaves no column.")
    return cells.with_columns(kept)


def _rows_named(cells: Cells, name: str, layout: TableLayout) -> np.ndarray:
    if number := re.fullmatch(r"row (\d+)", name, re.IGNORECASE):
        return cells.lines == int(number[1])
    column, equals, label = name.partition("=")
    if equals and column and cells.like(column):
        keys, name = cells.find([column]), label.strip()
    else:
        keys = [
            cells.names[1 if lookalikes.follows_row_numbers(cells) else 0],
            *cells.find(filter(None, [*layout.plot, *layout.species])),
            *(c for c in cells if names_plots(c) or names_species(c)),
        ]
    holding = [
        key for key in map(cells.__getitem__, dict.fromkeys(keys)) if (key.words == name).any()
    ]
    marks = [(key.words == name).to_numpy()[key.index] for key in holding]
    if any((each != marks[0]).any() for each in marks):
        raise InputError(
            f"--drop names {name!r}, which is in the columns {some(key.name for key in holding)}. "
            f'Say which, as in --drop "{holding[-1].name}={name}".'
        )
    if marks:
        return marks[0]
    if len(layout.plot) < 2:
        return np.zeros(len(cells), bool)
    rows, labels = plots_of(cells, cells.find(layout.plot))
    return (labels == name).to_numpy()[rows]
