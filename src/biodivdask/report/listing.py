"""The list of a store's runs."""

from typing import Any

import pandas as pd
import xarray as xr

from ..analyses.listed import ANALYSES, analyses_in
from ..data.dataset import shape_of
from ..locations import Location
from ..store.folder import Store
from ..store.runs import input_names, open_published, published
from ..store.schema import DATA


def runs(store: Location) -> pd.DataFrame:
    """A store's runs by id, oldest first, with their data's size and what they selected."""
    folder = Store(store)
    folder.require_existing()
    dtypes = {"id": "object", "study": "object", "plots": "Int64", "species": "Int64"}
    for analysis in ANALYSES:
        dtypes |= analysis.columns
    dtypes["inputs"] = "object"
    rows = [_row(open_published(path)) for path in published(folder).values()]
    return pd.DataFrame(rows, columns=list(dtypes), dtype=object).astype(dtypes).set_index("id")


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
