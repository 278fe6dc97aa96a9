"""Matching species by name."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr
from scipy import sparse

from ..errors import InputError, some
from .dataset import text, without_nan
from .provenance import provenance_of


def plain_spelling(labels: Iterable[str]) -> pd.Series:
    given = labels if isinstance(labels, pd.Series) else pd.Series(list(labels), dtype=str)
    plain = pc.utf8_lower(pc.utf8_normalize(pa.array(given, pa.large_string()), "NFKC"))
    return plain.to_pandas().str.replace(r"[\x00- ._]+", " ", regex=True).str.strip()


def species_positions(labels: Iterable[str], among: xr.Dataset) -> np.ndarray:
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
    column = species_positions(data["species"].values, fitted)
    if (column < 0).all():
        raise InputError(
            f"The fit has none of these species: {some(data['species'].values)}. "
            f"It has {some(fitted['species'].values)}."
        )
    cells = counts.tocoo()
    known = column[cells.col] >= 0
    place = cells.row[known], column[cells.col[known]]
    shape = data.sizes["plot"], fitted.sizes["species"]
    return sparse.csr_array((cells.data[known], place), shape), column < 0


def require_recorded(data: xr.Dataset, *others: xr.Dataset) -> None:
    """Refuse an unsurveyed species that no data has: a misspelling would leave the real one 0."""
    names = np.array(provenance_of(data).unrecorded, object)
    for other in others:
        also = provenance_of(other).unrecorded
        names = names[(species_positions(names, other) < 0) | np.isin(names, also)]
    if len(names):
        raise InputError(f"--unsurveyed names {some(names)}, but there is no such species.")


def unknown_note(data: xr.Dataset, counts: sparse.csr_array, unknown: np.ndarray) -> str:
    totals = without_nan(counts).sum(axis=0)
    names = data["species"].values[unknown & (totals > 0)]
    if not len(names):
        return ""
    return (
        f"Species that the fit lacks, and that were left out: {len(names):,} ({some(names)}), "
        f"with {totals[unknown].sum() / totals.sum():.2%} of the abundance."
    )
