"""Fitting from Python."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xarray as xr

from . import pipeline
from .inputs.read import Data, as_dataset
from .inputs.study_file import read_study
from .pipeline import Analysis
from .store.folder import Location, Store
from .store.shards import ResultsInMemory
from .study import Grouping, Sweep, TreeResources

_DEFAULT = Sweep()


def fit_communities(
    data: Data,
    k: int | Iterable[int] | str | None = _DEFAULT.k,
    replicates: int = _DEFAULT.replicates,
    *,
    seed: int = _DEFAULT.seed,
    store: Location | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Fit component communities for each K and replicate, and give the `communities` group.

    `data` is a Dataset with `counts(plot, species)`, or a DataFrame or path that needs no
    reading options. `k` defaults to 3 to 26, as far as the data can bear. With a `store`,
    finished fits are kept and reused, a run is published, and the result is read lazily;
    without one, it is held in memory. The work goes to `scheduler`, or to `workers` cores here,
    or else to the current Dask client, or else to every core here.
    """
    sweep = Sweep.checked(k=k, replicates=replicates, seed=seed)
    resources = TreeResources.checked(workers=workers, scheduler=scheduler)
    return _fit(data, sweep, None, store, resources, progress)["communities"]


def fit_groups(
    data: Data,
    function: str | Iterable[str],
    *,
    store: Location | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    split: str = "auto",
    progress: bool = True,
    **settings: Any,
) -> xr.Dataset:
    """Find the functional groups that explain a function, and give the `groups` group.

    `function` names variables along `plot`, or columns of a table; any abundance above zero is
    presence. The settings are the flags of `biodivdask groups`: `weights`, `min_species=2`,
    `repeats`, `location`, `model="species"`, `mean="arithmetic"`, `method="divisive"`,
    `partition`, `max_groups`, `replicates=10`, `permutations`, `importance=False` and `seed=0`.
    `data`, `store`, `workers` and `scheduler` are as in `fit_communities`.
    """
    groups = Grouping.checked(function=function, **settings)
    resources = TreeResources.checked(workers=workers, scheduler=scheduler, split=split)
    return _fit(data, None, groups, store, resources, progress)["groups"]


def run_study(
    study: Location,
    *,
    store: Location | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    split: str = "auto",
    progress: bool = True,
) -> xr.DataTree:
    """Run a TOML study, and open its run. `store` and `seed` replace those of the file."""
    resources = TreeResources.checked(workers=workers, scheduler=scheduler, split=split)
    checked = read_study(Path(study).expanduser(), seed, store)
    return pipeline.run_study(checked, resources, progress, processes=False)


def _fit(
    data: Data,
    sweep: Sweep | None,
    groups: Grouping | None,
    store: Location | None,
    resources: TreeResources,
    progress: bool,
) -> dict[str, xr.Dataset]:
    folder = None if store is None else Store(store)
    if folder:
        folder.require_writable()
    analysis = Analysis(as_dataset(data, groups), sweep, groups)
    if folder:
        run = analysis.publish(folder, resources, progress, processes=False)
        return {name: part.to_dataset() for name, part in run.children.items()}
    parts = analysis.compute(ResultsInMemory(), resources, progress, processes=False)
    if sweep:
        parts["communities"].load(scheduler="synchronous")
    return parts
