"""From a plan to a published run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from ..data.dataset import chunked
from ..display.account import describe_data
from ..errors import InputError
from ..locations import Location
from ..progress import Progress
from ..store.claims import claimed
from ..store.folder import Store
from ..store.runs import latest_attrs, open_published, publish, require_storable
from ..store.schema import DATA
from ..store.shards import ResultFiles
from .plan import Plan
from .resources import Cluster, Resources
from .runner import Runner

UNCHANGED = "Nothing has changed since the latest run."


class Outcome(NamedTuple):
    run: xr.DataTree
    path: str
    new: bool


def writable_store(location: Location | None) -> Store:
    if not location:
        raise InputError('Name a folder for the results, with --store or as store = "results".')
    store = Store(location)
    store.require_writable()
    return store


@contextmanager
def working_in(
    store: Store,
    resources: Resources,
    progress: Progress,
    processes: bool = False,
    name: str | None = None,
    cluster: Cluster | None = None,
) -> Iterator[Runner]:
    runner = Runner(ResultFiles(store), resources, progress, processes, cluster)
    with claimed(store, name, progress.say), runner:
        yield runner


def publish_run(plan: Plan, store: Store, runner: Runner, own_runs_only: bool = False) -> Outcome:
    """Compute and publish a run, unless the latest run is this very one."""
    require_storable(plan.data.drop_vars("counts"))
    record, latest = plan.record(), latest_attrs(store, plan.name if own_runs_only else None)
    if latest.get("fingerprint") == record["fingerprint"]:
        runner.progress.say(UNCHANGED)
        path = store.runs / f"{latest['id']}.zarr"
        return Outcome(open_published(path), str(path), new=False)
    parts = runner.progress.phase("fit", partial(plan.compute, runner, _previous_run(plan, store)))

    def write() -> Path:
        data = plan.data.assign_attrs(report=describe_data(plan.data, plan.counts))
        data.attrs.pop("input_hashes", None)  # the run's own record has them
        whole = {name: chunked(part) for name, part in {DATA.name: data, **parts}.items()}
        return publish(store, store.runs, whole, record)

    path = runner.progress.phase("publish", write)
    return Outcome(open_published(path), str(path), new=True)


def _previous_run(plan: Plan, store: Store) -> xr.DataTree | None:
    """One that shares no species is of another study, under the same name."""
    if not plan.name or not (attrs := latest_attrs(store, plan.name)):
        return None
    run = open_published(store.runs / f"{attrs['id']}.zarr")
    shared = set(plan.data["species"].values) & set(DATA.of(run)["species"].values)
    return run if shared else None
