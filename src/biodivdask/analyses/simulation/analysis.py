"""Simulations, as the list of analyses has them."""

from collections.abc import Iterator

import xarray as xr

from ...display.exhibits import Exhibit, View
from ...display.tidy import NamedTables, tidy_by_dimensions
from ..analysis import Analysis
from .summary import summary
from .variables import SETTINGS_ATTRIBUTE, SIMULATIONS


def _gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    from .figures import gallery  # matplotlib is slow to import

    return gallery(run, view)


def _tables(run: xr.DataTree, view: View) -> NamedTables:
    dims = ["sigma", "K", "plot", "species", "method"]
    for name, trials in run.children.items():
        yield from tidy_by_dimensions(name, trials.to_dataset(), dims)


ANALYSIS = Analysis(
    name="simulation",
    folder=SIMULATIONS,
    marker=SETTINGS_ATTRIBUTE,
    summary=summary,
    gallery=_gallery,
    tables=_tables,
)
