"""What a table's cells mean: which name the plots and species, and which are counts."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from ...data.headings import names_counts, names_plots, names_species
from ...errors import InputError
from ..settings import TableLayout
from . import lookalikes, measurements
from .cells import Cells
from .long import read_long, species_columns
from .orientation import refuse_taxa_as_plots
from .reading import Kind, Reading, plots_of
from .values import abundances, matrix_of

_MARKS = [",;|+", "-/", " "]  # a name may hold the later ones
_MANGLED = r"\d{4}-\d\d-\d\d.*|\d\d?-[A-Z][a-z]{2}(-\d+)?|\d\d?/\d\d?/\d{4}|\d+\.\d+"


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


def interpret(
    cells: Cells, layout: TableLayout, metadata: list[str], binned: list[str], chosen_by: list[str]
) -> Reading:
    """Rows that are to be `binned` by some columns need no names of their own.

    A column that rows were `chosen_by` needs no question about which rows count.
    """
    plot = [""] if cells.flipped else cells.find(layout.plot)
    if layout.members and layout.scale:
        raise InputError("--scale does not apply to lists of members.")
    if layout.members:
        return _members(cells, plot, cells.find_one(layout.members), layout)
    taken = {*plot, *metadata}
    if species := species_columns(cells, [name for name in cells if name not in taken], layout):
        return read_long(
            cells, list(dict.fromkeys(plot + binned)), species, metadata, layout, chosen_by
        )
    if cells.header_guessed and not plot:
        lookalikes.refuse_data_as_header(cells)
    if not cells.flipped:
        metadata = list(dict.fromkeys(metadata + binned))
        plot = plot or lookalikes.plot_columns(cells, metadata, layout.keep)
        others = [n for n in chosen_by if n not in {*plot, *metadata, *layout.keep}]
        lookalikes.require_descriptions([cells[name] for name in others])
        metadata += others
        if binned:
            plot, metadata = [], list(dict.fromkeys([*filter(None, plot), *metadata]))
    return _wide(cells, plot, metadata, layout)


def _wide(cells: Cells, plot: list[str], metadata: list[str], layout: TableLayout) -> Reading:
    # An unnamed column can only be the first, where R writes its row numbers.
    taken, keep = {"", *plot, *metadata}, set(layout.keep)
    places = [place for place, name in enumerate(cells) if name not in taken]
    if not (species := [cells.names[place] for place in places]):
        raise InputError("The table has no species columns.")
    if cells.header_guessed and not (layout.plot or cells.flipped):
        lookalikes.require_header(plot, species)
    rows, labels = plots_of(cells, plot)
    labels = labels.iloc[rows].reset_index(drop=True)
    if plot and not cells.flipped:
        refuse_taxa_as_plots(plot[0], labels, species, layout)
        if not (layout.plot or names_plots(plot[0])) and len(species) <= 2:
            lookalikes.refuse_lists(cells[plot[0]], "--plot")
    lookalikes.require_species(species, metadata, keep)
    numbers, measure, uncounted = abundances(cells, places, labels.iloc.__getitem__, layout)
    counts = matrix_of(cells.with_columns(places).codes, numbers)
    measurements.refuse_descriptions(labels, counts.tocsr(), keep, cells.flipped)
    measurements.refuse_measurements(species, counts, keep)
    return Reading(
        cells=cells,
        kind=Kind.WIDE,
        plot=plot,
        rows=np.arange(len(cells)),
        plots=labels,
        species=pd.Series(species, dtype=str),
        counts=counts.tocoo(),
        metadata=metadata,
        counted=list(labels) if cells.flipped else species,
        measure=measure,
        uncounted=uncounted,
    )


def _members(cells: Cells, plot: list[str], name: str, layout: TableLayout) -> Reading:
    others, column = [each for each in cells if each and each != name], cells[name]
    plot = plot or [each for each in others if names_plots(each)][:1]
    rows, labels = plots_of(cells, plot)
    words, mark = column.words, layout.separator
    if mark is None:
        if (mangled := words.str.fullmatch(_MANGLED)).any():
            raise InputError(
                f"{cells.row(column.rows_with(mangled)[0])}: column {name!r} holds "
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
