"""Which plots may be alike for reasons that no covariate gives: place, blocks, space and time."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...data.headings import is_named, names_clock
from ...data.roles import (
    LATITUDE,
    LONGITUDE,
    columns_or,
    named_like_sites,
    place_numbers,
    plane_of,
    repeats,
    roles_of,
    side_by_side,
)
from ...data.variables import (
    as_variable,
    in_years,
    numbers,
    plot_column,
    positions,
    same_name,
)
from ...errors import InputError, some
from ...methods.regression.layout import MANY, Layout, lies_within
from ...methods.space import on_sphere
from .settings import Dependence

FEWEST_FOR_A_FIELD = 10  # points or times


class Coordinates(NamedTuple):
    east: str
    north: str
    in_degrees: bool

    @classmethod
    def named(cls, names: Sequence[str]) -> Coordinates:
        if len(names) != 2:
            raise InputError("--coordinates takes two columns, such as x,y.")
        for east, north in names, names[::-1]:
            if is_named("|".join(LONGITUDE), east) and is_named("|".join(LATITUDE), north):
                return cls(east, north, in_degrees=True)
        return cls(names[0], names[1], in_degrees=False)

    def of(self, plots: xr.Dataset) -> np.ndarray:
        """East and north, by plot."""
        xy = np.column_stack([numbers(plot_column(plots, name)) for name in self[:2]])
        if self.in_degrees:
            if (np.abs(xy) > [360, 90]).any():
                raise InputError(f"{some(self[:2])} must be in decimal degrees.")
            xy[:, 0] = side_by_side(xy[:, 0])
        return xy

    def straight(self, xy: np.ndarray) -> np.ndarray:
        return on_sphere(xy) if self.in_degrees else xy


class Alike(NamedTuple):
    """By the names of the columns."""

    location: Sequence[str]
    blocks: Sequence[Sequence[str]]
    coordinates: Coordinates | None
    time: str | None

    @classmethod
    def settled(cls, data: xr.Dataset, settings: Dependence, categories: Collection[str]) -> Alike:
        """What the user compares as categories is no chance likeness.

        Points or times that are too few for a field are blocks.
        """
        covariates = settings.model().columns
        location = columns_or(settings.location, roles_of(data).place)
        if all(_is_among(name, categories) for name in location) or not repeats(data, location):
            location = ()
        spare = [name for name in named_like_sites(data) if not _is_among(name, covariates)]
        blocks: list[Sequence[str]] = [[name] for name in columns_or(settings.blocks, spare)]
        coordinates, times = _coordinates(data, settings), _times(data, settings, categories)
        if coordinates and _points(data, coordinates) < FEWEST_FOR_A_FIELD:
            if not any(_is_among(name, covariates) for name in coordinates[:2]):
                blocks.append(coordinates[:2])
            coordinates = None
        distinct = {name: _distinct_times(data, name) for name in times}
        time = max(times, key=distinct.__getitem__, default=None)
        if time and distinct[time] < FEWEST_FOR_A_FIELD:
            blocks += [[name] for name in times if not _is_among(name, covariates)]
            time = None
        return cls(location, _apart(data, location, blocks), coordinates, time)

    def layout(self, data: xr.Dataset) -> Layout:
        plots = data.sizes["plot"]
        blocks = np.array([place_numbers(data, names) for names in self.blocks], int)
        points = times = np.empty((plots, 0))
        if self.coordinates:
            points = self.coordinates.straight(self.coordinates.of(data))
        if self.time:
            own = positions(data, self.time)
            times = (in_years(own) if own.dtype.kind == "M" else own).to_numpy()[:, None]
        place = place_numbers(data, self.location)
        layout = Layout(place, blocks.reshape(-1, plots).T, points, times)
        coarsest, *finer = layout.large_groupings() or [place]
        if not all(lies_within(own, coarsest) for own in finer):
            raise InputError(
                f"Among {some(self._groupings())}, two have over {MANY} values each and cut "
                "across each other. Name fewer with --blocks."
            )
        return layout

    def require_replicated(self, layout: Layout, design: np.ndarray) -> None:
        """With one site for each treatment, nothing shows how much sites differ by chance."""
        numbered = [layout.place] if self.location else []
        for name, labels in zip(self._groupings(), [*numbered, *layout.blocks.T], strict=True):
            if labels.max() < design.shape[1]:
                members = np.eye(labels.max() + 1)[labels]
                if np.allclose(design @ np.linalg.lstsq(design, members)[0], members, atol=1e-6):
                    raise InputError(
                        f"The covariates cannot be told from {name!r}, which has only "
                        f"{labels.max() + 1} values: any other difference between those would pass "
                        f"for their effect. To compare just these, make {name!r} the covariate; or "
                        "give `none` for --location, --blocks, --time or --coordinates."
                    )

    def _groupings(self) -> list[str]:
        return [" and ".join(names) for names in (self.location, *self.blocks) if names]

    def in_words(self) -> str:
        """What follows "plots that"."""
        reasons = [f"share their {name}" for name in self._groupings()]
        if self.coordinates:
            reasons.append(f"are near in {self.coordinates.east} and {self.coordinates.north}")
        if self.time:
            reasons.append(f"are near in {self.time}")
        return ", or ".join(reasons)


def _is_among(name: str, names: Collection[str]) -> bool:
    return any(same_name(name, other) for other in names)


def _apart(
    data: xr.Dataset, location: Sequence[str], blocks: list[Sequence[str]]
) -> list[Sequence[str]]:
    """Those that group the plots, each in a way of its own."""
    seen, kept = {place_numbers(data, location).tobytes()}, []
    for names in blocks:
        if (grouping := place_numbers(data, names).tobytes()) not in seen and repeats(data, names):
            seen.add(grouping)
            kept.append(names)
    return kept


def _coordinates(data: xr.Dataset, settings: Dependence) -> Coordinates | None:
    roles, plane = roles_of(data), plane_of(data)
    if any(_is_among(name, settings.model().columns) for name in plane):
        plane = ()  # x and y may be any two covariates
    on_earth = (*roles.longitude, *roles.latitude)
    names = columns_or(settings.coordinates, on_earth if len(on_earth) == 2 else plane)
    return Coordinates.named(names) if names else None


def _points(data: xr.Dataset, coordinates: Coordinates) -> int:
    return len(pd.DataFrame(coordinates.of(data)).dropna().drop_duplicates())


def _times(data: xr.Dataset, settings: Dependence, categories: Collection[str]) -> Sequence[str]:
    """By default all, but not a measurement whose effect is asked for."""
    times = [
        name
        for name in roles_of(data).time
        if (names_clock(name) or not _is_among(name, settings.model().columns))
        and not _is_among(name, categories)
    ]
    return columns_or([settings.time] if settings.time else [], times)


def _distinct_times(data: xr.Dataset, name: str) -> int:
    """None, if they are in no order."""
    values = as_variable(plot_column(data, name))
    return values.nunique() if values.dtype.kind in "fM" else 0
