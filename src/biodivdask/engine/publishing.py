"""From a plan to a published run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from ..data.dataset import chunked
from ..display.account import describe_data
from ..errors import DamagedError, InputError
from ..locations import Location
from ..progress import Progress
from ..store.claims import claimed
from ..store.folder import Store
from ..store.runs import (
    attrs_of,
    is_whole,
    open_published,
    publish,
    published,
    records,
    require_storable,
)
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
    with claimed(store, name, progress.say) as claim, runner:
        runner.claim = None if store.remote else claim.absolute()
        yield runner


def publish_run(
    plan: Plan, store: Store, runner: Runner, own_runs_only: bool = False, from_files: bool = False
) -> Outcome:
    """Compute and publish a run, unless the latest run is this very one.

    `from_files` says that nobody can have changed the data since it was read.
    """
    require_storable(plan.data.drop_vars("counts"))
    record = plan.record() | ({"from_files": "yes"} if from_files else {})
    study, earlier = plan.name if own_runs_only else None, list(published(store).values())
    if path := same_run(earlier, record["fingerprint"], study):
        runner.progress.say(UNCHANGED)
        return Outcome(open_published(path), str(path), new=False)
    parts = runner.progress.phase("fit", partial(plan.compute, runner, _previous_run(plan, store)))

    def write() -> Path:
        data = plan.data.assign_attrs(report=describe_data(plan.data, plan.counts))
        data.attrs.pop("input_hashes", None)  # the run's own record has them
        whole = {name: chunked(part) for name, part in {DATA.name: data, **parts}.items()}
        return publish(store, store.runs, whole, record)

    path = runner.progress.phase("publish", write)
    for replaced in _candidates(earlier, record["fingerprint"], study):
        if not is_whole(replaced):
            runner.progress.say(f"The damaged run was moved to {store.set_aside(replaced)}.")
    return Outcome(open_published(path), str(path), new=True)


def same_run(runs: list[Path], fingerprint: str, study: str | None = None) -> Path | None:
    """The latest run, or a study's latest, if it has this fingerprint and is whole."""
    latest = next(_candidates(runs, fingerprint, study), None)
    return latest if latest and is_whole(latest) else None


def _candidates(runs: list[Path], fingerprint: str, study: str | None) -> Iterator[Path]:
    """The newest runs, as far as they may be this very one. Without its record, any run may."""
    for path in reversed(runs):
        try:
            attrs = attrs_of(path)
        except DamagedError:
            yield path
            continue
        if study in (None, attrs.get("name")):
            if attrs.get("fingerprint") == fingerprint:
                yield path
            return


def _previous_run(plan: Plan, store: Store) -> xr.DataTree | None:
    """One that shares no species is of another study, under the same name."""
    own = (path for path, attrs in records(store) if attrs.get("name") == plan.name)
    if not plan.name or not (path := next((p for p in own if is_whole(p)), None)):
        return None
    run = open_published(path)
    shared = set(plan.data["species"].values) & set(DATA.of(run)["species"].values)
    return run if shared else None
