"""What changed since the study's previous run."""

import numpy as np
import xarray as xr

from ..errors import some
from .text import printable, species_names, table

CODES = {"forest_type"}  # numbers that have no mean


def describe_revision(parts: dict[str, xr.Dataset]) -> list[str]:
    revision = parts["revision"]
    if not revision.attrs["previous"]:
        names = " ".join(revision["name"].values) if "name" in revision else ""
        return [f"In later runs of this study, these communities keep the names {names}."] * bool(
            names
        )
    added, removed, recounted = (
        revision.sizes[f"{kind}_plot"] for kind in ("added", "removed", "recounted")
    )
    lines = [
        f"Since run {revision.attrs['previous']}:",
        f"Plots: {added:,} added, {removed:,} removed, and {recounted:,} with other counts.",
    ]
    for name in revision["measure"].values[revision["revised_plots"].values > 0]:
        measure = revision.sel(measure=name)
        means = f"; its mean went from {measure['previous_mean']:.6g} to {measure['mean']:.6g}"
        lines.append(
            f"{printable(name)} was revised on {int(measure['revised_plots']):,} plots"
            f"{'' if name in CODES else means}."
        )
    if "name" in revision:
        lines += _communities(revision)
    if "group" in revision:
        moved = np.array(species_names(parts["groups"]))[revision["moved"].values]
        lines.append(
            f"Sigma is {int(parts['groups']['selected_sigma'])}, and was "
            f"{int(revision['previous_sigma'])}. Species that changed group: {len(moved):,}"
            f"{f' ({some(moved)})' * bool(len(moved))}; adjusted Rand index "
            f"{float(revision['group_agreement']):.2f}."
        )
    return ["\n".join(lines)]


def _communities(revision: xr.Dataset) -> list[str]:
    was = revision["previous_community"]
    columns = {
        "community": (revision["community"], "{}"),
        "name": (revision["name"], "{}"),
        "number before": (was.where(was > 0), "{:.0f}"),
        "share": (revision["share"], "{:.1%}"),
        "share before": (revision["previous_share"], "{:.1%}"),
        "drift": (revision["drift"], "{:.2f}"),
    }
    before = f", and was {int(revision['previous_K'])}" if revision["previous_K"] else ""
    lines = [f"K is {revision.sizes['community']}{before}.", table(columns)]
    if len(lost := revision["lost_name"].values):
        lines.append(f"No longer found: {', '.join(lost)}.")
    return lines
