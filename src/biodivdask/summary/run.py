"""All the parts of a run, one after another."""

import xarray as xr

from ..store.runs import parts_of
from .communities import describe_communities
from .groups import describe_cube, describe_groups
from .posterior import describe_change, describe_posterior
from .revision import describe_revision


def summarise(run: xr.DataTree) -> str:
    parts = parts_of(run)
    notes = parts["data"].attrs.get("notes", "")
    blocks = [notes]
    if "communities" in parts:
        blocks += describe_communities(parts["communities"])
    if "posterior" in parts:
        blocks += describe_posterior(parts["posterior"])
    if "change" in parts:
        blocks += describe_change(parts["change"], parts["posterior"])
    if "groups" in parts:
        blocks += [parts["groups"].attrs["notes"].removeprefix(notes).strip()]
        blocks += describe_groups(parts["groups"])
    if "cube" in parts:
        blocks += describe_cube(parts["cube"], parts["communities"])
    if "revision" in parts:
        blocks += describe_revision(parts)
    return "\n\n".join(filter(None, blocks))
