"""A table of places where nobody has sampled: variables, and no species."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..data.dataset import text
from .settings import TableLayout
from .tables.formats import read_cells
from .tables.values import add_variable, typed


def read_places(source: Path | pd.DataFrame) -> xr.Dataset:
    """As plots that are labelled by their rows, from 1."""
    cells = read_cells(source)
    columns = {name: cells[name] for name in cells if name}
    values = {
        name: typed(cells, column, column.index, TableLayout(), labels=False, asked=False)
        for name, column in columns.items()
    }
    rows = max(map(len, values.values()), default=0)
    places = xr.Dataset(coords={"plot": text(np.arange(1, rows + 1))})
    for name, own in values.items():
        add_variable(places, name, own, cells.names)
    return places
