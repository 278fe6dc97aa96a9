"""Measuring change from Python."""

from typing import Literal

import pandas as pd
import xarray as xr

from ...engine.calls import fit_part
from ...engine.plan import Plan
from ...engine.resources import Resources
from ...errors import InputError
from ...locations import Location
from ...readers.inputs import Data, as_dataset, as_surveys
from ...settings import GivenIntegers, GivenYears, with_checked_keywords
from ..communities.settings import Model, Sweep
from ..communities.stage import CommunitiesStage
from ..communities.variables import COMMUNITIES
from .settings import Change, Comparison
from .stage import ChangeStage
from .variables import CHANGE


@with_checked_keywords
def fit_change(
    data: Data,
    baseline: xr.Dataset | pd.DataFrame | GivenYears,
    *,
    years: GivenYears | None = None,
    time: str = "year",
    region: str | None = None,
    bins: bool = False,
    bin_degrees: float = 0.5,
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
    """Fit the later survey, fold in the baseline, and give the `change` group.

    Args:
        data: The later survey; or both, if `baseline` is a window of years.
        baseline: The earlier survey as a table of its own, or its years, such as (2003, 2007).
        years: The later years, if `baseline` is the earlier ones; for FIA, also "latest".
        time: A table's column of years.
        region: The column to report change by. By default the state for FIA, and else none.
        bins: Whether to compare latitude-longitude bins even where plots were remeasured.
        bin_degrees: The size of those bins.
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
    sweep, resources = Sweep.among(given), Resources.among(given)
    if isinstance(baseline, xr.Dataset | xr.DataArray | xr.DataTree | pd.DataFrame):
        if years is not None:
            raise InputError("`years` needs a baseline of years, and this one is a table.")
        change, tables = Comparison.among(given), [baseline, data]
    elif years is None:
        raise InputError("The setting years is required.")
    else:
        change, tables = Change.among(given), []

    def plan() -> Plan:
        surveys = list(map(as_dataset, tables)) if tables else as_surveys(data, change)
        sections = {COMMUNITIES.name: sweep, CHANGE.name: change}
        return Plan([CommunitiesStage, ChangeStage], sections, surveys)

    return fit_part(CHANGE, plan, store, resources, progress)
