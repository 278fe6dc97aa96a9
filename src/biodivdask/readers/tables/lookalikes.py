"""Columns and rows that may not be what their place in the table says."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ...data.dataset import without_nan
from ...data.headings import CAMEL_CASE, PLOT_WORDS, is_named, names_plots, names_species
from ...data.numerals import as_numbers
from ...errors import InputError, some
from .cells import Cells, Column

_METADATA = (
    r"yr|month|day|date|time|block|rep(licate)?|treatment|lat(itude)?|lon(g|gitude)?|x|y"
    r"|easting|northing|alt(itude)?|depth|slope|aspect|(stand.?)?age|(basal.?|plot.?)?area"
    r"|biomass|utm.*|[xy].?coord.*|coord.*|temp(erature)?|precip(itation)?|rain(fall)?|effort"
    r"|fid|objectid|x\.\d|a[nñ]o|ann[eé]e|jahr|h[oö]e?he|altitud"
    r"|(n|no|num|number)([ ._]*of)?[ ._]*(species|spp|taxa|ind(ividuals)?)|shannon|simpson"
)
# Words that give a column away wherever they stand. Not "lat" or "lon", which abbreviate epithets.
_TELLING = r"(.*[ ._])?(year|latitude|longitude|elev(ation)?|altitude|richness)([ ._].*)?"
_TOTAL = r"(.*[ ._])?((sub|grand)?totals?|sum(me|a)?|somme|gesamt)([ ._].*)?|mean|average"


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
        raise InputError(
            f"The column {column.name!r} could hold counts or the names of the plots. Name the "
            "plot column with --plot, or in a DataFrame name the index. If a wide table has none, "
            "name this column with --keep."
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


def refuse_lists(column: Column) -> None:
    """Mixtures such as "A-B" beside their parts would each pass for a species."""
    parts = column.words.str.split(r"\s*[-,;|+/]\s*", regex=True).explode().astype(str)
    parts = parts[parts.index.duplicated(keep=False)]
    several = parts.index.nunique()
    if 2 * several >= len(column.words) > 2 and parts.nunique() <= several:
        raise InputError(
            f"Is {column.words[parts.index[0]]!r} one species or several? Name the column "
            f"{column.name!r} with --species, or with --members."
        )


def require_species(names: Collection[str], metadata: Iterable[str], keep: Collection[str]) -> None:
    """Refuse columns named like metadata, which would otherwise be counted as species."""
    series = {re.sub(r"\d+", "#", name) for name in metadata}
    siblings = [name for name in names if re.sub(r"\d+", "#", name) in series]  # y2005 of y2004
    siblings = siblings if 2 * len(siblings) < len(names) else []
    named = [name for name in names if is_named(f"{PLOT_WORDS}|{_METADATA}|{_TELLING}", name)]
    if doubtful := [name for name in dict.fromkeys(named + siblings) if name not in keep]:
        raise InputError(
            f"These columns do not look like species: {some(doubtful, 30)}. Name them with "
            "--metadata, or with --keep if they are species."
        )


def refuse_measurements(
    names: Sequence[str], counts: sparse.csc_array, keep: Collection[str]
) -> None:
    """Refuse columns whose values are of another kind than those of the species.

    A second function, such as another year's biomass, would pass for a species in every plot.
    """
    seen, plots = without_nan(counts), counts.shape[0]
    occupied = zip(names, np.split(seen.data, seen.indptr[1:-1]), strict=True)
    columns = {name: values for name, values in occupied if len(values)}
    doubts = {name: kind for name, values in columns.items() if (kind := _kind(values, plots))}
    if plots >= 5 and columns:
        doubts = _unlike_the_rest(columns, plots) | _like_richness(names, seen) | doubts
    if doubtful := [name for name in doubts if name not in keep]:
        kind = doubts[doubtful[0]]
        raise InputError(
            f"These columns {kind}: {some((n for n in doubtful if doubts[n] == kind), 30)}. "
            "Name them with --metadata, or with --keep if they are species."
        )


def _kind(values: np.ndarray, plots: int) -> str:
    if len(values) < max(2, 0.9 * plots - 1) or np.any(values % 1 > 0):
        return ""
    if 1850 <= values.min() <= values.max() <= 2100:
        return "look like years"
    if plots >= 5 and len(values) >= plots - 1 and (np.diff(values) == 1).all():
        return "look like row numbers"
    return ""


def _like_richness(names: Sequence[str], seen: sparse.csc_array) -> dict[str, str]:
    """Whatever other columns, such as a total, are filled in every plot too."""
    richness, doubts = np.bincount(seen.indices), {}
    for place in np.flatnonzero(np.diff(seen.indptr) >= max(8, 0.9 * np.count_nonzero(richness))):
        held = slice(*seen.indptr[place : place + 2])
        others = richness[seen.indices[held]] - seen.data[held]
        if np.ptp(seen.data[held]) > 1 and others.min() == others.max() > 0:
            doubts[names[int(place)]] = "look like the number of species"
    return doubts


def refuse_descriptions(plots: pd.Series, counts: sparse.csr_array, keep: Collection[str]) -> None:
    """With species in rows, a column that describes them would pass for a plot."""
    columns = zip(plots, np.split(counts.data, counts.indptr[1:-1]), strict=True)
    for name, values in columns:
        named = len(name) > 1 and is_named(f"id|row|index|no|rank|code|{_TELLING}", name)
        if name not in keep and (named or _kind(values, counts.shape[1])):
            raise InputError(
                f"The column {name!r} does not look like a plot. Leave it out with --drop, or "
                "name it with --keep if it is one."
            )


def _unlike_the_rest(columns: dict[str, np.ndarray], plots: int) -> dict[str, str]:
    table = pd.DataFrame(
        [(len(v), v.min(), v.max(), np.mean(v % 1 > 0) > 0.5) for v in columns.values()],
        list(columns),
        ["cells", "least", "most", "fractions"],
    )
    ones, everywhere = (table["least"] == 1) & (table["most"] == 1), table["cells"] == plots
    if ones.mean() >= 0.5 and table["cells"][ones].sum() > table["cells"][~everywhere].sum() / 2:
        odd, kind = ~ones, "hold only 0 and 1"
    elif table["fractions"].mean() < 0.5:
        odd, kind = table["fractions"] & (table["cells"] > 0.9 * plots), "hold whole numbers"
    else:
        # Beside species that are nearly everywhere, one that varies as abundances do is no odder.
        some_are_common = (table["cells"][~everywhere] >= 0.75 * plots).any()
        like_them = some_are_common & (table["most"] > 10 * table["least"])
        odd, kind = everywhere & ~like_them & (everywhere.mean() < 0.5), "are 0 in some plots"
    doubts = dict.fromkeys(table.index[odd], f"do not look like the species, which {kind}")
    if everywhere.mean() < 0.5:
        patchy = np.concatenate([columns[name] for name in table.index[~everywhere]])
        large = table["least"] > max(20, np.quantile(patchy, 0.95))
        steady = (table["least"] == table["most"]) & ~ones
        for name in table.index[everywhere & ~odd]:
            if large[name] or steady[name]:
                doubts[name] = (
                    "are large or the same in every plot, as an elevation or an effort is"
                )
    return doubts


def refuse_totals(
    counts: sparse.csr_array, plots: pd.Series, species: pd.Series, keep: Collection[str]
) -> None:
    """Refuse a plot or species that is named like a total, or equals the sum of the others."""
    seen = without_nan(counts) if np.isnan(counts.data).any() else counts
    totals = seen.sum(axis=1), seen.sum(axis=0)
    for axis, (name, labels) in enumerate([("plot", plots), ("species", species)]):
        words = labels.str.replace(*CAMEL_CASE, regex=True)
        doubtful = list(labels[words.str.fullmatch(_TOTAL.replace("[ ._]", "[- ._:]"), case=False)])
        largest = int(totals[axis].argmax()) if len(labels) else 0
        # In a small table, or one of 0 and 1, that may be so by chance or design.
        if min(seen.shape) > 2 and max(seen.shape) > 3 and seen.data.max(initial=0) > 1:
            own = totals[axis][largest]
            if own > 9 and np.isclose(2 * own, totals[axis].sum(), rtol=0.01):
                line = (seen[:, [largest]] if axis else seen[[largest]]).toarray().ravel()
                rounding = 0.01 if np.any(line % 1 > 0) else 0
                if np.allclose(2 * line, totals[1 - axis], rtol=rounding, atol=0):
                    doubtful.append(labels.iloc[largest])
        for label in doubtful:
            if label not in keep:
                raise InputError(
                    f"The {name} {label!r} looks like a total. Leave it out with --drop, or "
                    f"name it with --keep if it is a real {name}."
                )


def cover_like(counts: sparse.csr_array) -> str:
    large = counts.data[:100_000][counts.data[:100_000] > 3]  # traces are written as 1, 2 or 3
    in_fives = len(large) >= 20 and large.max() <= 100 and np.mean(large % 5 == 0) > 0.9
    return "its values go up to 100 in fives, as estimates of cover do" if in_fives else ""
