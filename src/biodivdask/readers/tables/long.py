"""Long tables: a row for each species of a plot, or for each individual."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse

from ...data.dataset import NO_COLUMN
from ...data.headings import (
    is_named,
    names_amounts,
    names_counts,
    names_plots,
    names_species,
    names_taxonomy,
    names_time,
)
from ...data.numerals import MISSING, is_declared
from ...errors import Doubt, InputError, in_one_word, some
from ..settings import TableLayout
from . import lookalikes
from .cells import Cells, Column
from .doubts import Evident
from .reading import Kind, Reading, plots_of
from .values import abundances

_NO_COUNT = (
    r".*(id|key|code|tag|dbh|diam(eter)?|height|length|girth|latitude|longitude|elevation)"
    r"|tree|stem|dia|ht|age|lat|lon|[gpql]?[xy]|hom|pom"
)
_STATUS = (
    r"(?!.*(taxon|nomen|establish|iucn|conserv|native|verif)).*status(cd)?|observation.?(level|type)"
    r"|(is.?)?(dead|alive|live|present|absent|detected)|presence|p.?a|vitality"
)
_COUNTING = r"a|l|alive|live|living|p|present|event|animal|1|true|t|yes|y"
_NOT_SO = r"0|false|f|no|n"
_AMOUNT = r"[<>~]?\s*-?\d[\d.,\s]*%?|[r+xX]|2[abm]"
ENOUGH_REPEATS = 10  # rows beyond the first of their plots, for a column to be plainly constant


def species_columns(cells: Cells, others: list[str], layout: TableLayout) -> list[str]:
    """Those that name a long table's species together. A wide table has none."""
    if layout.species:
        return cells.find(layout.species)
    named = [name for name in others if names_species(name) and name not in layout.keep]
    if len(named) > 1:
        fullest = min(named, key=lambda name: (cells[name].values() == "").sum())
        raise Doubt(
            f"Which of {some(named)} names the species? Name the species column of this long "
            "table with --species.",
            species=[next((name for name in named if name.lower() == "species"), fullest)],
        )
    if layout.count and not named:
        raise InputError("Name the species column of this long table with --species.")
    return named


def read_long(
    cells: Cells,
    plot: list[str],
    species: list[str],
    metadata: list[str],
    layout: TableLayout,
    chosen_by: list[str],
) -> Reading:
    unused = [name for name in cells if name and name not in {*plot, *species, *metadata}]
    counted = _count_columns(cells, unused, layout)
    ranks = [name for name in unused if names_taxonomy(name) and name not in counted]
    unused = [name for name in unused if name not in counted + ranks]
    unexplained = [name for name in unused if name not in chosen_by]
    _refuse_statuses(cells, unexplained)
    if not plot:
        named_or_new = [name for name in unused if name in unexplained or names_plots(name)]
        plot = _plot_columns(cells, named_or_new or unused, species[0], bool(counted))
        unused.remove(plot[0])
    _refuse_epithets(cells, species, layout)
    rows, labels = plots_of(cells, plot)
    constant = [name for name in unused if _is_constant(cells[name], rows)]
    if not counted and not layout.count:
        _refuse_numbers(
            cells, unused, constant if len(cells) >= len(labels) + ENOUGH_REPEATS else []
        )
    if layout.scale and not counted:
        raise InputError("--scale needs a column of classes. Name it with --count.")
    column = _species_of(cells, species, layout)
    if "NA" not in layout.keep:
        _refuse_unknown_species(column, cells[counted[0]] if counted else None)
    has_species = (column.words != "").to_numpy()[column.index]
    if not has_species.any():
        raise InputError(f"Column {column.name!r} names no species.")
    if not layout.species:
        lookalikes.refuse_lists(column)
    places, names = pd.factorize(column.words.replace("", None), sort=True)
    named, plot_at = cells.with_rows(has_species), rows[has_species]
    counts, measure, uncounted = np.ones(len(named)), "", False
    if counted:
        place = named.place(counted[0])
        numbers, measure, uncounted = abundances(
            named, [place], lambda row: labels.iloc[plot_at[row]], layout, is_long=True
        )
        counts = numbers[named.codes_of(place)]
        measure = f"its column is {counted[0]!r}" if names_amounts(counted[0]) else measure
    species_at = places[column.index[has_species]]
    if varying := [name for name in unused if name not in constant]:
        cells = cells.noting(f"Columns not used: {some(varying, 20)}.")
    return Reading(
        cells=cells,
        kind=Kind.LONG if counted else Kind.INDIVIDUALS,
        plot=plot,
        rows=rows,
        plots=labels,
        species=pd.Series(names, dtype=str),
        counts=sparse.coo_array((counts, (plot_at, species_at)), (len(labels), len(names))),
        metadata=metadata,
        counted=counted,
        measure=measure,
        uncounted=uncounted,
        incidental=[name for name in constant if (cells[name].words != "").any()],
        taxonomy=_taxonomy(named, ranks, species_at, len(names)),
        speciesless=cells.with_rows(~has_species),
    )


def _count_columns(cells: Cells, unused: list[str], layout: TableLayout) -> list[str]:
    """One at most."""
    if layout.count:
        is_none = layout.count.lower() == NO_COLUMN and not cells.like(layout.count)
        return [] if is_none else [cells.find_one(layout.count)]
    named = list(filter(names_counts, unused))
    return named if len(named) == 1 else []


def _plot_columns(cells: Cells, unused: list[str], species: str, is_counted: bool) -> list[str]:
    """One column, unless rows would then be added up across another that was overlooked."""
    if len(unused) == 1:
        lookalikes.require_labels(cells[unused[0]])
        return unused[:1]
    named = list(filter(names_plots, unused))
    for name in named:
        if all(_is_constant(cells[other], cells[name].index) for other in unused):
            return [name]
    question = (
        f"The table has a species column, {species!r}. If it is a long table, name its other "
        "columns with --plot and --count; if its columns are plots, use --transpose; if each cell "
        "lists several species, name it with --members."
    )
    if named:
        raise Doubt(question, plot=named + [n for n in unused if names_time(n) and n not in named])
    if unused and not is_counted and len(cells[species].words) == len(cells):
        raise Doubt(question, transpose=True)
    raise InputError(question)


def _is_constant(column: Column, plot_at: np.ndarray) -> bool:
    of_plot = np.zeros(plot_at.max() + 1, column.index.dtype)
    of_plot[plot_at] = column.index
    return bool((of_plot[plot_at] == column.index).all())


def _species_of(cells: Cells, names: list[str], layout: TableLayout) -> Column:
    """Empty for a row that names none."""
    parts = []
    for column in map(cells.__getitem__, names):
        words = cells.unrounded(column).words
        declared = is_declared(words, layout.missing, layout.decimal)
        parts.append(column._replace(words=words.mask(declared, "")))
    joined = Column.joined(parts, " ")
    return joined._replace(words=joined.words.str.strip())


def _taxonomy(cells: Cells, ranks: list[str], species_at: np.ndarray, species: int) -> pd.DataFrame:
    """A species' rank may stand in only some of its rows."""
    table = pd.DataFrame("", range(species), ranks, dtype=str)
    for name in ranks:
        column = cells[name]
        rows = column.rows_with(~column.words.str.lower().isin(MISSING))
        known, first = np.unique(species_at[rows], return_index=True)
        table.loc[known, name] = column.words.to_numpy()[column.index[rows[first]]]
    return table


def _refuse_unknown_species(species: Column, counts: Column | None) -> None:
    """NA is the code of a woodrat, but a woodrat is counted, and stands among other codes."""
    rows = species.rows_with(species.words == "NA")
    if not len(rows):
        return
    uncounted = counts and counts.words[counts.index[rows]].str.lower().isin(MISSING).all()
    others = species.words[~species.words.isin(["", "NA"])]
    if uncounted or others.str.contains("[a-z]{3}").mean() > 0.5:
        raise Doubt(
            "Is 'NA' a species? If those rows name no species, use --missing NA; "
            "otherwise name it with --keep.",
            missing=["NA"],
        )


def _refuse_epithets(cells: Cells, species: list[str], layout: TableLayout) -> None:
    """Without its genus, `alba` is an oak and a birch."""
    genera = [name for name in cells.like("genus") if name not in species]
    if len(species) > 1 or not genera:
        return
    epithets, both = cells[species[0]], [*genera, *species]
    if not layout.species and epithets.words.str.match(r"[a-z]|$").all():
        raise Evident(f"The species are named by {some(both)}.", species=both)
    named = (epithets.words != "").to_numpy()[epithets.index]
    of_named = cells.with_rows(named)
    if named.any() and not _is_constant(of_named[genera[0]], epithets.index[named]):
        raise Doubt(
            f"A name in {species[0]!r} has several genera. Name the species by both columns with "
            f"--species, or leave {genera[0]!r} out with --drop.",
            species=both,
        )


def _refuse_statuses(cells: Cells, unused: Collection[str]) -> None:
    for name in unused:
        if not is_named(_STATUS, name) or len(words := cells[name].words) < 2:
            continue
        is_negative = re.search("dead|absent", name, re.IGNORECASE)
        counting = words[words.str.fullmatch(_NOT_SO if is_negative else _COUNTING, case=False)]
        if re.search("^p.?a$|presen|occurr", name, re.IGNORECASE):
            counting = counting[counting.str.lower() != "a"]  # absent
        elif (counting.str.lower() == "a").any():
            counting = counting[counting.str.lower() != "p"]  # in a census, "prior"
        likely = in_one_word([*counting, *words[words == ""]])
        answer = {"where": [f"{name}={likely}"]} if len(counting) else {"drop": [name]}
        raise Doubt(
            f"Column {name!r} may say which rows count: it holds {some(words)}. Choose them with "
            "--where; or, if all do, leave it out with --drop.",
            **answer,
        )


def _refuse_numbers(cells: Cells, unused: list[str], of_plots: list[str]) -> None:
    """Else each row would be one individual, whatever its count."""

    def may_count(name: str) -> bool:
        if names_amounts(name) or re.search(
            "count(?![ry])|abund|^(n|stems|num.*)($|_)", name, re.I
        ):
            return True
        if is_named(f"{_NO_COUNT}|{_STATUS}", name) or names_time(name) or name in of_plots:
            return False
        column = cells[name]
        is_given = ~column.words.str.lower().isin(MISSING)
        amounts = column.rows_with(column.words.str.fullmatch(_AMOUNT))
        return 2 * len(amounts) > len(column.rows_with(is_given))

    if candidates := list(filter(may_count, unused)):
        raise Doubt(
            f"Does one of {some(candidates)} hold the counts? Name it with --count. For one row "
            f"for each individual, use --count {NO_COLUMN}.",
            count=next(filter(names_amounts, candidates), candidates[0]),
        )
