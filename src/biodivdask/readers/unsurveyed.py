"""Marking the species that a survey did not cover."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ..data.dataset import counts_variable, sparse_counts, text
from ..data.headings import names_species
from ..data.provenance import as_read, with_notes, with_provenance, with_total
from ..data.species import species_positions
from ..data.variables import per_plot
from ..errors import InputError, some
from .settings import Coverage
from .tables.formats import read_pairs


class _Rule(NamedTuple):
    column: str | None  # None for all the plots
    value: str  # of that column, in the plots concerned
    species: Sequence[str]


def with_unsurveyed(surveys: Sequence[xr.Dataset], coverage: Coverage) -> list[xr.Dataset]:
    """Each survey with NaN for the species that it did not cover, in all its plots or in some."""
    rules = _rules(coverage.unsurveyed)
    if not rules:
        return list(surveys)
    selected = [[_plots_with(data, rule.column, rule.value) for rule in rules] for data in surveys]
    for rule, *plots in zip(rules, *selected, strict=True):
        if not any(map(len, plots)):
            raise InputError(
                f"--unsurveyed names the {rule.column} {rule.value!r}, but no plot has that."
            )
    species = [rule.species for rule in rules]
    return [
        as_read(_marked(data, plots, species), unsurveyed=rules)
        for data, plots in zip(surveys, selected, strict=True)
    ]


def _rules(
    unsurveyed: tuple[str, ...] | Path | Mapping[str, Mapping[str, tuple[str, ...]]],
) -> list[_Rule]:
    if isinstance(unsurveyed, tuple):
        return [_Rule(None, "", unsurveyed)] if unsurveyed else []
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
    return [
        _Rule(column, value, species)
        for column, by_value in unsurveyed.items()
        for value, species in by_value.items()
    ]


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
    added, counts = named[species_positions(named, data) < 0].tolist(), sparse_counts(data)
    labels = text([*data["species"].values, *added])
    attrs = data["counts"].attrs
    data = data.drop_vars("counts").reindex(species=labels, fill_value="")
    counts.resize(len(data["plot"]), len(labels))
    column = dict(zip(named, species_positions(named, data), strict=True))
    cells = [
        np.array(np.meshgrid(rows, [column[name.strip()] for name in names])).reshape(2, -1)
        for rows, names in zip(plots, species, strict=True)
    ]
    place = tuple(np.concatenate(cells, axis=1).astype(np.int64))
    missing = sparse.csr_array((np.full(len(place[0]), np.nan), place), counts.shape)
    data = data.assign(counts=counts_variable(counts + missing))
    data["counts"].attrs = attrs
    if missing.nnz and (ignored := np.nansum(counts[missing.tocoo().coords])):
        data = with_notes(data, f"Records left out as not surveyed{with_total(ignored)}.")
    return with_provenance(data, unrecorded=added)
