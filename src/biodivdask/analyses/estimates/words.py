"""The estimates in the terminal, the report and the exports."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...data.provenance import notes_of
from ...display.exhibits import Finding, PageTable, View
from ...display.text import frame_as_text, printable
from ...display.tidy import NamedTables, tidy
from ...errors import first_few
from ..communities.names import community_labels
from .variables import ESTIMATES, UNITS, WHOLE

UNASSIGNED = "unassigned (no counted tree)"
IN_BRACKETS = "sampling errors (one standard error, in percent) in brackets"


def summary(run: xr.DataTree) -> Iterator[str]:
    estimates = ESTIMATES.of(run)
    whole = estimates.sel(domain=WHOLE)
    heading = (
        f"Estimates for {_evaluations(estimates)}, from {int(whole['plots']):,} forest plots. They "
        f"are of live trees of 1 in or more, with {IN_BRACKETS}."
    )
    yield "\n".join(filter(None, [heading, notes_of(estimates)]))
    for title, table in _tables(run):
        yield f"{title}:\n{frame_as_text(table)}"


def page_tables(run: xr.DataTree, view: View) -> Iterator[PageTable]:
    for title, table in _tables(run):
        yield PageTable.of(f"{title}, with {IN_BRACKETS}", table, "community")


def _tables(run: xr.DataTree) -> Iterator[tuple[str, pd.DataFrame]]:
    estimates = ESTIMATES.of(run)
    whole, labels = estimates.sel(domain=WHOLE), community_labels(run, int(estimates["K"]))
    rows = [_cells(whole, name) for name in ("community_total", "unassigned_total", "total")]
    totals = pd.concat(rows, ignore_index=True)
    totals.insert(0, "community", [*labels, UNASSIGNED, "all forest"])
    yield "Totals", totals.drop(index=[] if whole["unassigned_total"].any() else len(labels))
    rows = [_cells(whole, name, "/ha") for name in ("community_per_hectare", "per_hectare")]
    densities = pd.concat(rows, ignore_index=True).iloc[:, 1:]
    densities.insert(0, "community", [*labels, "all forest"])
    yield "Per hectare", densities
    if estimates.sizes["domain"] > 2:
        parts = estimates.isel(domain=slice(1, None))
        by_domain = _cells(parts, "total")
        by_domain.insert(0, "plots", [f"{plots:,}" for plots in parts["plots"].values])
        by_domain.insert(0, "domain", list(map(printable, parts["domain"].values)))
        yield f"Totals by {printable(estimates.attrs['by'])}", by_domain


def _cells(estimates: xr.Dataset, name: str, per: str = "") -> pd.DataFrame:
    values, errors = (
        estimates[each].transpose(..., "measure").values.reshape(-1, len(UNITS))
        for each in (name, f"{name}_se")
    )
    cells = [list(map(_with_error, *row, strict=True)) for row in zip(values, errors, strict=True)]
    return pd.DataFrame(
        cells, columns=[f"{m.replace('_', ' ')}, {u}{per}" for m, u in UNITS.items()]
    )


def _with_error(value: float, error: float) -> str:
    if not value > 0:
        return "-" if np.isnan(value) else "0"
    return f"{value:,.{0 if value >= 1000 else 1}f} ({100 * error / value:.1f})"


def _evaluations(estimates: xr.Dataset) -> str:
    covers = zip(estimates["covers"].values, estimates["evaluation"].values, strict=True)
    return first_few([f"{printable(words)} (evaluation {number})" for words, number in covers], 60)


def findings(run: xr.DataTree, view: View) -> Iterator[Finding]:
    whole = ESTIMATES.of(run).sel(domain=WHOLE)
    area, carbon = whole.sel(measure="area"), whole.sel(measure="carbon")
    held = ""
    if carbon["total"] > 0:
        held = f" Its live trees hold {_about(carbon, 'total')} of carbon above ground."
    yield Finding(f"The forest covers {_about(area, 'total')}.{held}")
    if (k := area.sizes["community"]) > 1:
        largest = int(area["community_total"].values.argmax())
        own = area.isel(community=largest)
        yield Finding(
            f"Community {community_labels(run, k)[largest]} covers the most: "
            f"{_about(own, 'community_total')}, or "
            f"{float(own['community_total'] / own['total']):.0%} of the forest."
        )


def _about(measure: xr.Dataset, name: str) -> str:
    value, margin = float(measure[name]), 1.96 * float(measure[f"{name}_se"])
    ends = f"{max(value - margin, 0):,.0f} to {value + margin:,.0f}"
    return f"{value:,.0f} {measure['units'].values.item()} (95% interval {ends})"


def methods(run: xr.DataTree) -> Iterator[str]:
    evaluations = _evaluations(ESTIMATES.of(run))
    yield (
        f"Totals of live trees of 1 inch or more were estimated for {evaluations} by "
        "post-stratification (Bechtold and Patterson 2005). Every forest condition was folded "
        "into the communities, and shared among them as its counted trees were, with each "
        "state's areas calibrated by least squares on the species' proportions. Standard errors "
        "add the variance over posterior draws of the communities to that of sampling."
    )


def tables(run: xr.DataTree, view: View) -> NamedTables:
    estimates = ESTIMATES.of(run).drop_dims("evaluation")
    of_communities = [name for name in estimates if "community" in estimates[name].dims]
    yield "estimates", tidy(estimates.drop_dims("community"))
    yield "community_estimates", tidy(estimates[[*of_communities, "units"]])
