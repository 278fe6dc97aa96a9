"""Effects from Python."""

from typing import Literal

import pandas as pd
import xarray as xr

from ...engine.calls import fit_part
from ...engine.plan import Plan
from ...engine.resources import Resources
from ...locations import Location
from ...readers.inputs import Data, as_dataset
from ...settings import GivenConditions, GivenIntegers, GivenNames, with_checked_keywords
from ..communities.settings import Model, Sweep
from ..communities.stage import CommunitiesStage
from .settings import Dependence
from .stage import EffectsStage
from .variables import EFFECTS


@with_checked_keywords
def fit_effects(
    data: Data,
    covariates: GivenNames = (),
    *,
    formula: str | None = None,
    reference: GivenConditions = (),
    location: GivenNames = (),
    blocks: GivenNames = (),
    coordinates: GivenNames = (),
    time: str | None = None,
    grid: Location | pd.DataFrame | None = None,
    cell: float | None = None,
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
    """Fit the communities, and give the `effects` group: what their shares depend on, and a map.

    Args:
        data: As in `fit_communities`.
        covariates: Variables of the plots: numbers, dates or categories.
        formula: Instead of those, such as "edge * season + bs(elevation, df=4)".
        reference: The categories to compare with, such as {"treatment": "control"}.
        location: What repeat visits or paired plots share, or "none". By default, their place.
        blocks: Variables of blocks, or "none". By default, those that are named like one.
        coordinates: Two variables, or "none". By default `lat` and `lon`, or such as `x` and `y`.
        time: The variable by which plots are alike, or "none". By default, their time.
        grid: A table of places to predict, with their covariates, coordinates or both. By default,
            a grid around the plots.
        cell: The size of that grid's cells, in the unit of the coordinates.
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
    own = Dependence.among(given)
    sections = {CommunitiesStage.name: Sweep.among(given), EffectsStage.name: own}

    def plan() -> Plan:
        return Plan([CommunitiesStage, EffectsStage], sections, [as_dataset(data, own)])

    return fit_part(EFFECTS, plan, store, Resources.among(given), progress)
