"""What changed since the study's previous run."""

import numpy as np
import xarray as xr

from ..errors import some
from .text import printable, species_names, table

CODES = {"forest_type", "lat", "lon"}  # numbers whose mean says little


def describe_revision(parts: dict[str, xr.Dataset]) -> list[str]:
    revision = parts["revision"]
    if not revision.attrs["previous"]:
        names = " ".join(revision["name"].values) if "name" in revision else ""
        return [f"In later runs of this study, these communities keep the names {names}."] * bool(
            names
        )
    added, removed, remeasured, recounted = (
        revision.sizes[f"{kind}_plot"] for kind in ("added", "removed", "remeasured", "recounted")
    )
    lines = [
        f"Since run {revision.attrs['previous']}:",
        f"Plots: {added:,} added, {removed:,} removed, {remeasured:,} visited again, and "
        f"{recounted:,} with revised counts.",
    ]
    for name in (name for name in revision["measure"].values if name not in CODES):
        measure = revision.sel(measure=name)
        before, now = (f"{measure[mean]:.6g}" for mean in ("previous_mean", "mean"))
        if (revised := int(measure["revised_plots"])) or before != now:
            how = f" was revised on {revised:,} plots;" if revised else ":"
            lines.append(f"{printable(name)}{how} its mean went from {before} to {now}.")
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
