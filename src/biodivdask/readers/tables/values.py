"""From cells to abundances, and to the plots' variables."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import BLOCK_CELLS, TOTAL, text
from ...data.numerals import MISSING, as_numbers, is_declared, may_be_thousands
from ...data.provenance import LEFT_OUT
from ...data.variables import variable_name
from ...errors import InputError
from ...limits import require_within
from ..settings import TableLayout
from .cells import Cells, Column

_RESERVED = {"counts", "plot", "species", *LEFT_OUT}
_TWO_WAYS = "whose mark may be for thousands or decimals. Give the decimal mark with --decimal."


def abundances(
    cells: Cells,
    places: Sequence[int],
    plot_of: Callable[[int], str],
    layout: TableLayout,
    advice: str = "",
) -> tuple[np.ndarray, bool]:
    """The number that each of the table's words is in these columns, and whether any is in %."""
    part, used = cells.with_columns(places).codes, np.zeros(len(cells.words), bool)
    used[part.data] = True
    used[0] = part.nnz < len(cells) * len(places)  # the word that is not held
    words = cells.words[used]
    lowered, percent = words.str.lower(), words.str.endswith("%")
    numerals = (
        words.str.removesuffix("%")
        .str.strip()
        .mask(lowered == "true", "1")
        .mask(lowered == "false", "0")
    )
    values, blank = as_numbers(numerals, layout.decimal), lowered.isin(MISSING)
    declared = is_declared(words, layout.missing, layout.decimal)
    doubtful = may_be_thousands(words) & (not (layout.decimal or cells.typed))
    if values[~blank].hasnans:
        either_way = as_numbers(numerals, ".").notna() | as_numbers(numerals, ",").notna()
        doubtful |= values.isna() & either_way
    faults = {
        f"holds {{!r}}, {_TWO_WAYS}": doubtful,
        f"holds {{!r}}, which is not a number. {advice}": ~np.isfinite(values) & ~blank,
        "holds {!r}, which is negative. If it stands for not surveyed, name it with --missing. "
        + advice: values < 0,
        "is empty or NA. Was the species absent (--blank zero), or not surveyed "
        f"(--blank missing)? {advice}": blank & (not layout.blank),
    }
    for fault, applies in faults.items():
        wrong = np.zeros(len(used), bool)
        wrong[used] = applies & ~declared
        if not wrong.any():
            continue
        for place in places:
            codes = cells.codes_of(place)
            if (rows := wrong[codes]).any():
                row = int(rows.argmax())
                raise InputError(
                    f"{cells.row(row, place)}: column {cells.names[place]!r} of plot "
                    f"{plot_of(row)!r} {fault.format(cells.words[codes[row]])}"
                )
    numbers = np.zeros(len(used))
    numbers[used] = values.mask(blank & (layout.blank == "zero"), 0).mask(declared)
    return numbers, bool(percent.any())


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
    data: xr.Dataset,
    cells: Cells,
    rows: np.ndarray,
    plot: list[str],
    metadata: list[str],
    layout: TableLayout,
) -> xr.Dataset:
    """`rows` has each row's plot. A plot's value may stand in only some of its rows."""
    parts_of_labels = plot if len(plot) > 1 else []
    for name in dict.fromkeys([*parts_of_labels, *metadata]):
        column = cells[name]
        filled = np.flatnonzero((column.words != "").to_numpy()[column.index])
        chosen = np.full(data.sizes["plot"], -1)
        chosen[rows[filled[::-1]]] = column.index[filled[::-1]]
        if len(varying := filled[chosen[rows[filled]] != column.index[filled]]):
            raise InputError(
                f"{cells.row(varying[0])}: the metadata column {name!r} varies within plot "
                f"{data['plot'].values[rows[varying[0]]]!r}. If it holds each species' abundance, "
                f"name it with --count; --function {TOTAL} is then their sum."
            )
        data[free_name(name, data)] = "plot", typed(cells, column, chosen, layout, name in plot)
    return data


def free_name(column: str, data: xr.Dataset) -> str:
    name = variable_name(column)
    while name in _RESERVED or name in data:
        name += "_"
    return name


def typed(
    cells: Cells, column: Column, chosen: np.ndarray, layout: TableLayout, labels: bool = False
) -> np.ndarray:
    """The chosen words (-1 for none), as numbers unless that would change any of them."""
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
    if (
        not (layout.decimal or cells.typed or labels)
        and (doubtful := may_be_thousands(words)).any()
    ):
        raise InputError(f"Column {column.name!r} holds {words[doubtful].iloc[0]!r}, {_TWO_WAYS}")
    if (
        not given.any()
        or values[given].isna().any()
        or words.str.fullmatch(r"0\d+|\d{16,}").any()
        or (labels and values[given].duplicated().any())  # plots 1.1 and 1.10
    ):
        return text(words)[chosen]
    numbers = values.to_numpy()[chosen]
    whole = np.isfinite(numbers).all() and words[given].str.fullmatch(r"-?\d{1,15}").all()
    return numbers.astype(np.int64) if whole else numbers
