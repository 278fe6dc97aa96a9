"""What a table's cells mean: which name the plots and species, and which are counts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from ..errors import InputError, some
from ..study import TableLayout
from . import lookalikes
from .dataset import NO_LOCATION, TOTAL, from_cells, require_unique, text, with_notes
from .variables import MISSING, variable_name

_RESERVED = {"counts", "plot", "species", "empty_plot", "absent_species"}


def by_visit(
    cells: pd.DataFrame, layout: TableLayout, wanted: Sequence[str], time: str
) -> TableLayout:
    """The layout with each plot named by its place and then its time."""
    if layout.transpose:
        raise InputError(f"A transposed table has no {time} column. Put the plots in rows.")
    when, declared = _find(cells, [time]), _metadata(cells, layout, wanted)
    others = [column for column in cells if column and column not in when + declared]
    place = [column for column in _find(cells, layout.plot) if column not in when]
    if not place:
        place = [column for column in others if lookalikes.names_plots(column)]
        # A long table's rows would be added up across a column that was overlooked.
        long = layout.species or any(map(lookalikes.names_species, others))
        counted = layout.count or any(column.casefold() == "count" for column in others)
        if long and len(others) > len(place) + 1 + bool(counted):
            place = []
    if not place:
        raise InputError("Name the columns that identify a place with --plot.")
    return layout.model_copy(update={"plot": (*place, *when)})


def interpret(cells: pd.DataFrame, layout: TableLayout, wanted: Sequence[str]) -> xr.Dataset:
    if layout.transpose:
        if layout.species or layout.count or layout.plot:
            raise InputError(
                "--transpose is for wide tables, with the species in the first column."
            )
        cells, layout = _transposed(cells), layout.model_copy(update={"plot": ("",)})
    plot, metadata = _find(cells, layout.plot), _metadata(cells, layout, wanted)
    others = [column for column in cells if column not in plot + metadata]
    species = _find(cells, [layout.species]) if layout.species else []
    species = species or [column for column in others if lookalikes.names_species(column)]
    if len(species) > 1 or (layout.count and not species):
        raise InputError("Name the species column of this long table with --species.")
    if species:
        data = _long(cells, plot, species[0], metadata, layout)
        lookalikes.refuse_respellings(data["plot"].values, "plots", layout.keep)
    else:
        data = _wide(cells, plot, metadata, layout)
    lookalikes.refuse_totals(data, layout.keep)
    lookalikes.refuse_respellings(data["species"].values, "species", layout.keep)
    return data


def _metadata(cells: pd.DataFrame, layout: TableLayout, wanted: Sequence[str]) -> list[str]:
    built_in = {TOTAL, NO_LOCATION} - {column.casefold() for column in cells}
    wanted = [name for name in wanted if name.strip().casefold() not in built_in]
    return _find(cells, [*layout.metadata, *wanted])


def _find(cells: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """The columns with these names: exactly, or else in another letter case."""
    found = []
    for name in map(str.strip, names):
        alike = [column for column in cells if column.casefold() == name.casefold()]
        if name not in cells and len(alike) != 1:
            raise InputError(f"There is no column {name!r}. The table has {some(cells, 12)}.")
        found.append(name if name in cells else alike[0])
    return found


def _transposed(cells: pd.DataFrame) -> pd.DataFrame:
    names = _labels(cells.iloc[:, 0], "species")
    require_unique(names, "species")
    flipped = cells.iloc[:, 1:].T.set_axis(names, axis=1)
    return flipped.reset_index(names="")


def _wide(
    cells: pd.DataFrame, plot: list[str], metadata: list[str], layout: TableLayout
) -> xr.Dataset:
    keep = layout.keep
    plot = plot or lookalikes.plot_columns(cells, metadata, keep)
    # An unnamed column can only be the first, where R writes its row numbers.
    species = [column for column in cells if column and column not in plot + metadata]
    if not species:
        raise InputError("The table has no species columns.")
    lookalikes.require_species(species, metadata, keep)
    rows, labels = _plots(cells, plot)
    require_unique(
        labels[rows],
        "plot of a wide table",
        "Name all the columns that identify a plot with --plot, or, for a long table, "
        "its columns with --species and --count.",
    )
    occupied, counts = [], []
    for name in species:
        values = _numbers(
            cells[name], labels, layout, "If it is not a species, name it with --metadata."
        )
        occupied.append(np.flatnonzero(values))
        counts.append(values[occupied[-1]])
    lookalikes.refuse_measurements(dict(zip(species, counts, strict=True)), len(cells), keep)
    columns = np.repeat(np.arange(len(species)), [len(part) for part in counts])
    data = from_cells(np.concatenate(occupied), columns, np.concatenate(counts), labels, species)
    if not any(plot) and all(
        label == str(n + (labels[0] == "1")) for n, label in enumerate(labels)
    ):
        data.attrs["numbered"] = 1  # such labels say nothing of which plot is which
    named = f"named by {some(plot)}" if any(plot) else "in rows"
    data = with_notes(data, f"Wide table: {len(labels):,} plots {named}, {len(species):,} species.")
    return _with_metadata(data, cells, rows, plot, metadata)


def _long(
    cells: pd.DataFrame, plot: list[str], species: str, metadata: list[str], layout: TableLayout
) -> xr.Dataset:
    count = layout.count
    unused = [column for column in cells if column and column not in [*plot, species, *metadata]]
    counted = _find(cells, [count]) if count else [c for c in unused if c.casefold() == "count"]
    unused = [column for column in unused if column not in counted]
    if not plot:
        if len(unused) != 1:
            raise InputError(
                f"The table has a species column, {species!r}. If it is a long table, name its "
                "other columns with --plot and --count; if its columns are plots, use --transpose."
            )
        plot, unused = unused, []
        lookalikes.require_labels(cells[plot[0]])
    if unused and not counted:
        raise InputError(
            f"Does one of {some(unused)} hold the counts? Name it with --count. For one row "
            "for each individual, give only the plot and species columns."
        )
    rows, labels = _plots(cells, plot)
    columns, names = pd.factorize(_labels(cells[species], "species"), sort=True)
    counts = _numbers(cells[counted[0]], labels[rows], layout) if counted else np.ones(len(cells))
    data = from_cells(rows, columns, counts, labels, names)
    data = with_notes(
        data, f"Long table: {len(labels):,} plots named by {some(plot)}, {len(names):,} species."
    )
    repeats = int(pd.Series(rows * len(names) + columns).duplicated().sum())
    if counted and repeats:
        if np.any(counts % 1 > 0):
            raise InputError("Rows repeat a plot and species, with counts that are not whole.")
        data = with_notes(data, f"Rows added to another of the same plot and species: {repeats:,}.")
    if unused:
        data = with_notes(data, f"Columns not used: {some(unused, 20)}.")
    return _with_metadata(data, cells, rows, plot, metadata)


def _labels(column: pd.Series, what: str) -> pd.Series:
    if column.isna().any():
        raise InputError(
            f"Row {column.isna().argmax() + 1:,} of the data has no {what} in column "
            f"{column.name!r}. Fill it in, or remove the row if it is a note or a total."
        )
    return column.astype(str)


def _plots(cells: pd.DataFrame, columns: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's plot number, and the plots' labels: their columns joined by hyphens."""
    if not columns:
        return np.arange(len(cells)), text(range(1, len(cells) + 1))
    parts = [_labels(cells[column], "plot") for column in columns]
    rows = cells.groupby(parts, sort=False).ngroup().to_numpy()
    first = np.unique(rows, return_index=True)[1]
    labels = text(map("-".join, zip(*(part.iloc[first] for part in parts), strict=True)))
    require_unique(labels, "plot label")
    return rows, labels


def _numbers(
    column: pd.Series, plots: np.ndarray, layout: TableLayout, advice: str = ""
) -> np.ndarray:
    try:
        values = pa.array(column).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowException:  # slower, but it finds the cell
        values = pd.to_numeric(lookalikes.with_decimal_points(column), errors="coerce").to_numpy(
            float
        )
    blank = np.isnan(values)
    blank[blank] = column[blank].isna() | column[blank].astype(str).str.casefold().isin(MISSING)
    if (wrong := ~np.isfinite(values) & ~(blank & bool(layout.blank)) | (values < 0)).any():
        row = wrong.argmax()
        where = f"Column {column.name!r} of plot {plots[row]!r}"
        if blank[row]:
            raise InputError(
                f"{where} is empty or NA. Was the species absent (--blank zero), or not surveyed "
                f"(--blank missing)? {advice}"
            )
        fault = "negative" if values[row] < 0 else "not a number"
        raise InputError(f"{where} holds {str(column.iloc[row])!r}, which is {fault}. {advice}")
    lookalikes.refuse_thousands_points(column[~blank])
    return np.nan_to_num(values) if layout.blank == "zero" else values


def _with_metadata(
    data: xr.Dataset, cells: pd.DataFrame, rows: np.ndarray, plot: list[str], metadata: list[str]
) -> xr.Dataset:
    for column in dict.fromkeys([*(plot if len(plot) > 1 else []), *metadata]):
        by_plot = cells[column].groupby(rows)
        if (varies := by_plot.nunique() > 1).any():
            label = data["plot"].values[varies.argmax()]
            raise InputError(
                f"The metadata column {column!r} varies within plot {label!r}. If it holds each "
                f"species' abundance, name it with --count; --function {TOTAL} is then their sum."
            )
        name = variable_name(column)
        while name in _RESERVED or name in data:
            name += "_"
        values = _typed(given := by_plot.first())
        merges = column in plot and len(set(values)) < given.nunique()  # plots 1.1 and 1.10
        data[name] = "plot", text(given) if merges else values
    return data


def _typed(values: pd.Series) -> np.ndarray:
    """Numbers where all are numbers, unless that would lose a leading zero or a key's digits."""
    if values.dtype.kind in "biufM":
        return values.to_numpy()
    given = values.where(values != "NA").dropna().astype(str)
    numbers = pd.to_numeric(given, errors="coerce")
    if given.empty or numbers.isna().any() or given.str.match(r"0\d|\d{16}").any():
        return text(values)
    return numbers.reindex(values.index).to_numpy()
