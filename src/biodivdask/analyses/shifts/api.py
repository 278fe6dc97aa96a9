"""Shifts from Python."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from ...data.dataset import text
from ...data.variables import in_order, numbers
from ...engine.calls import fit_part
from ...engine.plan import Plan
from ...engine.resources import Resources
from ...errors import InputError, some
from ...locations import Location
from ...readers.inputs import Data, as_dataset
from ...settings import GivenIntegers, GivenNames, with_checked_keywords
from ..communities.settings import Model, Sweep
from ..communities.stage import CommunitiesStage
from .axis import Axis
from .settings import Method, Shifting
from .shards import by_segments, by_steps
from .stage import ShiftsStage
from .variables import SHIFTS

ROUNDING = 0.03  # of a row's sum


@with_checked_keywords
def fit_shifts(
    data: Data,
    time: str,
    *,
    season: float | str | None = None,
    location: GivenNames = (),
    method: Method = "steps",
    max_shifts: int = 6,
    shortest: int | None = None,
    k: GivenIntegers | None = None,
    replicates: int = 10,
    model: Model | None = None,
    intervals: GivenIntegers = "selected",
    prior: Literal["learned", "uniform"] = "learned",
    sweeps: int | None = None,
    starts: int = 2,
    seed: int = 0,
    store: Location | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Fit the communities, and give the `shifts` group: when their shares changed abruptly.

    Args:
        data: As in `fit_communities`.
        time: A variable of the plots, with dates or numbers: a time, or any gradient.
        season: The length of a cycle in that unit (for dates, days), "year" or "none". By default,
            dates have a yearly one.
        location: The variables of the sites, or "none". By default, the place of the visits.
        method: "steps", which are told from a trend and a wander; or "ldats", as published.
        max_shifts: The most to look for.
        shortest: The fewest times between shifts. By default a twentieth of all; for "ldats", 1.
        k: As in `fit_communities`.
        replicates: The restarts at each K.
        model: As in `fit_communities`.
        intervals: As in `fit_posterior`. The selected K is always sampled.
        prior: As in `fit_posterior`.
        sweeps: As in `fit_posterior`.
        starts: As in `fit_posterior`.
        seed: Of every random choice.
        store: As in `fit_communities`.
        workers: The cores to use here.
        scheduler: The address of a running Dask scheduler.
        progress: Whether to show the progress.
    """
    given = dict(locals())
    own = Shifting.among(given)
    sections = {CommunitiesStage.name: Sweep.among(given), ShiftsStage.name: own}

    def plan() -> Plan:
        return Plan([CommunitiesStage, ShiftsStage], sections, [as_dataset(data, own)])

    return fit_part(SHIFTS, plan, store, Resources.among(given), progress)


@with_checked_keywords
def find_shifts(
    shares: pd.DataFrame | np.ndarray,
    time: str | Iterable[Any] | None = None,
    *,
    season: float | str | None = None,
    location: str | Iterable[Any] | None = None,
    method: Method = "steps",
    max_shifts: int = 6,
    shortest: int | None = None,
) -> xr.Dataset:
    """The `shifts` group for a table of shares from elsewhere.

    Args:
        shares: A row for each plot and a column for each community, as fractions or percent.
        time: A column of that table, or a value for each row. By default, the table's index.
        season: As in `fit_shifts`.
        location: Likewise a column or values: each row's site, if there are several.
        method: As in `fit_shifts`.
        max_shifts: As in `fit_shifts`.
        shortest: As in `fit_shifts`.
    """
    table = pd.DataFrame(shares).copy()
    if table.empty or (time is None and table.index.nlevels > 1):
        raise InputError("Give a table of shares, and say which column or level is the time.")
    levels = [
        name for name in (time, location) if isinstance(name, str) and name in table.index.names
    ]
    table = table.reset_index(levels) if levels else table
    times = _taken(table, table.index if time is None else time, "time")
    sites = np.arange(len(table)) if location is None else _taken(table, location, "location")
    own = {"season": season, "method": method, "max_shifts": max_shifts, "shortest": shortest}
    settings, values = Shifting.checked(time=str(times.name), **own), _as_fractions(table)
    axis = Axis(in_order(times), pd.factorize(sites)[0], np.ones(len(table)), settings)
    search = by_segments if method == "ldats" else by_steps
    with threadpool_limits(1):
        return axis.part(search(values[axis.line.kept], axis.line), text(table.columns))


def _taken(table: pd.DataFrame, given: Any, name: str) -> pd.Series:
    """A column, which then leaves the table; or values, in the order of its rows."""
    if isinstance(given, str):
        if given not in table:
            raise InputError(f"The shares have no column {given!r}, but {some(table, 20)}.")
        return table.pop(given)
    values = pd.Series(given)
    if len(values) != len(table):
        raise InputError(f"There are {len(table):,} rows of shares, and {len(values):,} of {name}.")
    if (
        isinstance(given, pd.Series)
        and given.index.is_unique
        and table.index.isin(given.index).all()
    ):
        values = given[table.index]
    return values.set_axis(table.index).rename(name if values.name is None else values.name)


def _as_fractions(table: pd.DataFrame) -> np.ndarray:
    values = np.array([numbers(column) for _, column in table.items()]).T.reshape(len(table), -1)
    sums = values.sum(axis=1)
    whole = 100 if np.nanmedian(sums) > 50 else 1
    if (wrong := ~(np.abs(sums / whole - 1) <= ROUNDING) | (values < 0).any(axis=1)).any():
        raise InputError(
            f"Each row of shares must add up to 1 or 100, with none negative or missing, but row "
            f"{table.index[wrong.argmax()]} does not. Give only the communities' columns; for "
            "counts of species, use `fit_shifts`."
        )
    return values / sums[:, None]
