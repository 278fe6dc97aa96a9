"""Columns and rows that may not be what their place in the table says."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, some
from .dataset import sparse_counts, without_nan

_PLOT = r"(sub)?plot|site|sample|station|quadrat|transect|location|period|core|unit|id|row|index"
_TIME = (
    r".*(year|month|week|season|visit|census).*|(.*[ ._])?((inv)?yr|day|date|time|period)([ ._].*)?"
)
_METADATA = (
    r"yr|month|day|date|time|block|rep(licate)?|treatment|lat(itude)?|lon(g|gitude)?|x|y"
    r"|easting|northing|alt(itude)?|depth|slope|aspect|age|area|biomass"
)
# Words that give a column away wherever they stand. Not "lat" or "lon", which abbreviate epithets.
_TELLING = r"(.*[ ._])?(year|latitude|longitude|elev(ation)?|altitude|richness)([ ._].*)?"
_TOTAL = r"(.*[ ._])?((sub)?totals?|sum)([ ._].*)?|mean|average"


def _is(pattern: str, name: str) -> bool:
    """Whole names only, with an optional "id" or unit: "Plot_ID", "Elevation (m)"."""
    suffix = r"([ ._]?(id|no|number|name|code)|[ ._](m|cm|ft|ha|dd|deg)|\s*\(.*\))?"
    return bool(re.fullmatch(f"({pattern}){suffix}", name, re.IGNORECASE))


def names_plots(column: str) -> bool:
    return _is(_PLOT, column)


def names_species(column: str) -> bool:
    return _is("species|scientific|latin|common|taxon|taxa|spcd|otu|asv", column)


def names_time(column: str) -> bool:
    return _is(_TIME, column)


def plot_columns(
    cells: pd.DataFrame, metadata: Collection[str], keep: Collection[str]
) -> list[str]:
    """What names a wide table's plots: its first column, unless that is a species or a measure."""
    first, name = cells.iloc[:, 0], cells.columns[0]
    numbers = first if first.dtype == bool else pd.to_numeric(first.astype(str), errors="coerce")
    presence = numbers.notna().sum() > 2 and numbers.dropna().isin([0, 1]).all()
    measure = name in keep or (name in metadata and numbers.notna().any())
    if name and not names_plots(name) and (presence or measure):
        others = [column for column in cells if column not in {*metadata, *keep}]
        return [column for column in others if names_plots(column)][:1]
    require_labels(first)
    return [name]


def require_labels(column: pd.Series) -> None:
    """With no column of labels, the first species would pass for one."""
    numbers = pd.to_numeric(column.astype(str), errors="coerce")
    name = str(column.name)
    in_sequence = len(numbers) >= 10 and (numbers.diff()[1:] > 0).all()
    if name and not names_plots(name) and numbers.notna().all() and not in_sequence:
        raise InputError(
            f"The column {name!r} could hold counts or the names of the plots. Name the plot "
            "column with --plot, or in a DataFrame name the index. If a wide table has none, "
            "name this column with --keep."
        )


def require_species(names: Collection[str], metadata: Iterable[str], keep: Collection[str]) -> None:
    """Refuse columns named like metadata, which would otherwise be counted as species."""
    series = {re.sub(r"\d+", "#", name) for name in metadata}
    siblings = [name for name in names if re.sub(r"\d+", "#", name) in series]  # y2005 of y2004
    siblings = siblings if 2 * len(siblings) < len(names) else []
    named = [name for name in names if _is(f"{_PLOT}|{_METADATA}|{_TELLING}", name)]
    if doubtful := [name for name in dict.fromkeys(named + siblings) if name not in keep]:
        raise InputError(
            f"These columns do not look like species: {some(doubtful, 30)}. Name them with "
            "--metadata, or with --keep if they are species."
        )


def refuse_measurements(
    occupied: Mapping[str, np.ndarray], plots: int, keep: Collection[str]
) -> None:
    """Refuse columns whose non-zero values are of another kind than those of the species.

    A second function, such as another year's biomass, would pass for a species in every plot.
    """
    columns = pd.DataFrame(
        [
            (name, len(values), np.all(values == 1), np.mean(values % 1 > 0) > 0.5)
            for name, cells in occupied.items()
            if len(values := cells[~np.isnan(cells)])
        ],
        columns=["name", "cells", "ones", "fractions"],
    )
    if plots < 5 or columns.empty:
        return
    ones, fractions, everywhere = columns["ones"], columns["fractions"], columns["cells"] == plots
    if (
        ones.mean() >= 0.5
        and columns["cells"][ones].sum() > columns["cells"][~everywhere].sum() / 2
    ):
        odd, kind = ~ones, "hold only 0 and 1"
    elif fractions.mean() < 0.5:
        odd, kind = fractions & (columns["cells"] > 0.9 * plots), "hold whole numbers"
    else:
        odd, kind = everywhere & (everywhere.mean() < 0.5), "are 0 in some plots"
    if doubtful := [name for name in columns["name"][odd] if name not in keep]:
        raise InputError(
            f"These columns do not look like the species, which {kind}: {some(doubtful, 30)}. "
            "Name them with --metadata, or with --keep if they are species."
        )


def refuse_totals(data: xr.Dataset, keep: Collection[str]) -> None:
    """Refuse a plot or species that is named like a total, or equals the sum of the others."""
    counts = without_nan(sparse_counts(data))
    for name, matrix in ("plot", counts), ("species", counts.T.tocsr()):
        labels = data[name].values
        doubtful = list(labels[pd.Series(labels).str.fullmatch(_TOTAL, case=False)])
        largest = matrix.sum(axis=1).argmax()
        adds_up = np.array_equal(2 * matrix[[largest]].toarray()[0], matrix.sum(axis=0))
        if adds_up and min(matrix.shape) > 3 and matrix.max() > 1:  # not by chance or design
            doubtful.append(labels[largest])
        for label in doubtful:
            if label not in keep:
                raise InputError(
                    f"The {name} {label!r} looks like a total. Remove it from the table, or "
                    f"name it with --keep if it is a real {name}."
                )


def plain_spelling(labels: Iterable[str]) -> pd.Series:
    plain = pd.Series(list(labels), dtype=str).str.normalize("NFKC").str.casefold()
    return plain.str.replace(r"[\x00- ._]+", " ", regex=True).str.strip()


def respellings(labels: Iterable[str]) -> list[str]:
    """The first labels that differ only in case or spacing, which would be counted apart."""
    given = pd.Series(list(labels), dtype=str)
    plain = plain_spelling(given)
    return list(given[plain.isin(plain[plain.duplicated()].iloc[:1])])


def refuse_respellings(labels: Iterable[str], what: str, keep: Collection[str]) -> None:
    if alike := respellings(label for label in labels if label not in keep):
        raise InputError(
            f"The {what} {some(alike)} differ only in case, spacing or the like. Spell them "
            f"alike, or name them with --keep if they are different {what}."
        )


def refuse_thousands_points(column: pd.Series) -> None:
    """Among 3 and 12, "1.000" may be one or a thousand."""
    if column.dtype.kind in "biufM":
        return
    cells = column.astype(str)
    pointed = cells[cells.str.contains(".", regex=False)]
    if 0 < len(pointed) < len(cells) and pointed.str.fullmatch(r"[1-9]\d{0,2}\.000").all():
        raise InputError(
            f"Column {column.name!r} holds {pointed.iloc[0]!r}, where the point may mark "
            "thousands or decimals. Write the number without it."
        )


def with_decimal_points(column: pd.Series) -> pd.Series:
    """As text, with points for its commas if one of them cannot mark thousands, as in "2,5"."""
    cells = column.astype(str)
    decimal = cells.str.fullmatch(r"-?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+)").any()
    mixed = cells.str.contains(".", regex=False).any()
    return cells.str.replace(",", ".") if decimal and not mixed else cells
