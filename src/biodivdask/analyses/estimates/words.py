"""The estimates in the terminal, the report and the exports."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...data.provenance import notes_of
from ...display.exhibits import PageTable, View
from ...display.text import frame_as_text, printable, species_names
from ...display.tidy import NamedTables, tidy
from ...errors import first_few
from ..communities.summary import leading_species
from ..communities.variables import POSTERIOR
from .variables import ESTIMATES, UNITS, WHOLE

UNASSIGNED = "forest with no counted tree of a fitted species"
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


def page_tables(run: xr.DataTree) -> Iterator[PageTable]:
    for title, table in _tables(run):
        yield PageTable.of(f"{title}, with {IN_BRACKETS}", table, "leading species")


def _tables(run: xr.DataTree) -> Iterator[tuple[str, pd.DataFrame]]:
    estimates, posterior = ESTIMATES.of(run), POSTERIOR.of(run)
    whole, numbers = estimates.sel(domain=WHOLE), estimates["community"].values
    phi = posterior["phi"].sel(K=estimates["K"], community=numbers).values
    names = species_names(posterior)
    leading = [leading_species(names, shares, 2) for shares in phi]
    rows = [_cells(whole, name) for name in ("community_total", "unassigned_total", "total")]
    totals = pd.concat(rows, ignore_index=True)
    totals.insert(0, "community", [*map(str, numbers), "unassigned", "all forest"])
    yield "Totals", totals.assign(**{"leading species": [*leading, UNASSIGNED, ""]})
    rows = [_cells(whole, name, "/ha") for name in ("community_per_hectare", "per_hectare")]
    densities = pd.concat(rows, ignore_index=True).iloc[:, 1:]
    densities.insert(0, "community", [*map(str, numbers), "all forest"])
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


def findings(run: xr.DataTree) -> Iterator[str]:
    area = ESTIMATES.of(run).sel(domain=WHOLE, measure="area")
    total, error = float(area["total"]), float(area["total_se"])
    yield f"The forest covers {total:,.0f} ha, with a standard error of {error:,.0f} ha."
    by_community = area["community_total"].to_series()
    if len(by_community) > 1:
        largest = by_community.idxmax()
        error = float(area["community_total_se"].sel(community=largest))
        yield (
            f"Community {largest} is the largest: {by_community[largest]:,.0f} ha, or "
            f"{by_community[largest] / total:.0%}, with a standard error of {error:,.0f} ha."
        )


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
