"""What a table's cells mean: which name the plots and species, and which are counts."""

import re
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ...data.dataset import require_unique
from ...data.headings import names_amounts, names_counts, names_plots, names_species
from ...errors import InputError, some
from ..settings import TableLayout
from . import lookalikes
from .cells import Cells, Column
from .values import abundances, matrix_of

_MARKS = [",;|+", "-/", " "]  # a name may hold the later ones
_MANGLED = r"\d{4}-\d\d-\d\d.*|\d\d?-[A-Z][a-z]{2}(-\d+)?|\d\d?/\d\d?/\d{4}|\d+\.\d+"


class Kind(Enum):
    WIDE = "Wide"
    LONG = "Long"
    INDIVIDUALS = "Individuals'"
    MEMBERSHIP = "Membership"


class Reading(NamedTuple):
    """A table as it stands, before its names are settled."""

    cells: Cells
    kind: Kind
    plot: list[str]  # the columns that name a plot
    rows: np.ndarray  # each row's plot
    plots: pd.Series
    species: pd.Series
    counts: sparse.coo_array
    metadata: list[str]
    measure: str = ""  # why these are not counts of individuals, if the table says so


def by_visit(cells: Cells, layout: TableLayout, metadata: list[str], time: str) -> TableLayout:
    """The layout with each plot named by its place and then its time."""
    if layout.transpose:
        raise InputError(f"A transposed table has no {time} column. Put the plots in rows.")
    when = cells.find([time])
    others = [column for column in cells if column and column not in when + metadata]
    place = [column for column in cells.find(layout.plot) if column not in when]
    if not place:
        place = [column for column in others if names_plots(column)]
        # A long table's rows would be added up across a column that was overlooked.
        long = layout.species or any(map(names_species, others))
        counted = layout.count or any(map(names_counts, others))
        accounted_for = len(place) + (2 if counted else 1)
        if long and len(others) > accounted_for:
            place = []
    if not place:
        raise InputError("Name the columns that identify a place with --plot.")
    return layout.model_copy(update={"plot": (*place, *when)})


def transposed(cells: Cells, layout: TableLayout) -> Cells:
    """Columns that describe the species, such as their families, have been dropped by now."""
    if layout.species or layout.count or layout.plot or layout.members:
        raise InputError("--transpose is for wide tables, with the species in the first column.")
    if lookalikes.follows_row_numbers(cells):
        cells = cells.with_columns(range(1, len(cells.names)))
    _labels(cells, cells.column(0), "species")
    if cells.header_guessed:
        lookalikes.require_header(cells.names[:1], cells.names[1:], "species")
    return cells.transposed()


def interpret(cells: Cells, layout: TableLayout, metadata: list[str]) -> Reading:
    plot = [""] if cells.flipped else cells.find(layout.plot)
    if layout.members:
        return _members(cells, plot, cells.find([layout.members])[0], layout)
    others = [column for column in cells if column not in plot + metadata]
    species = cells.find([layout.species]) if layout.species else []
    species = species or [c for c in others if names_species(c) and c not in layout.keep]
    if len(species) > 1 or (layout.count and not species):
        raise InputError("Name the species column of this long table with --species.")
    if species:
        return _long(cells, plot, species[0], metadata, layout)
    return _wide(cells, plot, metadata, layout)


def _wide(cells: Cells, plot: list[str], metadata: list[str], layout: TableLayout) -> Reading:
    plot, keep = plot or lookalikes.plot_columns(cells, metadata, layout.keep), layout.keep
    # An unnamed column can only be the first, where R writes its row numbers.
    taken = {"", *plot, *metadata}
    places = [place for place, name in enumerate(cells) if name not in taken]
    if not (species := [cells.names[place] for place in places]):
        raise InputError("The table has no species columns.")
    if cells.header_guessed and not (layout.plot or cells.flipped):
        lookalikes.require_header(plot, species)
    lookalikes.require_species(species, metadata, keep)
    rows, labels = plots_of(cells, plot)
    labels = labels.iloc[rows].reset_index(drop=True)
    advice = (
        "If it describes the species, leave it out with --drop."
        if cells.flipped
        else "If it is not a species, name it with --metadata; if it lists them, with --members."
    )
    numbers, percent = abundances(cells, places, labels.iloc.__getitem__, layout, advice)
    counts = matrix_of(cells.with_columns(places).codes, numbers)
    if cells.flipped:
        lookalikes.refuse_descriptions(labels, counts.tocsr(), keep)
    lookalikes.refuse_measurements(species, counts, keep)
    names = pd.Series(species, dtype=str)
    measure = "its cells are percentages" if percent else ""
    rows = np.arange(len(cells))
    return Reading(cells, Kind.WIDE, plot, rows, labels, names, counts.tocoo(), metadata, measure)


def _long(
    cells: Cells, plot: list[str], species: str, metadata: list[str], layout: TableLayout
) -> Reading:
    unused = [column for column in cells if column and column not in [*plot, species, *metadata]]
    counted = cells.find([layout.count]) if layout.count else list(filter(names_counts, unused))
    if len(counted) > 1:
        counted = []
    unused = [column for column in unused if column not in counted]
    if not plot:
        if len(unused) != 1:
            raise InputError(
                f"The table has a species column, {species!r}. If it is a long table, name its "
                "other columns with --plot and --count; if its columns are plots, use --transpose; "
                "if each cell lists several species, name it with --members."
            )
        plot, unused = unused, []
        lookalikes.require_labels(cells[plot[0]])
    if unused and not counted:
        raise InputError(
            f"Does one of {some(unused)} hold the counts? Name it with --count. For one row "
            "for each individual, leave them out with --drop."
        )
    rows, labels = plots_of(cells, plot)
    column = _labels(cells, cells[species], "species")
    if not layout.species:
        lookalikes.refuse_lists(column)
    order = column.words.argsort().to_numpy()
    counts, measure = np.ones(len(cells)), ""
    if counted:
        place = cells.place(counted[0])
        numbers, percent = abundances(cells, [place], lambda row: labels.iloc[rows[row]], layout)
        counts = numbers[cells.codes_of(place)]
        if percent or names_amounts(counted[0]):
            measure = f"its column is {counted[0]!r}"
    at = rows, np.argsort(order)[column.index]
    matrix = sparse.coo_array((counts, at), (len(labels), len(order)))
    if unused:
        cells = cells.noting(f"Columns not used: {some(unused, 20)}.")
    names = column.words.iloc[order].reset_index(drop=True)
    kind = Kind.LONG if counted else Kind.INDIVIDUALS
    return Reading(cells, kind, plot, rows, labels, names, matrix, metadata, measure)


def _members(cells: Cells, plot: list[str], name: str, layout: TableLayout) -> Reading:
    others, column = [each for each in cells if each and each != name], cells[name]
    plot = plot or [each for each in others if names_plots(each)][:1]
    rows, labels = plots_of(cells, plot)
    words, mark = column.words, layout.separator
    if mark is None:
        if (mangled := words.str.fullmatch(_MANGLED)).any():
            raise InputError(
                f"{cells.row(_first(column, mangled))}: column {name!r} holds "
                f"{words[mangled].iloc[0]!r}, which a spreadsheet may have made of a list. Retype "
                "it as text, or give the mark between species with --separator."
            )
        marks = [each for each in "".join(_MARKS) if words.str.contains(each, regex=False).any()]
        ranks = ([each for each in marks if each in rank] for rank in _MARKS)
        if len(firm := next(filter(None, ranks), [])) != 1:
            raise InputError(
                f"Which mark is between the species in column {name!r}? Give it with --separator, "
                'or "" if each letter is a species.'
            )
        mark = firm[0]
    words = words.mask(words.str.lower().isin([code.lower() for code in layout.missing]), "")
    listed = words.str.split(re.escape(mark), regex=True).explode().astype(str).str.strip()
    listed = listed[listed != ""]
    places, names = pd.factorize(listed, sort=True)
    lists = sparse.csr_array(
        (np.ones(len(listed)), (listed.index, places)), (len(words), len(names))
    )
    counts = (lists[column.index] > 0).astype(float).tocoo()
    cells = cells.noting(f"Species are listed in {name!r}, with {mark!r} between them.")
    labels = labels.iloc[rows].reset_index(drop=True)
    metadata = [each for each in others if each not in plot]
    return Reading(
        cells,
        Kind.MEMBERSHIP,
        plot,
        np.arange(len(cells)),
        labels,
        pd.Series(names),
        counts,
        metadata,
    )


def _first(column: Column, words: pd.Series) -> int:
    return int(words.to_numpy()[column.index].argmax())


def _labels(cells: Cells, column: Column, what: str) -> Column:
    if (blank := column.words == "").any():
        row = cells.row(_first(column, blank))
        raise InputError(
            f"{row} has no {what} in column {column.name!r}. Fill it in; or, if it is a note or "
            f'a total, leave it out with --drop "{row.lower().replace(",", "")}".'
        )
    # R's "1e+05" is exact.
    if (rounded := column.words.str.fullmatch(r"\d(([.,]\d+)?E|[.,]\d+e)\+\d\d")).any():
        raise InputError(
            f"{cells.row(_first(column, rounded))}: the key {column.words[rounded].iloc[0]!r} in "
            f"column {column.name!r} may have been rounded, as spreadsheets do. Save it as text."
        )
    return column


def plots_of(cells: Cells, columns: Sequence[str]) -> tuple[np.ndarray, pd.Series]:
    """Each row's plot number, and the plots' labels: their columns joined by hyphens."""
    if not columns:
        return np.arange(len(cells)), pd.Series(np.arange(1, len(cells) + 1)).astype(str)
    first, *parts = (_labels(cells, cells[column], "plot") for column in columns)
    rows, labels = first.index, first.words
    for part in parts:
        rows, pairs = pd.factorize(rows * len(part.words) + part.index)
        earlier, own = np.divmod(pairs, len(part.words))
        labels = pd.Series(labels.array[earlier] + "-" + part.words.array[own])
        require_unique(labels, "plot label")
    return rows, labels
