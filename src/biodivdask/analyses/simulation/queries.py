"""Opening a simulation."""

import xarray as xr

from ...errors import InputError
from ...locations import Location, locate
from ...store.folder import Store, is_result
from ...store.runs import attrs_of, open_published, published
from .variables import SIMULATIONS


def open_trials(location: Location, name: str | None = None) -> xr.DataTree:
    """A store's latest simulation, the latest of this name, or a simulation's own path."""
    if is_result(locate(location), SIMULATIONS):
        return open_published(locate(location))
    store = Store(location)
    for path in reversed(published(store, store.root / SIMULATIONS).values()):
        if name is None or attrs_of(path)["name"] == name:
            return open_published(path)
    which = f"simulation {name!r}" if name else "simulation"
    raise InputError(f"There is no {which} in {store.root}.")
