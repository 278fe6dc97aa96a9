"""The plots' variables from a second table, joined by identifier."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import xarray as xr

from ...data.dataset import text
from ...data.headings import names_plots
from ...data.provenance import provenance_of, with_notes
from ...data.species import plain_spelling
from ...data.variables import variables_like
from ...errors import InputError, some
from ..settings import TableLayout
from . import lookalikes
from .cells import Cells
from .reading import Reading
from .values import add_variable, typed


def joined(
    data: xr.Dataset,
    reading: Reading,
    rows: np.ndarray,
    other: Cells,
    layout: TableLayout,
    asked: Collection[str],
) -> xr.Dataset:
    """`rows` has the plot of each of the first table's rows."""
    own, theirs = _key_columns(data, reading, other, layout)
    first = np.unique(rows, return_index=True)[1]
    plots = _keys([reading.cells[name].values()[first] for name in own])
    keys = _keys([other[name].values() for name in theirs])
    if keys.duplicated().any():
        row = int(keys.duplicated().argmax())
        raise InputError(f"{other.row(row)} of the joined table repeats {keys[row]!r}.")
    found = pd.Index(keys).get_indexer(plots)
    lone, spare = plots[found < 0], keys[~keys.isin(plots)]
    loose = [
        plain_spelling(each).str.replace(r"\b0+\B| 0$|\s", "", regex=True) for each in (lone, spare)
    ]
    if len(near := lone[loose[0].isin(loose[1]).to_numpy()]):
        raise InputError(
            f"The joined table spells {some(near.unique())} otherwise, in case, spacing or zeros. "
            "Spell the plots alike in both."
        )
    if len(lone) == len(plots):
        raise InputError(
            f"The joined table has none of the plots {some(plots)}. It has {some(keys)}."
        )
    for name in (name for name in other if name and name not in theirs):
        if variables_like(data, name) or name in reading.species.to_numpy():
            raise InputError(f"Both tables have a column {name!r}. Leave one out with --drop.")
        column = other[name]
        chosen = np.where(found < 0, -1, column.index[found])
        values = typed(other, column, chosen, layout, labels=False, asked=name in asked)
        add_variable(data, name, values, other.names)
    unjoined = text(data["plot"].values[found < 0])
    notes = [f"Joined by {some(theirs)}: {len(plots) - len(lone):,} plots."]
    if len(lone):
        data = data.assign_coords(unjoined_plot=unjoined)
        notes.append(f"Plots that the joined table lacks: {len(lone):,} ({some(unjoined)}).")
    if len(spare):
        notes.append(f"Joined rows with no plot, left out: {len(spare):,} ({some(spare)}).")
    return with_notes(data, *notes)


def _key_columns(
    data: xr.Dataset, reading: Reading, other: Cells, layout: TableLayout
) -> tuple[list[str], list[str]]:
    if reading.plot == other.names[:1] == [""]:  # R's row names, which stay with their rows
        own, theirs = reading.cells[""].words, other[""].words
        if set(own) == set(theirs) and not (own == "0").any():
            return [""], [""]
    if provenance_of(data).numbered:
        raise InputError(
            "The table has no column that names its plots, and tables are never joined by "
            "position. Give both tables such a column."
        )
    if layout.join_on:
        if len(layout.join_on) != len(reading.plot):
            raise InputError(f"--join-on needs a column for each of {some(reading.plot)}.")
        return reading.plot, other.find(layout.join_on)
    if reading.plot == [""]:  # row names, or the header of a transposed table
        plots = reading.cells[""].words
        columns = [
            c for c in map(other.__getitem__, other) if c.name or not lookalikes.counts_rows(c)
        ]
        named = [c.name for c in columns if not c.name or names_plots(c.name)]
        holding = [c.name for c in columns if c.words.isin(plots).any()]
        both = [name for name in holding if name in named]
        if len(found := both or holding or named) == 1:
            return reading.plot, found
    elif shared := [name for name in reading.plot if len(other.like(name)) == 1]:
        return shared, other.find(shared)
    raise InputError(
        f"Which column of the joined table names the plots? It has {some(other, 12)}. Give it "
        "with --join-on."
    )


def _keys(columns: list[np.ndarray]) -> pd.Series:
    return pd.Series([" / ".join(parts) for parts in zip(*columns, strict=True)], dtype=str)
