"""The species' higher ranks, from a second file."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..data.provenance import with_notes
from ..data.species import species_positions
from ..data.taxonomy import ranks_of, with_ranks
from ..errors import InputError, some
from .tables.formats import read_cells


def with_taxonomy(data: xr.Dataset, path: Path) -> xr.Dataset:
    """The file has a row for each species, and the column that names most of them is its key."""
    cells = read_cells(path)
    table = pd.DataFrame({name: cells[name].values() for name in cells}, dtype=str)
    places = {name: species_positions(words, data) for name, words in table.items()}
    key = max(places, key=lambda name: len(set(places[name]) - {-1}))
    place, table = places[key], table.drop(columns=[key, ""], errors="ignore")
    if (place < 0).all():
        raise InputError(f"{path} has none of the species {some(data['species'].values)}.")
    table = table.set_axis(place)[place >= 0]
    table = table[~table.reset_index(names="__place").duplicated().to_numpy()]
    if len(twice := table.index[table.index.duplicated()]):
        raise InputError(f"{path} classifies {some(data['species'].values[twice])} in two ways.")
    ranked = with_ranks(data, table.reindex(range(data.sizes["species"])))
    if ranked.coords.equals(data.coords) and ranks_of(data).empty:
        raise InputError(f"{path} has no lineage, and no column such as family or genus.")
    lacking = np.delete(data["species"].values, table.index)
    note = f"Species that the taxonomy lacks: {len(lacking):,} ({some(lacking)})."
    return with_notes(ranked, note if len(lacking) else "")
