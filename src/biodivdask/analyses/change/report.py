"""Change in the report and the exports."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...display.exhibits import Finding, PageTable, View
from ...display.text import plain_names
from ...display.tidy import NamedTables, tidy, tidy_along
from ...readers.fia.states import state_name
from ...store.schema import DATA
from ..communities.names import community_labels
from .summary import NOT_MEASURED, measured, missed_loss, weighting
from .variables import CHANGE

MOST_FINDINGS = 3  # of each kind
BY_CHANCE = 20


def question(run: xr.DataTree) -> str:
    settings = json.loads(run.attrs["study"])[CHANGE.name]
    if "baseline" not in settings:
        return "How did the communities change between the two surveys?"
    first, last = settings["baseline"]
    since = first if first == last else f"{first}\N{EN DASH}{last}"
    return f"How have the communities changed since {since}?"


def findings(run: xr.DataTree, view: View) -> Iterator[Finding]:
    change = CHANGE.of(run)
    yield from [Finding(NOT_MEASURED)] if change["K"] == 1 else _of_shares(run)
    if "amount" not in change:
        return
    where = "" if change.attrs["weights"] else " on the remeasured plots"
    for region, label, *ends in _clearest(_rows(run, "relative_change", measure="stems")):
        moved = _moved(ends, "%")
        yield Finding(f"The number of trees of community {label}{where}{_in(region)} {moved}.")
    species = _rows(run, "species_relative_change", measure="stems")
    species = species[species["_low"] < species["_high"]]  # one lost tree has no interval
    net = change["species_amount_change"].sel(measure="stems").values.ravel()[species.index]
    if len(clear := species[_is_clear(species)]):
        rose, fell = (clear[""] > 0).sum(), (clear[""] < 0).sum()
        kinds = "species, region by region" if change.sizes["region"] > 1 else "species"
        text = f"Of {len(species):,} {kinds}, {rose} clearly gained trees and {fell} lost some."
        yield Finding(f"{text} The greatest changes follow.", _by_chance(len(species)))
    for region, label, *ends in _clearest(species, np.abs(net)):
        yield Finding(f"The number of trees of {label}{where}{_in(region)} {_moved(ends, '%')}.")


def _by_chance(tests: int) -> str:
    if tests < BY_CHANCE:
        return ""
    return f"About {tests / BY_CHANCE:.0f} would look clear by chance alone."


def _of_shares(run: xr.DataTree) -> Iterator[Finding]:
    change, rows = CHANGE.of(run), _rows(run, "change")
    losses = (
        line for name in change["region"].values for line in missed_loss(change.sel(region=name))
    )
    doubt = next(losses, "")
    if not (clear := int(_is_clear(rows).sum())):
        yield Finding("No community's share changed clearly.", doubt)
        return
    doubt = doubt or _by_chance(len(rows))
    across = f", over {regions} regions" if (regions := change.sizes["region"]) > 1 else ""
    yield Finding(f"{clear} of {len(rows)} shares changed clearly{across}.", doubt)
    for region, label, *ends in _clearest(rows):
        moved = _moved(ends, " percentage points")
        yield Finding(f"The share of community {label}{_in(region)} {moved}.")


def _rows(run: xr.DataTree, name: str, **where: str) -> pd.DataFrame:
    """Region, label, estimate and its two ends, in percent; for what a region has."""
    change = CHANGE.of(run).sel(where)
    is_species = "species" in change[name].dims
    labels = plain_names(change) if is_species else community_labels(run, int(change["K"]))
    regions = [state_name(DATA.of(run), region) for region in change["region"].values]
    table = pd.MultiIndex.from_product([regions, labels]).to_frame(index=False)
    for end in "", "_low", "_high":
        values = change[name + end].transpose("region", ...).values.ravel()
        table[end] = 100 * values.clip(-1)  # no more than all can be lost
    if not is_species and "holding" in change:
        table = table[change["holding"].values.ravel() > 0]
    return table.dropna()


def _is_clear(rows: pd.DataFrame) -> pd.Series:
    return (rows["_low"] > 0) | (rows["_high"] < 0)


def _clearest(rows: pd.DataFrame, size: np.ndarray | None = None) -> np.ndarray:
    """By how far the interval stays from 0, unless they have a `size`."""
    nearer_end = rows[["_low", "_high"]].abs().min(axis=1)
    sizes = nearer_end if size is None else pd.Series(size, rows.index)
    return rows.loc[sizes[_is_clear(rows)].nlargest(MOST_FINDINGS).index].to_numpy()


def _in(region: str) -> str:
    return "" if region == "all" else f" in {region}"


def _moved(ends: list[float], unit: str) -> str:
    by, low, high = ends
    least, most = sorted([abs(low), abs(high)])
    verb = "rose" if by > 0 else "fell"
    return f"{verb} by {abs(by):.1f}{unit} (95% interval {least:.1f} to {most:.1f})"


def page_tables(run: xr.DataTree, view: View) -> Iterator[PageTable]:
    change = CHANGE.of(run)
    if change["K"] == 1:
        return
    measures = {"Share, percentage points": _rows(run, "change")}
    if "amount" in change:
        measures["Trees, %"] = _rows(run, "relative_change", measure="stems")
        measures["Basal area, %"] = _rows(run, "relative_change", measure="basal_area")
    table = measures["Share, percentage points"][[0, 1]].set_axis(["Region", "Community"], axis=1)
    for heading, rows in measures.items():
        cells = ["{:+.1f} ({:+.1f} to {:+.1f})".format(*ends) for ends in rows.to_numpy()[:, 2:]]
        table[heading] = pd.Series(cells, rows.index, str).reindex(table.index, fill_value="-")
    table = table.drop(columns="Region") if change.sizes["region"] == 1 else table
    yield PageTable.of("Changes, with 95% intervals", table, "Community")


def methods(run: xr.DataTree) -> Iterator[str]:
    if (change := CHANGE.of(run))["K"] > 1:
        yield (
            f"Change in {measured(run)} was estimated from the species of paired visits or bins, "
            "by weighted least squares on the later survey's communities."
        )
    if "amount" in change:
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
