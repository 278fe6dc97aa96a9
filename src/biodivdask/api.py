"""Fitting from Python."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from . import pipeline
from .errors import InputError
from .execution.shards import Runner
from .inputs.read import Data, as_dataset, as_windows
from .inputs.study_file import read_simulation, read_study
from .locations import Location
from .pipeline import Analysis
from .progress import Progress
from .queries.groups import new_plots
from .queries.parts import parts
from .resources import TreeResources
from .simulating import run_simulation
from .stages.prediction import PredictionStage
from .store.folder import Store
from .store.runs import open_simulation
from .store.shards import ResultsInMemory
from .study import Change, Comparison, Folding, Grouping, Sweep

_DEFAULT = Sweep()


def fit_communities(
    data: Data,
    k: int | Iterable[int] | str | None = _DEFAULT.k,
    replicates: int = _DEFAULT.replicates,
    *,
    store: Location | None = None,
    progress: bool = True,
    **settings: Any,
) -> xr.Dataset:
    """Fit component communities for each K and replicate, and give the `communities` group.

    `data` is a Dataset with `counts(plot, species)`, or a DataFrame or path that needs no
    reading options. `k` defaults to 3 to 26, as far as the data can bear; `seed` to 0. With a
    `store`, finished fits are kept and reused, a run is published with the intervals of
    `fit_posterior`, and the result is read lazily; without one, it is held in memory. The work
    goes to `scheduler`, or to `workers` cores here, or else to the current Dask client, or else
    to every core here.
    """
    if store is None and settings.setdefault("intervals", "none") != "none":
        raise InputError("Intervals would be lost without a store. Give one, or use fit_posterior.")
    resources = TreeResources.take(settings)
    sweep = Sweep.checked(k=k, replicates=replicates, **settings)
    return _fit(
        "communities", lambda: Analysis([as_dataset(data)], sweep), store, resources, progress
    )


def fit_posterior(
    data: Data,
    k: int | Iterable[int] | str | None = _DEFAULT.k,
    *,
    store: Location | None = None,
    progress: bool = True,
    **settings: Any,
) -> xr.Dataset:
    """Fit as `fit_communities` does, sample from the best fits, and give the `posterior` group.

    Its own settings are `intervals="selected"` (or "all", or a list of K), `prior="learned"` (or
    "uniform"), `sweeps` and `starts=2`.
    """
    resources = TreeResources.take(settings)
    sweep = Sweep.checked(k=k, **settings)
    if sweep.intervals == "none":
        raise InputError("With no intervals there is no posterior. Use fit_communities.")
    return _fit(
        "posterior", lambda: Analysis([as_dataset(data)], sweep), store, resources, progress
    )


def fit_change(
    data: Data,
    baseline: xr.Dataset | pd.DataFrame | tuple[int, int] | int | str,
    *,
    store: Location | None = None,
    progress: bool = True,
    **settings: Any,
) -> xr.Dataset:
    """Fit the later survey, fold in the baseline, and give the `change` group.

    Either `baseline` and `years` are two windows of `data`, or `baseline` is a table of its
    own. The other settings are `time="year"`, `region`, `bins`, `bin_degrees=0.5`, and those of
    `fit_posterior`.
    """
    resources = TreeResources.take(settings)
    own = {name: settings.pop(name) for name in Change.model_fields if name in settings}
    sweep = Sweep.checked(**settings)
    if isinstance(baseline, xr.Dataset | xr.DataArray | xr.DataTree | pd.DataFrame):
        change, read = Comparison.checked(**own), lambda: [as_dataset(baseline), as_dataset(data)]
    else:
        change = windows = Change.checked(baseline=baseline, **own)
        read = partial(as_windows, data, windows)
    return _fit(
        "change", lambda: Analysis(read(), sweep, change=change), store, resources, progress
    )


def predict(
    run: xr.DataTree | xr.Dataset | Location, data: Data, *, progress: bool = True, **settings: Any
) -> xr.Dataset:
    """Fold new plots into a run: their communities with intervals, and their function.

    `run` is an opened run, a store, or the result of `fit_posterior` or `fit_groups`. The
    settings are `k` (default: the selected one), `seed`, `workers` and `scheduler`.
    """
    resources, folding = TreeResources.take(settings), Folding.checked(**settings)
    found = parts(run)
    fitted = [found[name] for name in ("posterior", "groups") if name in found]
    stage = PredictionStage(found, new_plots(data, *fitted), folding.k)
    with Runner(ResultsInMemory(), resources, Progress(progress)) as runner:
        return stage.run(runner, folding.seed)


def fit_groups(
    data: Data,
    function: str | Iterable[str],
    *,
    store: Location | None = None,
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
    resources = TreeResources.take(settings)
    groups = Grouping.checked(function=function, **settings)
    return _fit(
        "groups",
        lambda: Analysis([as_dataset(data, groups)], groups=groups),
        store,
        resources,
        progress,
    )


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
    return pipeline.run_study(checked, resources, Progress(progress), processes=False).run


def simulate(design: Location, *, progress: bool = True, **settings: Any) -> xr.DataTree:
    """Run a simulation: "gradient", "microbial", "grassland", "power", or a TOML file.

    The settings are `store` and the flags of `biodivdask simulate`, and replace a file's own.
    """
    resources = TreeResources.take(settings)
    study = read_simulation(design, settings)
    return open_simulation(run_simulation(study, resources, Progress(progress), processes=False))


def _fit(
    part: str,
    plan: Callable[[], Analysis],
    store: Location | None,
    resources: TreeResources,
    progress: bool,
) -> xr.Dataset:
    """The data is read only once the store is known to be writable."""
    if store is None:
        result = plan().compute(Runner(ResultsInMemory(), resources, Progress(progress)))[part]
        return result if part == "groups" else result.load(scheduler="synchronous")
    folder = Store(store)
    with pipeline.working_in(folder, resources, Progress(progress)) as runner:
        return plan().publish(folder, runner).run[part].to_dataset()
