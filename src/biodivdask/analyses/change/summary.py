"""Change, in plain text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data.provenance import notes_of
from ...display.text import printable, species_names, text_table
from ...errors import first_few
from ..communities.queries import model_of
from ..communities.settings import PAPER
from ..communities.summary import leading_species
from ..communities.variables import POSTERIOR
from ..communities.words import words_of
from .variables import CHANGE

MOST_VANISHED = 0.01
MOST_SPECIES = 5
UNITS = {"stems": "Stems per hectare", "basal_area": "Basal area (m2 per hectare)"}
NOT_MEASURED = (
    "Change in shares was not measured: there is one community, whose share cannot change. The "
    "species within it may have."
)


def summary(run: xr.DataTree) -> Iterator[str]:
    change = CHANGE.of(run)
    yield notes_of(change)
    if change["K"] == 1:
        yield NOT_MEASURED
    else:
        yield from _of_shares(run)
    if "amount" in change:
        yield f"Amounts are of the counted trees on all remeasured forest, {weighting(change)}."
        for region in change["region"].values[change["remeasured"].values > 0]:
            yield from _of_amounts(change.sel(region=region))


def weighting(change: xr.Dataset) -> str:
    if evaluations := change.attrs["weights"].split():
        return f"weighted by the strata of the evaluations {first_few(evaluations, 5)}"
    return "unweighted, since no evaluation covers these plots"


def _of_amounts(region: xr.Dataset) -> Iterator[str]:
    name, plots = printable(region["region"].item()), int(region["remeasured"])
    for measure, unit in UNITS.items():
        here = region.sel(measure=measure)
        columns: dict[str, Any] = {
            "community": (here["community"], "{}"),
            "before": (here["amount"], "{:.4g}"),
            **_relative(here, "relative_change"),
            "a year": (here["amount_change"], "{:+.3f}"),
        }
        parts = pd.DataFrame(here["amount_components"].to_pandas()).dropna()
        columns |= {str(part): (row, "{:+.3f}") for part, row in parts.iterrows() if row.any()}
        yield f"{unit} in {name}, on {plots:,} plots:\n{text_table(columns)}"
    if len(moved := species_that_moved(region)["species"]):
        stems = region.sel(measure="stems", species=moved)
        columns = {
            "species": (species_names(stems), "{}"),
            "before": (stems["species_amount"], "{:.4g}"),
            **_relative(stems, "species_relative_change"),
        }
        yield f"Species whose stems changed most, and clearly, in {name}:\n{text_table(columns)}"


def _relative(amounts: xr.Dataset, name: str) -> dict[str, Any]:
    ends = {"change": "", "from": "_low", "to": "_high"}
    return {heading: (amounts[name + end], "{:+.1%}") for heading, end in ends.items()}


def species_that_moved(region: xr.Dataset) -> xr.Dataset:
    """The largest clear losses of stems, and then the largest gains."""
    stems = region.sel(measure="stems")
    net, low, high = (stems[f"species_amount_change{end}"].values for end in ("", "_low", "_high"))
    order = np.argsort(net, kind="stable")
    losses, gains = order[high[order] < 0], order[low[order] > 0]
    return stems.isel(species=[*losses[:MOST_SPECIES], *gains[-MOST_SPECIES:]])


def _of_shares(run: xr.DataTree) -> Iterator[str]:
    change, posterior = CHANGE.of(run), POSTERIOR.of(run)
    yield f"Change is in {measured(run)}."
    names = species_names(posterior)
    phi = posterior["phi"].sel(K=change["K"], community=change["community"]).values
    for region in change["region"].values:
        here = change.sel(region=region)
        columns: dict[str, Any] = {
            "community": (here["community"], "{}"),
            "change": (100 * here["change"], "{:+.2f}"),
            "from": (100 * here["change_low"], "{:+.2f}"),
            "to": (100 * here["change_high"], "{:+.2f}"),
            "declining": (here["declining"], "{:.0%}"),
            "excludes 0": (np.where(excludes_zero(here), "yes", ""), "{}"),
            "leading species": ([leading_species(names, shares, 2) for shares in phi], "{}"),
        }
        unit = "latitude-longitude bins" if here["binned"] else "remeasured plots"
        heading = (
            f"Change in {printable(region)} at K = {change['K'].values}, in percentage points with "
            f"95% intervals, from {int(here['pairs'].values):,} {unit}:"
        )
        yield "\n".join([heading, text_table(columns), *missed_loss(here)])


def measured(run: xr.DataTree) -> str:
    posterior = POSTERIOR.of(run)
    if model_of(posterior) == PAPER:
        return "each community's mean share of a plot"
    whole = "species seen" if model_of(posterior) == "presence" else words_of(posterior).whole
    return f"each community's share of all the {whole} in a region's plots"


def excludes_zero(region: xr.Dataset, name: str = "change") -> np.ndarray:
    return ((region[f"{name}_low"] > 0) | (region[f"{name}_high"] < 0)).values


def missed_loss(region: xr.Dataset) -> Iterator[str]:
    if (vanished := float(region["vanished"])) > MOST_VANISHED:
        yield (
            f"This misses a loss: {vanished:.0%} of the earlier abundance is of species "
            "that the later years lack. They are in no community, and shares are of the rest."
        )
