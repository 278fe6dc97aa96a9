"""All the parts of a run, one after another."""

import xarray as xr

from .communities import describe_communities
from .groups import describe_cube, describe_groups


def summarise(run: xr.DataTree) -> str:
    parts = {name: part.to_dataset() for name, part in run.children.items()}
    notes = parts["data"].attrs.get("notes", "")
    blocks = [notes]
    if "communities" in parts:
        blocks += describe_communities(parts["communities"])
    if "groups" in parts:
        blocks += [parts["groups"].attrs["notes"].removeprefix(notes).strip()]
        blocks += describe_groups(parts["groups"])
    if "cube" in parts:
        blocks += describe_cube(parts["cube"], parts["communities"])
    return "\n\n".join(filter(None, blocks))
