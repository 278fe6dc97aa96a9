"""Estimates from Python."""

from collections.abc import Iterable
from typing import Literal

import xarray as xr

from ...engine.calls import fit_part
from ...engine.plan import Plan
from ...engine.resources import Resources
from ...locations import Location
from ...readers.inputs import read_inputs
from ...readers.settings import Inputs
from ...settings import GivenConditions, GivenIntegers, GivenNames, with_checked_keywords
from ..communities.settings import Model, Sweep
from ..communities.stage import CommunitiesStage
from .settings import Estimation
from .stage import EstimatesStage
from .variables import ESTIMATES


@with_checked_keywords
def estimate(
    source: Location | Iterable[Location],
    *,
    evaluation: GivenIntegers = "latest",
    domains: GivenNames = ("state",),
    where: GivenConditions = (),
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
    """Fit the communities of FIA's plots, and give the `estimates` group: their totals.

    Args:
        source: As in `read_fia`, with the POP tables. For its other settings, use `run_study`.
        evaluation: EVALIDs, or "latest" for each state's.
        domains: The columns to estimate by, such as "county" or ["state", "ownership"].
        where: As in `read_table`. It narrows both the fit and the totals.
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
    inputs = Inputs.checked(inputs=source, where=where)
    sections = {
        CommunitiesStage.name: Sweep.among(given),
        EstimatesStage.name: Estimation.among(given),
    }

    def plan() -> Plan:
        surveys = read_inputs(inputs, sections.values())
        return Plan([CommunitiesStage, EstimatesStage], sections, surveys)

    return fit_part(ESTIMATES, plan, store, Resources.among(given), progress)
