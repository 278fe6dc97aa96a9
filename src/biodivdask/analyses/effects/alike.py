"""Which plots may be alike for reasons that no covariate gives: place, blocks, space and time."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...data.headings import is_named, names_block, names_clock
from ...data.provenance import provenance_of
from ...data.roles import (
    LATITUDE,
    LONGITUDE,
    columns_or,
    place_numbers,
    plane_of,
    roles_of,
    within_180,
)
from ...data.variables import (
    in_years,
    numbers,
    plot_column,
    plot_variable_names,
    positions,
    same_name,
)
from ...errors import InputError, some
from ...methods.regression.layout import MANY, Layout, lies_within
from ...methods.space import on_sphere
from .settings import Dependence

FEWEST_SITES, FEWEST_TIMES = 10, 10  # for a field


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
            xy[:, 0] = within_180(xy[:, 0])
        return xy

    def straight(self, xy: np.ndarray) -> np.ndarray:
        return on_sphere(xy) if self.in_degrees else xy


class Alike(NamedTuple):
    """By the names of the columns."""

    location: Sequence[str]
    blocks: Sequence[str]
    coordinates: Coordinates | None
    time: str | None

    @classmethod
    def settled(cls, data: xr.Dataset, settings: Dependence, categories: Collection[str]) -> Alike:
        """What the user compares as categories is no chance likeness."""
        covariates, roles = settings.model().columns, roles_of(data)
        location = columns_or(settings.location, roles.place)
        if all(_is_among(name, categories) for name in location) or not _repeats(data, location):
            location = ()
        named = [] if provenance_of(data).is_fia else filter(names_block, plot_variable_names(data))
        spare = [name for name in named if not _is_among(name, covariates)]
        blocks = [
            name
            for name in columns_or(settings.blocks, spare)
            if _repeats(data, [name]) and not (len(location) == 1 and _is_among(name, location))
        ]
        return cls(
            location, blocks, _coordinates(data, settings), _time(data, settings, categories)
        )

    def layout(self, data: xr.Dataset, kept: np.ndarray) -> Layout:
        plots = data.sizes["plot"]
        blocks = np.array([place_numbers(data, [name]) for name in self.blocks], int).reshape(
            -1, plots
        )
        points = times = np.empty((plots, 0))
        if self.coordinates:
            points = self.coordinates.straight(self.coordinates.of(data))
        if self.time:
            own = positions(data, self.time)
            times = (in_years(own) if own.dtype.kind == "M" else own).to_numpy()[:, None]
        layout = Layout(place_numbers(data, self.location), blocks.T, points, times).rows(kept)
        coarsest, *finer = layout.large_groupings() or [layout.place]
        if not all(lies_within(own, coarsest) for own in finer):
            raise InputError(
                f"Among {some([*self.location, *self.blocks])}, two have over {MANY} values each "
                "and cut across each other. Name fewer with --blocks."
            )
        return layout

    def in_words(self) -> str:
        """What follows "plots that"."""
        kinds = [" and ".join(self.location)] if self.location else []
        reasons = [f"share their {name}" for name in (*kinds, *self.blocks)]
        if self.coordinates:
            reasons.append(f"are near in {self.coordinates.east} and {self.coordinates.north}")
        if self.time:
            reasons.append(f"are near in {self.time}")
        return ", or ".join(reasons)


def _is_among(name: str, names: Collection[str]) -> bool:
    return any(same_name(name, other) for other in names)


def _repeats(data: xr.Dataset, names: Sequence[str]) -> bool:
    return bool(0 < place_numbers(data, names).max() < data.sizes["plot"] - 1)


def _coordinates(data: xr.Dataset, settings: Dependence) -> Coordinates | None:
    roles, plane = roles_of(data), plane_of(data)
    if any(_is_among(name, settings.model().columns) for name in plane):
        plane = ()  # x and y may be any two covariates
    on_earth = (*roles.longitude, *roles.latitude)
    if not (names := columns_or(settings.coordinates, on_earth if len(on_earth) == 2 else plane)):
        return None
    coordinates = Coordinates.named(names)
    if len(pd.DataFrame(coordinates.of(data)).dropna().drop_duplicates()) >= FEWEST_SITES:
        return coordinates
    if settings.coordinates:
        raise InputError(f"{some(names)} give under {FEWEST_SITES} points. Use --location instead.")
    return None


def _time(data: xr.Dataset, settings: Dependence, categories: Collection[str]) -> str | None:
    """By default the finest of the times, but not a measurement whose effect is asked for."""
    asked, distinct = [settings.time] if settings.time else [], {}
    times = [
        name
        for name in roles_of(data).time
        if (names_clock(name) or not _is_among(name, settings.model().columns))
        and not _is_among(name, categories)
    ]
    for name in columns_or(asked, times):
        with suppress(*([] if asked else [InputError])):
            distinct[name] = positions(data, name).nunique()
    if max(distinct.values(), default=0) >= FEWEST_TIMES:
        return max(distinct, key=distinct.__getitem__)
    if asked and distinct:
        raise InputError(f"{some(asked)} has under {FEWEST_TIMES} values. Use --blocks instead.")
    return None
