"""What a report is about: its title, place and years."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import xarray as xr

from ..data.dataset import size_of
from ..data.headings import is_named
from ..data.provenance import provenance_of
from ..data.roles import can_be_mapped, map_points, roles_of, side_by_side, within_180
from ..data.variables import positions
from ..errors import InputError
from ..readers.fia.states import state_name

MOST_STATES = 3  # that are named


def default_title(data: xr.Dataset, subjects: Sequence[str], inputs: Sequence[str]) -> str:
    subject = " and ".join(subjects).capitalize() or "Results"
    if provenance_of(data).is_fia:
        return f"{subject} of the trees of {_states(data)}"
    if not inputs:
        return f"{subject} of {data.sizes['plot']:,} plots"
    name = re.sub(r"(\.[A-Za-z]{2,7}){1,2}$", "", Path(inputs[0]).name)
    return f"{subject}: {name.replace('_', ' ')}"


def setting(data: xr.Dataset) -> str:
    """Such as "70 plots and 35 species, at 45.0°N and 74.0°W, surveyed in 1989."."""
    return ", ".join([size_of(data), *_place(data), *_years(data)]) + "."


def _states(data: xr.Dataset) -> str:
    *others, last = [state_name(data, label) for label in sorted(set(data["state"].values))]
    if len(others) >= MOST_STATES:
        return f"{len(others) + 1} US states"
    return f"{', '.join(others)} and {last}" if others else last


def _place(data: xr.Dataset) -> Iterator[str]:
    if provenance_of(data).is_fia:
        yield f"from the Forest Service's inventory of {_states(data)}"
    elif can_be_mapped(data):
        lon, lat = map_points(data).T
        yield f"at {_degrees(lat, 'N', 'S')} and {_degrees(side_by_side(lon), 'E', 'W')}"


def _degrees(values: np.ndarray, above: str, below: str) -> str:
    ends = within_180(np.array([np.nanmin(values), np.nanmax(values)]))
    return " to ".join(dict.fromkeys(f"{abs(v):.1f}°{above if v >= 0 else below}" for v in ends))


def _years(data: xr.Dataset) -> Iterator[str]:
    for name in roles_of(data).time:
        with suppress(InputError):
            times = positions(data, name)
            if times.dtype.kind == "M" or is_named("year|(inv)?yr", name):
                years = times.dt.year if times.dtype.kind == "M" else times
                first, last = f"{years.min():.0f}", f"{years.max():.0f}"
                yield (
                    f"surveyed in {first}" if first == last else f"surveyed from {first} to {last}"
                )
                return
