"""A fit that is called from Python, with a store or without."""

from collections.abc import Callable

import xarray as xr

from ..locations import Location
from ..progress import Progress
from ..store.schema import Part
from ..store.shards import ResultsInMemory
from .plan import Plan
from .publishing import publish_run, working_in, writable_store
from .resources import Resources
from .runner import Runner


def fit_part(
    part: Part,
    plan: Callable[[], Plan],
    store: Location | None,
    resources: Resources,
    progress: bool,
) -> xr.Dataset:
    """The data is read only once the store is known to be writable."""
    if store is None:
        runner = Runner(ResultsInMemory(), resources, Progress(progress))
        result = plan().compute(runner)[part.name]
        for variable in result.variables.values():
            if variable.chunks:  # the others are in memory, or sparse
                variable.load(scheduler="synchronous")
        return result
    folder = writable_store(store)
    with working_in(folder, resources, Progress(progress)) as runner:
        return part.of(publish_run(plan(), folder, runner).run)
