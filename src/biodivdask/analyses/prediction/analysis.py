"""Predictions, as the list of analyses has them."""

import xarray as xr

from ...display.exhibits import View
from ...display.tidy import NamedTables, tidy_by_dimensions
from ..analysis import Analysis
from .summary import summary
from .variables import PREDICTION, PREDICTIONS


def _tables(run: xr.DataTree, view: View) -> NamedTables:
    dims = ["plot", "community", "species", "function", "unknown_species"]
    return tidy_by_dimensions(PREDICTION.name, PREDICTION.of(run), dims)


ANALYSIS = Analysis(name=PREDICTION.name, folder=PREDICTIONS, summary=summary, tables=_tables)
