"""Change in the report and the exports."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from ...display.exhibits import View
from ...display.text import species_names
from ...display.tidy import NamedTables, tidy, tidy_along
from .summary import (
    NOT_MEASURED,
    excludes_zero,
    measured,
    missed_loss,
    species_that_moved,
    weighting,
)
from .variables import CHANGE


def findings(run: xr.DataTree) -> Iterator[str]:
    change = CHANGE.of(run)
    yield from [NOT_MEASURED] if change["K"] == 1 else _of_shares(change)
    for name in change["region"].values if "amount" in change else ():
        stems = change.sel(region=name, measure="stems")
        clear = stems.isel(community=excludes_zero(stems, "relative_change"))
        moved = species_that_moved(change.sel(region=name))
        names = [*(f"community {n}" for n in clear["community"].values), *species_names(moved)]
        changes = [*clear["relative_change"].values, *moved["species_relative_change"].values]
        listed = [f"{n} {by:+.1%}" for n, by in zip(names, changes, strict=True) if pd.notna(by)]
        if listed:
            yield f"On all the remeasured forest of {name}, stems changed: {', '.join(listed)}."


def _of_shares(change: xr.Dataset) -> Iterator[str]:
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
    if "amount" in (change := CHANGE.of(run)):
        yield (
            "Change in stems and basal area was estimated on all remeasured plots that had forest "
            f"at either visit, {weighting(change)}. A tree kept its communities."
        )


def tables(run: xr.DataTree, view: View) -> NamedTables:
    yield "change", tidy_along(CHANGE.of(run), "region", "community")
    yield "pairs", tidy_along(CHANGE.of(run), "pair", "community")
    if "amount" in (change := CHANGE.of(run)):
        parts = change["amount_components"].to_dataset("component")
        for name, dim in ("change_in_amounts", "community"), ("change_by_species", "species"):
            own = [each for each in change if change[each].dims == ("region", "measure", dim)]
            yield name, tidy(change[own].assign(parts if dim == "community" else {}))
