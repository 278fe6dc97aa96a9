"""From cells to abundances, and to the plots' variables."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import BLOCK_CELLS, TOTAL, text
from ...data.numerals import MISSING, as_numbers, is_declared, may_be_thousands, stray_codes
from ...data.provenance import LEFT_OUT
from ...data.variables import COLUMN, variable_name
from ...errors import Doubt, InputError, some
from ...limits import require_within
from ..settings import TableLayout
from .cells import Cells, Column
from .faults import TWO_WAYS, Faults
from .reading import Reading
from .scales import SCALES, as_classes, recognise_scale, scale_of

_RESERVED = {"counts", "plot", "species", *LEFT_OUT}
_PRESENT = "[xX+]"


class Abundances(NamedTuple):
    numbers: np.ndarray  # that each of the table's words is
    measure: str  # why they are no counts, if their spelling says so
    uncounted: bool  # whether any says only that the species was present


def abundances(
    cells: Cells,
    places: Sequence[int],
    plot_of: Callable[[int], str],
    layout: TableLayout,
    is_long: bool = False,
) -> Abundances:
    part = cells.with_columns(places)
    used = part.uses() > 0
    words = cells.words[used]
    declared = is_declared(words, layout.missing, layout.decimal)
    blank = words.str.lower().isin(MISSING) & ~declared
    values = _values(words, layout).mask(declared)
    faults = Faults(part, used, plot_of, is_long)
    codes = values.isna() & ~blank & ~declared
    if not layout.scale and codes.any():
        faults.refuse_lone_columns(codes & ~_in_two_ways(words, values, layout, cells.typed))
        recognise_scale(words[~declared])
    present = codes & words.str.fullmatch(_PRESENT) & (not layout.scale)
    present |= blank & (layout.blank == "present")
    values = values.mask(present, 1).mask(blank & (layout.blank == "zero"), 0)
    faults.refuse_two_ways(_in_two_ways(words, values, layout, cells.typed) & ~declared)
    faults.refuse_words(~np.isfinite(values) & ~blank & ~declared, layout.scale)
    faults.refuse_negative(values < 0)
    faults.refuse_blank(blank & (not layout.blank))
    if not set(part) <= set(layout.keep):
        refuse_stray_codes(values.to_numpy(), "abundances", layout)
    numbers = np.zeros(len(used))
    numbers[used] = values
    measure = "its cells are percentages" if words.str.endswith("%").any() else ""
    return Abundances(numbers, "its cells are classes" if layout.scale else measure, present.any())


def _values(words: pd.Series, layout: TableLayout) -> pd.Series:
    if layout.scale:
        classes = as_classes(words).map(scale_of(layout.scale)).astype(float)
        if layout.scale.strip().lower() in SCALES:
            return classes
    numbers = as_numbers(_numerals(words), layout.decimal)
    return classes.fillna(numbers) if layout.scale else numbers


def _numerals(words: pd.Series) -> pd.Series:
    lowered = words.str.lower()
    bare = words.str.removesuffix("%").str.strip()
    return bare.mask(lowered == "true", "1").mask(lowered == "false", "0")


def _in_two_ways(
    words: pd.Series, values: pd.Series, layout: TableLayout, typed: bool
) -> pd.Series:
    doubtful = may_be_thousands(words) & (not (layout.decimal or typed))
    if values.hasnans and not layout.scale:
        numerals = _numerals(words)
        either_way = as_numbers(numerals, ".").notna() | as_numbers(numerals, ",").notna()
        doubtful |= values.isna() & either_way
    return doubtful


def refuse_stray_codes(values: np.ndarray, where: str, layout: TableLayout) -> None:
    if codes := [code for code in stray_codes(values) if code not in layout.keep]:
        raise Doubt(
            f"Among the {where}, {some(codes)} looks like a code for no value. Name it with "
            "--missing, or with --keep if it is real.",
            missing=codes,
        )


def total_in(cells: Cells, columns: Sequence[str], layout: TableLayout) -> float:
    """Of cells that were left out, whatever else they hold."""
    part = cells.with_columns(cells.places(columns))
    uses = part.uses()
    words = cells.words[uses > 0]
    values = _values(words, layout).mask(is_declared(words, layout.missing, layout.decimal))
    return float((values.where(np.isfinite(values)).clip(0) * uses[uses > 0]).sum())


def matrix_of(codes: sparse.csc_array, numbers: np.ndarray) -> sparse.csc_array:
    if numbers[0] == 0:
        matrix = sparse.csc_array(
            (numbers[codes.data], codes.indices, codes.indptr), codes.shape, copy=True
        )
        matrix.eliminate_zeros()
        return matrix
    plots, species = codes.shape  # most were not surveyed, and each of those has to be held
    require_within("filled cells", plots * species)
    step = max(1, BLOCK_CELLS // plots)
    blocks = (
        numbers[codes[:, first : first + step].toarray()] for first in range(0, species, step)
    )
    return sparse.hstack(list(map(sparse.csc_array, blocks)), "csc")


def with_metadata(
    data: xr.Dataset, reading: Reading, rows: np.ndarray, layout: TableLayout
) -> xr.Dataset:
    """`rows` has each row's plot. A plot's value may stand in only some of its rows."""
    cells, plot = reading.cells, reading.plot
    parts_of_labels = plot if len(plot) > 1 else []
    names = list(dict.fromkeys([*parts_of_labels, *reading.metadata, *reading.incidental]))
    for name in names:
        column = cells[name]
        filled = column.rows_with(column.words != "")
        chosen = np.full(data.sizes["plot"], -1)
        chosen[rows[filled[::-1]]] = column.index[filled[::-1]]
        if len(varying := filled[chosen[rows[filled]] != column.index[filled]]):
            if name in reading.incidental:  # in plots that were merged
                continue
            raise InputError(
                f"{cells.row(varying[0])}: the metadata column {name!r} varies within plot "
                f"{data['plot'].values[rows[varying[0]]]!r}. If it holds each species' abundance, "
                f"name it with --count; --function {TOTAL} is then their sum."
            )
        values = typed(cells, column, chosen, layout, name in plot, name in reading.metadata)
        add_variable(data, name, values, names)
    return data


def add_variable(
    data: xr.Dataset, column: str, values: np.ndarray, all_columns: Collection[str]
) -> None:
    """Under its column's name, unless that cannot be or is another's."""
    name = variable_name(column)
    while name in _RESERVED or name in data or (name != column and name in all_columns):
        name += "_"
    data[name] = "plot", values, {} if name == column else {COLUMN: column}


def typed(
    cells: Cells, column: Column, chosen: np.ndarray, layout: TableLayout, labels: bool, asked: bool
) -> np.ndarray:
    """The chosen words (-1 for none), as numbers unless that would change any of them.

    A column that nobody `asked` for raises no doubt.
    """
    words = pd.concat([column.words, pd.Series([""], dtype=str)], ignore_index=True)
    if column.name in cells.dates:
        return (
            pd.to_datetime(words, format="ISO8601", utc=True)
            .dt.tz_localize(None)
            .to_numpy()[chosen]
        )
    if not labels:
        words = words.mask(is_declared(words, layout.missing, layout.decimal), "")
    values, given = as_numbers(words, layout.decimal), ~words.str.lower().isin(MISSING)
    doubtful = may_be_thousands(words) & (not (layout.decimal or cells.typed or labels))
    if asked and doubtful.any():
        raise InputError(f"Column {column.name!r} holds {words[doubtful].iloc[0]!r}, {TWO_WAYS}")
    if (
        not given.any()
        or doubtful.any()
        or values[given].isna().any()
        or words.str.fullmatch(r"0\d+|\d{16,}").any()
        or (labels and values[given].duplicated().any())  # plots 1.1 and 1.10
    ):
        return text(words)[chosen]
    numbers = values.to_numpy()[chosen]
    if asked and not labels:
        refuse_stray_codes(numbers, f"values of {column.name!r}", layout)
    whole = np.isfinite(numbers).all() and words[given].str.fullmatch(r"-?\d{1,15}").all()
    return numbers.astype(np.int64) if whole else numbers
