"""Which of the plots' variables are the place, the time and the coordinates."""

import json
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError
from .dataset import NO_COLUMN, text
from .headings import is_named, names_axes, names_block, names_time
from .provenance import provenance_of
from .variables import (
    numbers,
    per_plot,
    plot_variable_names,
    same_name,
    variables_like,
)

LOCATION_VARIABLE = "location"
FEWEST_PLACES, MOST_UNDATED_VISITS = 5, 10
_REVISITED = "(sub)?plot_?|quadrat|route|trap"
LATITUDE, LONGITUDE = ("lat", "latitude"), ("lon", "long", "longitude")


class Roles(NamedTuple):
    """Names that `per_plot` finds. A role that no variable has is empty."""

    naming: tuple[str, ...] = ()  # the columns that the user said identify a plot
    visit: tuple[str, ...] = ()  # those of them that are times
    place: tuple[str, ...] = ()  # shared by repeat visits; without it, no place is visited twice
    time: tuple[str, ...] = ()  # all that say when
    latitude: tuple[str, ...] = ()  # one at most
    longitude: tuple[str, ...] = ()  # likewise

    def naming_apart_from(self, time: str) -> tuple[str, ...]:
        """What two visits to one plot share, if they differ in this time alone."""
        return tuple(name for name in self.naming if not same_name(name, time))


def with_roles(data: xr.Dataset, time: str | None = None) -> xr.Dataset:
    """Settle them, as a reader's last step. `time` is a column that the user says is one."""
    roles = _settled(data, [time] if time else [])
    stored = {**roles._asdict(), "among": sorted(plot_variable_names(data))}
    return data.assign_attrs(plot_roles=json.dumps(stored))


def roles_of(data: xr.Dataset) -> Roles:
    """As the reader settled them. A Dataset made or changed by hand gets the same rules now."""
    stored = json.loads(data.attrs.get("plot_roles", "{}"))
    if stored.pop("among", None) == sorted(plot_variable_names(data)):
        return Roles(**{role: tuple(names) for role, names in stored.items()})
    return _settled(data, stored.get("visit", ()))


def _settled(data: xr.Dataset, known_times: Sequence[str]) -> Roles:
    def is_time(name: str) -> bool:
        return names_time(name) or any(same_name(name, time) for time in known_times)

    provenance, variables = provenance_of(data), plot_variable_names(data)
    naming = tuple(provenance.plot_columns)
    visit = tuple(filter(is_time, naming))
    place = tuple(name for name in naming if name not in visit) if visit else ()
    if LOCATION_VARIABLE in data and _is_revisited(data, list(filter(is_time, variables))):
        place = (LOCATION_VARIABLE,)
    return Roles(
        naming=naming,
        visit=visit,
        place=place,
        time=tuple(filter(is_time, [*variables, provenance.named_by])),
        latitude=_coordinate(data, LATITUDE),
        longitude=_coordinate(data, LONGITUDE),
    )


def _is_revisited(data: xr.Dataset, times: list[str]) -> bool:
    """A few locations with many plots each are blocks, unless each has one plot at a time."""
    table = pd.DataFrame({name: text(data[name].values) for name in (LOCATION_VARIABLE, *times)})
    table = table[table[LOCATION_VARIABLE] != ""]
    locations = table[LOCATION_VARIABLE].nunique()
    one_at_a_time = locations >= FEWEST_PLACES and not table.duplicated().any()
    return len(table) <= MOST_UNDATED_VISITS * locations or one_at_a_time


def _coordinate(data: xr.Dataset, names: Sequence[str]) -> tuple[str, ...]:
    found = [variable for name in names for variable in variables_like(data, name)]
    numeric = [variable for variable in found if data[variable].dtype.kind in "iuf"]
    return tuple(numeric or found)[:1]


def coordinates_of(data: xr.Dataset) -> pd.DataFrame:
    """The plots' `lat` and `lon` in degrees; NaN where they have none."""
    table = pd.DataFrame(np.nan, range(data.sizes["plot"]), ["lat", "lon"])
    roles = roles_of(data)
    for axis, names, limit in ("lat", roles.latitude, 90), ("lon", roles.longitude, 360):
        for name in names:
            table[axis] = numbers(data[name].to_series()).to_numpy()
            if (table[axis].abs() > limit).any():
                raise InputError(f"{name!r} must be in decimal degrees.")
    return table


def plane_of(data: xr.Dataset) -> tuple[str, ...]:
    """Two variables that are named like coordinates on a plane, such as x and y; or none."""
    numeric = [name for name in plot_variable_names(data) if data[name].dtype.kind in "iuf"]
    return next((pair for pair in permutations(numeric, 2) if names_axes(*pair)), ())


def map_points(data: xr.Dataset) -> np.ndarray:
    """By plot, a longitude from -180 to 180 and a latitude. At least one plot has both."""
    points = coordinates_of(data)[["lon", "lat"]].to_numpy(copy=True)
    if np.isnan(points).any(axis=1).all():
        raise InputError("This needs the plots' `lat` and `lon` in degrees. Read them as metadata.")
    points[:, 0] = within_180(points[:, 0])
    return points


def within_180(longitudes: np.ndarray) -> np.ndarray:
    return longitudes - 360 * np.round(longitudes / 360)


def side_by_side(longitudes: np.ndarray) -> np.ndarray:
    """From -180 to 180; or from 0 to 360, if that brings them closer together."""
    usual, eastwards, known = within_180(longitudes), longitudes % 360, np.isfinite(longitudes)
    is_closer = known.any() and np.ptp(eastwards[known]) < np.ptp(usual[known]) - 1
    return eastwards if is_closer else usual


def can_be_mapped(data: xr.Dataset) -> bool:
    try:
        map_points(data)
    except InputError:
        return False
    return True


def repeats(data: xr.Dataset, columns: Sequence[str]) -> bool:
    """Whether some plots share their values, and not all."""
    return bool(0 < place_numbers(data, columns).max() < data.sizes["plot"] - 1)


def named_like_sites(data: xr.Dataset) -> list[str]:
    """Variables such as `site`, `block` or `plot_id` that plots share. FIA's are only regions."""
    if provenance_of(data).is_fia:
        return []
    named = (n for n in plot_variable_names(data) if names_block(n) or is_named(_REVISITED, n))
    return [name for name in named if repeats(data, [name])]


def columns_or(given: Sequence[str], default: Sequence[str]) -> Sequence[str]:
    """Of a setting whose default follows from the data, and which "none" empties."""
    if len(given) == 1 and same_name(given[0], NO_COLUMN):
        return ()
    return [name.strip() for name in given] or default


def place_numbers(data: xr.Dataset, columns: Sequence[str]) -> np.ndarray:
    """A number for each plot's place, from 0. A plot with no place is a place of its own."""
    if not columns:
        return np.arange(data.sizes["plot"])
    table = pd.DataFrame({name: text(per_plot(data, name).values) for name in columns})
    own = np.where((table == "").all(axis=1), np.arange(len(table)), -1)
    return table.groupby([*table, own], sort=False).ngroup().to_numpy()
