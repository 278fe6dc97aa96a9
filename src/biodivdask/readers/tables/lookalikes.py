"""Columns that may not be what their place in the table says, to judge by their names."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from ...data.headings import PLOT_WORDS, are_named, names_plots, names_species
from ...data.numerals import MISSING, as_numbers
from ...errors import Doubt, InputError, some
from .cells import Cells, Column

_METADATA = (
    r"yr|month|day|date|time|block|rep(licate)?|treatment|lat(itude)?|lon(g|gitude)?|x|y"
    r"|easting|northing|alt(itude)?|depth|slope|aspect|(stand.?)?age|(basal.?|plot.?)?area"
    r"|biomass|utm.*|[xy].?coord.*|coord.*|temp(erature)?|precip(itation)?|rain(fall)?|effort"
    r"|fid|objectid|x\.\d|a[nñ]o|ann[eé]e|jahr|h[oö]e?he|altitud"
    r"|(n|no|num|number)([ ._]*of)?[ ._]*(species|spp|taxa|ind(ividuals)?)|shannon|simpson"
    r"|soil(.?type)?|habitat|land.?use|observer|moisture|salinity|(?-i:pH)"
)
# Words that give a column away wherever they stand. Not "lat" or "lon", which abbreviate epithets.
TELLING = r"(.*[ ._])?(year|latitude|longitude|elev(ation)?|altitude|richness|height)([ ._].*)?"
_UNITS = r"[mck]?m2?|m²|ha|ft|[mk]?g|m[lL]|°C|%|pp[mt]|min|deg"
_WITH_UNIT = rf".*([(\[]({_UNITS})( ?/ ?\w+)?[)\]]|[ ._](mm|cm|km|m2|ha|kg|ppm|pct|m))"


def are_row_numbers(words: pd.Series) -> bool:
    if words.iloc[0] not in ("0", "1"):
        return False
    return np.array_equal(as_numbers(words), np.arange(len(words)) + int(words.iloc[0]))


def counts_rows(column: Column) -> bool:
    return len(column.words) == len(column.index) and are_row_numbers(column.words)


def follows_row_numbers(cells: Cells) -> bool:
    """Whether the labels are in the second column, after R's or pandas's unnamed row numbers."""
    if cells.names[0] or len(cells.names) < 3 or as_numbers(cells.column(0).words).isna().any():
        return False
    second = cells.column(1)
    named = names_plots(second.name) or names_species(second.name)
    return named or (len(second.words) == len(cells) and as_numbers(second.words).isna().all())


def plot_columns(cells: Cells, metadata: Collection[str], keep: Collection[str]) -> list[str]:
    """What names a wide table's plots: its first column, unless that is a species or a measure."""
    after_row_numbers = follows_row_numbers(cells) and cells.names[1] not in metadata
    first = cells.column(1 if after_row_numbers else 0)
    name, numbers = first.name, as_numbers(first.words.replace({"TRUE": "1", "FALSE": "0"}))
    zeros = np.count_nonzero((numbers == 0).to_numpy()[first.index])
    presence = (
        numbers.notna().to_numpy()[first.index].sum() > 2 and numbers.dropna().isin([0, 1]).all()
    )
    measure = name in keep or (name in metadata and numbers.notna().any())
    named = [column for column in cells if names_plots(column) and column not in {*metadata, *keep}]
    beside = named and zeros and numbers.notna().all()
    if name and not names_plots(name) and (presence or measure or beside):
        return named[:1]
    require_labels(first)
    return [name]


def require_labels(column: Column) -> None:
    """With no column of labels, the first species would pass for one."""
    if not column.name or names_plots(column.name):
        return
    numbers = as_numbers(column.words).to_numpy()
    in_sequence = len(numbers) == len(column.index) >= 10 and (np.diff(numbers) > 0).all()
    if not np.isnan(numbers).any() and not in_sequence:
        is_unique = len(numbers) == len(column.index) and numbers.all()
        answer = {"plot" if is_unique else "keep": [column.name]}
        raise Doubt(
            f"The column {column.name!r} could hold counts or the names of the plots. Name the "
            "plot column with --plot, or in a DataFrame name the index. If a wide table has none, "
            "name this column with --keep.",
            **answer,
        )


def require_header(first: Sequence[str], others: Sequence[str], row: str = "plot") -> None:
    """With no header, the first row's counts would pass for the codes of the columns."""
    known = names_plots if row == "plot" else names_species
    named = first and (not first[0] or known(first[0])) and not re.search(r"\d", first[0])
    if not named and as_numbers(pd.Series(others, dtype=str)).notna().all():
        raise InputError(
            f"The first row ({some([*first, *others])}) could be a header or a {row}. Put a header "
            "above it, or confirm it with --header."
        )


def refuse_data_as_header(cells: Cells) -> None:
    """A long table with no header: its first row has a number, and words that come again."""
    if len(cells.names) > 10:
        return
    is_number = as_numbers(pd.Series(cells.names, dtype=str)).notna()
    words = [name for name, number in zip(cells, is_number, strict=True) if not number]
    again = [n for n in words if n.lower() not in MISSING and (cells.words == n).any()]
    if is_number.any() and words and again == words:
        raise InputError(
            f"The first row ({some(cells)}) looks like data. The table needs a header above it, "
            "such as plot,species,count."
        )


def refuse_lists(column: Column, flag: str = "--species") -> None:
    """Mixtures such as "A-B" beside their parts would each pass for a species."""
    parts = column.words.str.split(r"\s*[-,;|+/]\s*", regex=True).explode().astype(str)
    parts = parts[parts.index.duplicated(keep=False)]
    several = parts.index.nunique()
    if 2 * several >= len(column.words) > 2 and parts.nunique() <= several:
        raise Doubt(
            f"Is {column.words[parts.index[0]]!r} one species or several? Name the column "
            f"{column.name!r} with {flag}, or with --members.",
            members=column.name,
        )


def are_descriptions(names: pd.Series) -> pd.Series:
    return are_named(f"{PLOT_WORDS}|{_METADATA}|{TELLING}", names)


def require_descriptions(columns: Iterable[Column]) -> None:
    """Plots may be chosen by a species as well as by what describes them."""
    for column in columns:
        if column.is_numeric and not are_descriptions(pd.Series([column.name], dtype=str)).any():
            raise Doubt(
                f"Is {column.name!r}, which --where names, a species? Name it with --keep if so, "
                "and otherwise with --metadata.",
                **{"keep" if (column.words == "0").any() else "metadata": [column.name]},
            )


def require_species(names: Collection[str], metadata: Iterable[str], keep: Collection[str]) -> None:
    """Refuse columns named like metadata, which would otherwise be counted as species."""
    labels = pd.Series(list(names), dtype=str)
    series = {re.sub(r"\d+", "#", name) for name in metadata}
    doubtful = are_descriptions(labels)
    is_sibling = labels.str.replace(r"\d+", "#", regex=True).isin(series)  # y2005 of y2004
    for odd in is_sibling, labels.str.fullmatch(_WITH_UNIT):
        doubtful |= odd & (odd.mean() < 0.5)  # or the species are all named so
    if found := list(labels[doubtful & ~labels.isin(keep)].unique()):
        raise Doubt(
            f"These columns do not look like species: {some(found, 30)}. Name them with "
            "--metadata, or with --keep if they are species.",
            metadata=found,
        )
