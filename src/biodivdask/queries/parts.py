"""The parts of a run, however it was given."""

from typing import TypeAlias

import xarray as xr

from ..errors import InputError
from ..locations import Location
from ..store.runs import open_run

Run: TypeAlias = xr.DataTree | xr.Dataset | Location
_SIGNS = {  # a variable that only this part has
    "data": "counts",
    "communities": "best_replicate",
    "posterior": "phi_draws",
    "change": "pair_change",
    "groups": "presence",
}


def parts(run: Run) -> dict[str, xr.Dataset]:
    """Of an opened run, a store, or the result of one fit."""
    if not isinstance(run, xr.DataTree | xr.Dataset):
        run = open_run(run)
    if isinstance(run, xr.DataTree) and not run.is_leaf:
        return {name: child.to_dataset() for name, child in run.children.items()}
    alone = run.to_dataset() if isinstance(run, xr.DataTree) else run
    return {name: alone for name, sign in _SIGNS.items() if sign in alone}


def part(run: Run, name: str) -> xr.Dataset:
    if name not in (found := parts(run)):
        raise InputError(f"This needs a run that has `{name}`. This one has {sorted(found)}.")
    return found[name]
