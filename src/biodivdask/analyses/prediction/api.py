"""Predicting from Python, and into a store."""

from pathlib import Path

import xarray as xr

from ...data.dataset import chunked
from ...engine.publishing import working_in, writable_store
from ...engine.resources import Resources
from ...engine.runner import Runner
from ...locations import Location
from ...progress import Progress
from ...readers.inputs import Data, read_inputs
from ...readers.settings import Inputs
from ...settings import with_checked_keywords
from ...store.runs import open_stored, publish, require_storable
from ...store.schema import DATA, Run, holding, opened
from ...store.shards import ResultsInMemory
from ..communities.variables import POSTERIOR
from ..groups.predicting import columns_named, new_plots
from ..groups.variables import GROUPS
from .new_plots import NewPlots
from .settings import Folding
from .variables import PREDICTION, PREDICTIONS


@with_checked_keywords
def predict(
    run: Run,
    data: Data,
    *,
    k: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Fold new plots into a run: their communities with intervals, and their function.

    Args:
        run: An opened run, a store, or the result of `fit_posterior` or `fit_groups`.
        data: The new plots, as in `fit_communities`. Species are matched by name.
        k: A K that has intervals. By default, the selected one.
        seed: Of every random choice.
        workers: The cores to use here.
        scheduler: The address of a running Dask scheduler.
        progress: Whether to show the progress.
    """
    folding, resources = Folding.among(locals()), Resources.among(locals())
    run = opened(run, POSTERIOR, GROUPS)
    fitted = [part for part in (POSTERIOR.find(run), GROUPS.find(run)) if part is not None]
    plots = NewPlots(run, new_plots(data, *fitted), folding.k)
    with Runner(ResultsInMemory(), resources, Progress(progress)) as runner:
        return plots.predict(runner, folding.seed)


def publish_prediction(
    inputs: Inputs, location: Location, run_id: str | None, folding: Folding, resources: Resources
) -> Path:
    """Fold the inputs into a run of a store, and publish that beside the runs."""
    store = writable_store(location)
    with working_in(store, resources, Progress()) as runner:
        run = open_stored(store.root, run_id, suits=holding(POSTERIOR, GROUPS))
        named = [] if (tree := GROUPS.find(run)) is None else columns_named(tree)
        plots = NewPlots(run, read_inputs(inputs, if_present=named)[0], folding.k)
        require_storable(plots.data.drop_vars("counts"))
        prediction = plots.predict(runner, folding.seed)
        parts = {DATA.name: chunked(plots.data), PREDICTION.name: chunked(prediction)}
        return publish(store, store.root / PREDICTIONS, parts, {"run": run.attrs["id"]})
