"""Fitting communities from Python."""

from functools import partial
from typing import Literal

import xarray as xr

from ...engine.calls import fit_part
from ...engine.plan import Plan
from ...engine.resources import Resources
from ...errors import InputError
from ...locations import Location
from ...readers.inputs import Data, as_dataset
from ...settings import GivenIntegers, with_checked_keywords
from .settings import Model, Sweep
from .stage import CommunitiesStage
from .variables import COMMUNITIES, POSTERIOR


@with_checked_keywords
def fit_communities(
    data: Data,
    k: GivenIntegers | None = None,
    replicates: int = 10,
    *,
    model: Model | None = None,
    intervals: GivenIntegers | None = None,
    prior: Literal["learned", "uniform"] = "learned",
    sweeps: int | None = None,
    starts: int = 2,
    seed: int = 0,
    store: Location | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Fit component communities for each K and replicate, and give the `communities` group.

    The work goes to `scheduler`, or to `workers` cores here, or else to the current Dask client,
    or else to every core here.

    Args:
        data: A Dataset with `counts(plot, species)`; or a DataFrame, a sparse matrix or a path
            that needs no reading options.
        k: The numbers of communities, such as 4, `range(3, 27)` or "3:26". By default from 1
            until more predict no better; for the model "independent", 3 to 26.
        replicates: The restarts at each K.
        model: "clumped" counts, "presence", "amounts" such as cover or biomass, or the paper's
            "independent" individuals. By default, whichever of the first three the values are.
        intervals: The K to sample, as in `fit_posterior`, or "none". They need a `store`, and
            with one the default is "selected".
        prior: As in `fit_posterior`.
        sweeps: As in `fit_posterior`.
        starts: As in `fit_posterior`.
        seed: Of every random choice.
        store: A folder or s3:// address. Finished fits are kept there and reused, a run is
            published, and the result is read lazily. Without one it is held in memory.
        workers: The cores to use here.
        scheduler: The address of a running Dask scheduler.
        progress: Whether to show the progress.
    """
    if intervals is None:
        intervals = "none" if store is None else "selected"
    sweep, resources = Sweep.among(locals()), Resources.among(locals())
    if store is None and sweep.intervals != "none":
        raise InputError("Intervals would be lost without a store. Give one, or use fit_posterior.")
    return fit_part(COMMUNITIES, partial(_plan, data, sweep), store, resources, progress)


@with_checked_keywords
def fit_posterior(
    data: Data,
    k: GivenIntegers | None = None,
    *,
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
    """Fit as `fit_communities` does, sample from the best fits, and give the `posterior` group.

    Args:
        data: As in `fit_communities`.
        k: As in `fit_communities`.
        replicates: The restarts at each K.
        model: As in `fit_communities`.
        intervals: The K to sample: "selected", "all", or a list.
        prior: Learned from the data, or uniform as in the paper.
        sweeps: Of each chain, half of them to warm up. By default, until they have mixed.
        starts: The best fits that chains start from.
        seed: Of every random choice.
        store: As in `fit_communities`.
        workers: The cores to use here.
        scheduler: The address of a running Dask scheduler.
        progress: Whether to show the progress.
    """
    sweep, resources = Sweep.among(locals()), Resources.among(locals())
    if sweep.intervals == "none":
        raise InputError("With no intervals there is no posterior. Use fit_communities.")
    return fit_part(POSTERIOR, partial(_plan, data, sweep), store, resources, progress)


def _plan(data: Data, sweep: Sweep) -> Plan:
    return Plan([CommunitiesStage], {COMMUNITIES.name: sweep}, [as_dataset(data)])
