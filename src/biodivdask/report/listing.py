"""The list of a store's runs."""

from typing import Any

import pandas as pd
import xarray as xr

from ..analyses.listed import ANALYSES, analyses_in
from ..data.dataset import shape_of
from ..errors import DamagedError
from ..locations import Location
from ..store.folder import Store
from ..store.runs import input_names, open_published, published
from ..store.schema import DATA
from ..store.series import differences


def runs(store: Location) -> pd.DataFrame:
    """A store's runs by id, oldest first, with their data's size and what they selected."""
    folder = Store(store)
    folder.require_existing()
    dtypes = {"id": "object", "study": "object", "plots": "Int64", "species": "Int64"}
    for analysis in ANALYSES:
        dtypes |= analysis.columns
    dtypes |= {"inputs": "object", "differs_in": "object"}
    rows, records = {}, {}
    for name, path in published(folder).items():
        try:
            run = open_published(path)
            rows[name], records[name] = _row(run), run.attrs
        except DamagedError:
            rows[name] = {"id": name, "differs_in": "damaged"}
    for name, label in differences(records).items():
        rows[name]["differs_in"] = label or None
    table = pd.DataFrame(list(rows.values()), columns=list(dtypes), dtype=object)
    return table.astype(dtypes).set_index("id")


def _row(run: xr.DataTree) -> dict[str, Any]:
    plots, species = shape_of(DATA.of(run))
    row = {
        "id": run.attrs["id"],
        "study": run.attrs.get("name"),
        "plots": plots,
        "species": species,
    }
    for analysis in analyses_in(run):
        row |= zip(analysis.columns, analysis.listing(run), strict=True)
    return row | {"inputs": input_names(run.attrs)}
