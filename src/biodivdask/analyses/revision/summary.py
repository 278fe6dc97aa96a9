"""What changed since the study's previous run."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ...display.text import printable, species_names, text_table
from ...errors import some
from ..communities.queries import lasting_names, model_of
from ..communities.variables import COMMUNITIES
from ..groups.variables import GROUPS
from .variables import REVISION

CODES = {"forest_type", "lat", "lon"}  # numbers whose mean says little


def summary(run: xr.DataTree) -> Iterator[str]:
    revision = REVISION.of(run)
    if revision.attrs["previous"]:
        yield _since_previous(run, revision)
    elif names := lasting_names(run):
        yield f"In later runs of this study, these communities keep the names {' '.join(names)}."


def _since_previous(run: xr.DataTree, revision: xr.Dataset) -> str:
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
        lines += _communities(revision, model_of(COMMUNITIES.of(run)))
    if "group" in revision:
        tree = GROUPS.of(run)
        moved = np.array(species_names(tree))[revision["moved"].values]
        which = f" ({some(moved)})" if len(moved) else ""
        lines.append(
            f"Sigma is {int(tree['selected_sigma'])}, and was "
            f"{int(revision['previous_sigma'])}. Species that changed group: {len(moved):,}"
            f"{which}; adjusted Rand index "
            f"{float(revision['group_agreement']):.2f}."
        )
    return "\n".join(lines)


def _communities(revision: xr.Dataset, model: str) -> list[str]:
    was = revision["previous_community"]
    columns = {
        "community": (revision["community"], "{}"),
        "name": (revision["name"], "{}"),
        "number before": (was.where(was > 0), "{:.0f}"),
        "share": (revision["share"], "{:.1%}"),
    }
    before = f", and was {int(revision['previous_K'])}" if revision["previous_K"] else ""
    lines = [f"K is {revision.sizes['community']}{before}."]
    if previous_model := revision.attrs.get("previous_model"):
        lines.append(
            f"The model changed from {previous_model} to {model}, so the communities are not "
            "compared. Those that are alike keep their names."
        )
    else:
        columns["share before"] = revision["previous_share"], "{:.1%}"
        columns["drift"] = revision["drift"], "{:.2f}"
    lines.append(text_table(columns))
    if len(lost := revision["lost_name"].values):
        lines.append(f"No longer found: {', '.join(lost)}.")
    return lines
