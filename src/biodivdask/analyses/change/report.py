"""Change in the report and the exports."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from ...display.exhibits import View
from ...display.tidy import NamedTables, tidy_along
from .summary import NOT_MEASURED, excludes_zero, measured, missed_loss
from .variables import CHANGE


def findings(run: xr.DataTree) -> Iterator[str]:
    change = CHANGE.of(run)
    if change["K"] == 1:
        yield NOT_MEASURED
        return
    for name in change["region"].values:
        region = change.sel(region=name)
        points = 100 * region["change"].to_series()[excludes_zero(region)]
        moves = []
        if len(falls := points[points < 0].sort_values()):
            moves.append(f"fell for community {_listed(falls)}")
        if len(rises := points[points > 0].sort_values(ascending=False)):
            moves.append(f"rose for community {_listed(rises)}")
        if moves:
            yield f"In the region {name}, the share, in percentage points, {'; and '.join(moves)}."
        else:
            yield f"In the region {name}, no community changed clearly."


def _listed(points: pd.Series) -> str:
    return ", ".join(f"{number} ({abs(by):.2f})" for number, by in points.items())


def trust(run: xr.DataTree) -> Iterator[str]:
    change = CHANGE.of(run)
    yield "One estimate of change in twenty may look clear by chance alone."
    for name in change["region"].values:
        yield from (f"In {name}: {doubt}" for doubt in missed_loss(change.sel(region=name)))


def methods(run: xr.DataTree) -> Iterator[str]:
    yield (
        f"Change in {measured(run)} was estimated from the species of paired visits or bins, by "
        "weighted least squares on the later survey's communities."
    )


def tables(run: xr.DataTree, view: View) -> NamedTables:
    yield "change", tidy_along(CHANGE.of(run), "region", "community")
    yield "pairs", tidy_along(CHANGE.of(run), "pair", "community")
