"""Which of the plots' variables are the place, the time and the coordinates."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError
from .dataset import text
from .headings import names_time
from .provenance import provenance_of
from .variables import (
    is_per_plot,
    numbers,
    per_plot,
    plot_column,
    plot_variable_names,
    same_name,
    variables_like,
)

LOCATION_VARIABLE = "location"
_LATITUDE, _LONGITUDE = ("lat", "latitude"), ("lon", "long", "longitude")


class Roles(NamedTuple):
    """Names that `per_plot` finds. A role that no variable has is empty."""

    place: tuple[str, ...] = ()  # the same at every visit; without it, a plot is its own place
    visit: tuple[str, ...] = ()  # the times that, with the place, name a plot
    time: tuple[str, ...] = ()  # all that say when
    latitude: tuple[str, ...] = ()  # one at most
    longitude: tuple[str, ...] = ()  # likewise


def with_roles(data: xr.Dataset, time: str | None = None) -> xr.Dataset:
    """Settle them, as a reader's last step. `time` is a column that the user says is one."""
    return data.assign_attrs(roles=json.dumps(_settled(data, time)._asdict()))


def roles_of(data: xr.Dataset) -> Roles:
    """As the reader settled them. Variables that came or went since go by the same rules."""
    as_read = json.loads(data.attrs.get("roles", "{}"))
    standing = {
        role: tuple(names)
        for role, names in as_read.items()
        if names and all(is_per_plot(data, name) for name in names)
    }
    return _settled(data, None)._replace(**standing)


def _settled(data: xr.Dataset, time: str | None) -> Roles:
    def is_time(name: str) -> bool:
        return names_time(name) or (time is not None and same_name(name, time))

    def first_of(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(found for name in names for found in variables_like(data, name))[:1]

    provenance = provenance_of(data)
    place = tuple(name for name in provenance.plot_columns if not is_time(name))
    if not place and LOCATION_VARIABLE in data:
        place = (LOCATION_VARIABLE,)
    return Roles(
        place=place,
        visit=tuple(filter(is_time, provenance.plot_columns)),
        time=tuple(filter(is_time, [*plot_variable_names(data), provenance.named_by])),
        latitude=first_of(_LATITUDE),
        longitude=first_of(_LONGITUDE),
    )


def coordinates_of(data: xr.Dataset) -> pd.DataFrame:
    """The plots' `lat` and `lon` in degrees; NaN where they have none."""
    table = pd.DataFrame(np.nan, range(data.sizes["plot"]), ["lat", "lon"])
    roles = roles_of(data)
    for axis, names, limit in ("lat", roles.latitude, 90), ("lon", roles.longitude, 360):
        for name in names:
            table[axis] = numbers(plot_column(data, name)).to_numpy()
            if (table[axis].abs() > limit).any():
                raise InputError(f"{name!r} must be in decimal degrees.")
    return table


def map_points(data: xr.Dataset) -> np.ndarray:
    """By plot, a longitude from -180 to 180 and a latitude. At least one plot has both."""
    points = coordinates_of(data)[["lon", "lat"]].to_numpy(copy=True)
    if np.isnan(points).any(axis=1).all():
        raise InputError("This needs the plots' `lat` and `lon` in degrees. Read them as metadata.")
    points[:, 0] = within_180(points[:, 0])
    return points


def within_180(longitudes: np.ndarray) -> np.ndarray:
    return longitudes - 360 * np.round(longitudes / 360)


def can_be_mapped(data: xr.Dataset) -> bool:
    try:
        map_points(data)
    except InputError:
        return False
    return True


def place_numbers(data: xr.Dataset, columns: Sequence[str]) -> np.ndarray:
    """A number for each plot's place, from 0. A plot with no place is a place of its own."""
    if not columns:
        return np.arange(data.sizes["plot"])
    table = pd.DataFrame({name: text(per_plot(data, name).values) for name in columns})
    own = np.where((table == "").all(axis=1), np.arange(len(table)), -1)
    return table.groupby([*table, own], sort=False).ngroup().to_numpy()
