"""Variables of FIA's plots from a second table, by visit, county or any other of theirs."""

import numpy as np
import pandas as pd
import xarray as xr

from ...data.dataset import text
from ...data.provenance import as_read, provenance_of, with_notes, with_provenance
from ...data.stands import visits_of
from ...data.variables import variables_like
from ...errors import InputError, some
from ...locations import in_full, locate
from ..files.hashes import file_hash
from ..settings import TableLayout
from ..tables.formats import read_cells
from ..tables.values import add_variable, typed

VISIT = {"plot", "cn", "plt_cn"}
KEYS = {*VISIT, "location", "county", "unit", "state", "ecoregion", "forest_type", "year"}


def joined_columns(layout: TableLayout) -> set[str]:
    """In lower case, without those that it is said to be joined by."""
    names = read_cells(locate(layout.join), layout.join_sheet).names if layout.join else ()
    return {name.lower() for name in names} - {name.lower() for name in layout.join_on}


def with_joined(data: xr.Dataset, layout: TableLayout) -> xr.Dataset:
    if not layout.join:
        if layout.join_on or layout.join_sheet:
            raise InputError("--join-on and --join-sheet need a second table, given with --join.")
        return data
    other = read_cells(path := locate(layout.join), layout.join_sheet)
    known = [name for name in other if name.lower() in VISIT or variables_like(data, name)]
    keys = other.find(layout.join_on) if layout.join_on else [n for n in known if n.lower() in KEYS]
    if not keys or not set(keys) <= set(known):
        raise InputError(
            f"The joined table has {some(other, 12)}. Name its key as the plots do: plot (the "
            "visit's CN), location, county, unit or state; or name another with --join-on."
        )
    if both := [name for name in known if name not in keys]:
        raise InputError(f"The plots have their own {some(both)}. Rename it in the joined table.")
    own = [
        visits_of(data) if name.lower() in VISIT else data[variables_like(data, name)[0]].values
        for name in keys
    ]
    theirs = _keys([other[name].values() for name in keys])
    if theirs.has_duplicates:
        raise InputError(f"The joined table repeats {some(theirs[theirs.duplicated()])}.")
    found = theirs.get_indexer(plots := _keys(own))
    if (found < 0).all():
        raise InputError(f"The joined table has none of {some(plots)}. It has {some(theirs)}.")
    data = data.copy()
    for name in (name for name in other if name and name not in keys):
        chosen = np.where(found < 0, -1, other[name].index[found])
        values = typed(other, other[name], chosen, layout, labels=False, asked=False)
        add_variable(data, name, values, other.names)
    hashes = {**provenance_of(data).input_hashes, in_full(path): file_hash(path)}
    note = f"Joined by {some(keys)}: {(found >= 0).sum():,} of {len(found):,} plots."
    data = with_notes(with_provenance(data, input_hashes=hashes), note)
    return as_read(data, table={"join": in_full(path), "join_on": keys})


def _keys(columns: list[np.ndarray]) -> pd.Index:
    """A spreadsheet drops the zero of county 01001."""
    plain = [
        pd.Series(text(each), dtype=str).str.upper().str.replace(r"^0+\B|\.0$", "", regex=True)
        for each in columns
    ]
    return pd.Index([" / ".join(parts) for parts in zip(*plain, strict=True)])
