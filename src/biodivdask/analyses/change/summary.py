"""Change, in plain text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from ...data.provenance import notes_of
from ...display.text import printable, species_names, text_table
from ..communities.queries import model_of
from ..communities.settings import PAPER
from ..communities.summary import leading_species
from ..communities.variables import POSTERIOR
from ..communities.words import words_of
from .variables import CHANGE

MOST_VANISHED = 0.01
NOT_MEASURED = (
    "Change was not measured: there is one community, whose share cannot change. The species "
    "within it may have."
)


def summary(run: xr.DataTree) -> Iterator[str]:
    change, posterior = CHANGE.of(run), POSTERIOR.of(run)
    yield notes_of(change)
    if change["K"] == 1:
        yield NOT_MEASURED
        return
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


def excludes_zero(region: xr.Dataset) -> np.ndarray:
    return ((region["change_low"] > 0) | (region["change_high"] < 0)).values


def missed_loss(region: xr.Dataset) -> Iterator[str]:
    if (vanished := float(region["vanished"])) > MOST_VANISHED:
        yield (
            f"This misses a loss: {vanished:.0%} of the earlier abundance is of species "
            "that the later years lack. They are in no community, and shares are of the rest."
        )
