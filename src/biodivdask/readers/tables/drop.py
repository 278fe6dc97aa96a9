"""Leaving out the columns and rows that the user names."""

import re

import numpy as np

from ...data.headings import names_plots, names_species
from ...errors import InputError, some
from ..settings import TableLayout
from . import lookalikes
from .cells import Cells
from .layouts import plots_of


def without_dropped(
    cells: Cells, other: Cells | None, layout: TableLayout
) -> tuple[Cells, Cells | None]:
    """A name is a column; or else "row 7"; or else the label of rows."""
    for name in map(str.strip, layout.drop):
        if cells.like(name):
            cells = _without_columns(cells, name)
        elif other and other.like(name):
            other = _without_columns(other, name)
        else:
            dropped = _rows_named(cells, name, layout)
            if dropped.all() or not dropped.any():
                rows = "every" if dropped.any() else "no"
                raise InputError(f"--drop names {name!r}, but that is {rows} row, and no column.")
            note = f"Rows left out as {name!r}: {dropped.sum():,}."
            cells = cells.with_rows(~dropped).noting(note)
    return (cells.tidied() if layout.drop else cells), other


def _without_columns(cells: Cells, name: str) -> Cells:
    dropped = cells.like(name)
    if not (kept := [place for place, column in enumerate(cells) if column not in dropped]):
        raise InputError("--drop leaves no column.")
    return cells.with_columns(kept).noting(f"Column left out: {some(dropped)}.")


def _rows_named(cells: Cells, name: str, layout: TableLayout) -> np.ndarray:
    if number := re.fullmatch(r"row (\d+)", name, re.IGNORECASE):
        return cells.lines == int(number[1])
    column, equals, label = name.partition("=")
    if equals and column and cells.like(column):
        keys, name = cells.find([column]), label.strip()
    else:
        keys = [
            cells.names[1 if lookalikes.follows_row_numbers(cells) else 0],
            *cells.find(filter(None, [*layout.plot, layout.species])),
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
