"""Tables with their species in rows, and those of programs that we know by their headers."""

import pandas as pd

from ...data.headings import (
    are_latin,
    is_lineage,
    is_named,
    names_counts,
    names_features,
    names_plots,
    names_taxonomy,
)
from ...errors import Doubt, InputError, some
from ..settings import TableLayout
from . import lookalikes
from .cells import Cells
from .doubts import Evident, Request

_MOTHUR = ["label", "group", "numotus"]
_FEATURE = r"(z?otu|asv)[ _]?\d+|[0-9a-f]{32}|[acgt]{50,}"


def recognise_program(cells: Cells, request: Request) -> None:
    layout = request.layout
    if [name.lower() for name in cells.names[:3]] == _MOTHUR:
        _recognise_mothur(cells, request)
    is_told = layout.transpose or layout.plot or layout.species or layout.count or layout.members
    is_long = (names_counts(name) or names_plots(name) for name in cells.names[1:])
    if (
        names_features(cells.names[0])
        and not is_told
        and (cells.names[0][0] == "#" or not any(is_long))
    ):
        raise Evident(f"The taxa are in rows, as {cells.names[0]!r} shows.", transpose=True)


def _recognise_mothur(cells: Cells, request: Request) -> None:
    layout, (label, group, size) = request.layout, cells.names[:3]
    unnamed = [name for name in (label, size) if name not in {*layout.metadata, *layout.drop}]
    if unnamed or not layout.plot:
        raise Evident(
            "A shared file of mothur.",
            plot=layout.plot or [group],
            metadata=unnamed,
            blank=layout.blank or "zero",
        )
    has_chosen = any(condition.lower().startswith("label") for condition in request.where)
    if not has_chosen and len(cutoffs := cells[label].words) > 1:
        raise Doubt(
            f"The file has the cutoffs {some(cutoffs)}. Choose one with --where.",
            where=[f"{label}={'0.03' if (cutoffs == '0.03').any() else cutoffs[0]}"],
        )


def refuse_taxa_as_plots(
    heading: str, labels: pd.Series, species: list[str], layout: TableLayout
) -> None:
    names_places = names_plots(heading) and not is_named("id|row|index", heading)
    if layout.plot or names_places or labels.iloc[0] in layout.keep:
        return
    if names_taxonomy(heading) or (
        _are_taxa(labels) and not _are_taxa(pd.Series(species, dtype=str))
    ):
        raise Doubt(
            f"The rows look like species: {some(labels, 3)}. Read them so with --transpose; or, "
            "if they are plots, name the first with --keep.",
            transpose=True,
        )


def _are_taxa(labels: pd.Series) -> bool:
    first = labels.iloc[:1000]
    return is_lineage(first) or are_latin(first) or first.str.fullmatch(_FEATURE, case=False).all()


def transposed(
    cells: Cells, layout: TableLayout, chosen_by: list[str]
) -> tuple[Cells, pd.DataFrame]:
    """With the columns that classify the species, by their names."""
    if layout.species or layout.count or layout.plot or layout.members:
        raise InputError("--transpose is for wide tables, with the species in the first column.")
    if lookalikes.follows_row_numbers(cells):
        cells = cells.with_columns(range(1, len(cells.names)))
    species = cells.labels(cells.column(0), "species")
    words = [name for name in chosen_by if not cells[name].is_numeric]
    ranks = [
        name
        for name in cells.names[1:]
        if (names_taxonomy(name) or is_named(".*tax.?id", name) or name in words)
        and name not in layout.keep
    ]
    taxonomy = pd.DataFrame({n: cells[n].values() for n in ranks}, species.values(), dtype=str)
    cells = cells.with_columns([0, *(p for p, n in enumerate(cells) if p and n not in ranks)])
    if cells.header_guessed:
        lookalikes.require_header(cells.names[:1], cells.names[1:], "species")
    return cells.transposed(), taxonomy
