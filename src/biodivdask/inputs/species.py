"""Matching species by name, and marking those that a survey did not cover."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ..errors import InputError, some
from ..study import Coverage
from .dataset import counts_variable, read_with, size_of, sparse_counts, text
from .formats import read_pairs
from .lookalikes import names_species
from .names import plain_spelling
from .variables import per_plot


def positions(labels: Iterable[str], among: xr.Dataset) -> np.ndarray:
    """Where each species is, or -1: by its label, or else by any name that means one species."""
    given = pd.Series(list(labels), dtype=str)
    found = pd.Index(text(among["species"].values)).get_indexer(given)
    for name in "species", "scientific_name", "common_name":
        if name in among.coords:
            spelt = plain_spelling(among[name].values)
            spelt = spelt[~spelt.duplicated(keep=False) & (spelt != "")]
            alike = plain_spelling(given).map(pd.Series(spelt.index, spelt)).fillna(-1)
            found = np.where(found < 0, alike.to_numpy(int), found)
    return found


def onto_species(
    data: xr.Dataset, counts: sparse.csr_array, fitted: xr.Dataset
) -> tuple[sparse.csr_array, np.ndarray]:
    """The counts in the columns of a fit's species, and which of the data's species it lacks."""
    column = positions(data["species"].values, fitted)
    if (column < 0).all():
        raise InputError(
            f"The fit has none of these species: {some(data['species'].values)}. "
            f"It has {some(fitted['species'].values)}."
        )
    cells = counts.tocoo()
    known = column[cells.col] >= 0
    place, shape = (
        (cells.row[known], column[cells.col[known]]),
        (len(data["plot"]), len(fitted["species"])),
    )
    return sparse.csr_array((cells.data[known], place), shape), column < 0


def require_recorded(data: xr.Dataset, *others: xr.Dataset) -> None:
    """An unsurveyed species that no data has is likely misspelt, and the real one left at zero."""
    names = np.array(json.loads(data.attrs.get("unrecorded", "[]")), object)
    for other in others:
        also = json.loads(other.attrs.get("unrecorded", "[]"))
        names = names[(positions(names, other) < 0) | np.isin(names, also)]
    if len(names):
        raise InputError(f"--unsurveyed names {some(names)}, but there is no such species.")


def with_unsurveyed(surveys: Sequence[xr.Dataset], coverage: Coverage) -> list[xr.Dataset]:
    """Each survey with NaN for the species that it did not cover, in all its plots or in some."""
    rules = _rules(coverage.unsurveyed)
    if not rules:
        return list(surveys)
    selected = [[_plots_with(data, *rule[:2]) for rule in rules] for data in surveys]
    for (column, value, _), *plots in zip(rules, *selected, strict=True):
        if not any(map(len, plots)):
            raise InputError(f"--unsurveyed names the {column} {value!r}, but no plot has that.")
    return [
        _marked(data, plots, [species for *_, species in rules]).assign_attrs(
            read_with=json.dumps(read_with(data) | {"unsurveyed": rules})
        )
        for data, plots in zip(surveys, selected, strict=True)
    ]


def _rules(
    unsurveyed: tuple[str, ...] | Path | Mapping[str, Mapping[str, tuple[str, ...]]],
) -> list[tuple[str | None, str, Sequence[str]]]:
    """A variable, its value in the plots concerned, and their unsurveyed species."""
    if isinstance(unsurveyed, tuple):
        return [(None, "", unsurveyed)] if unsurveyed else []
    if isinstance(unsurveyed, Path):
        header, *rows = read_pairs(unsurveyed.expanduser())
        named = [names_species(column) for column in header]
        if sum(named) != 1:
            raise InputError(
                f"The header of {unsurveyed} must name a column of the plots and then the "
                f"species, such as 'survey,species', not {some(header)}."
            )
        species, plots = named.index(True), named.index(False)
        by_value = pd.DataFrame(rows).groupby(plots, sort=False)[species].agg(tuple)
        unsurveyed = {header[plots]: by_value.to_dict()}
    return [(n, value, species) for n, by in unsurveyed.items() for value, species in by.items()]


def _plots_with(data: xr.Dataset, column: str | None, value: str) -> np.ndarray:
    if column is None:
        return np.arange(data.sizes["plot"])
    values = per_plot(data, column).values
    if values.dtype.kind in "iuf":
        return np.flatnonzero(values == pd.to_numeric(value, errors="coerce"))
    return np.flatnonzero(text(values) == value)


def _marked(data: xr.Dataset, plots: list[np.ndarray], species: list[Sequence[str]]) -> xr.Dataset:
    named = np.array(
        list(dict.fromkeys(name.strip() for names in species for name in names)), object
    )
    added, counts = named[positions(named, data) < 0].tolist(), sparse_counts(data)
    labels = text([*data["species"].values, *added])
    data = data.drop_vars("counts").reindex(species=labels, fill_value="")
    counts.resize(len(data["plot"]), len(labels))
    column = dict(zip(named, positions(named, data), strict=True))
    cells = [
        np.array(np.meshgrid(rows, [column[name.strip()] for name in names])).reshape(2, -1)
        for rows, names in zip(plots, species, strict=True)
    ]
    place = tuple(np.concatenate(cells, axis=1).astype(np.int64))
    missing = sparse.csr_array((np.full(len(place[0]), np.nan), place), counts.shape)
    data = data.assign(counts=counts_variable(counts + missing))
    attrs = {"unrecorded": json.dumps(added), "read_size": size_of(data)}
    if ignored := np.nansum(counts[missing.tocoo().coords]) if missing.nnz else 0:
        note = f"Individuals of species that were not surveyed, and so ignored: {ignored:,.0f}."
        attrs["notes"] = f"{data.attrs['notes']}\n{note}"
    return data.assign_attrs(attrs)
