"""A study from its inputs to a published run, through every analysis that it asks for."""

from functools import partial

import xarray as xr

from .analyses.listed import ANALYSES
from .engine.clusters.connect import require_available
from .engine.dry_run import dry_run
from .engine.extracts import extracted
from .engine.plan import Plan
from .engine.publishing import Outcome, publish_run, working_in, writable_store
from .engine.resources import Resources
from .progress import Progress
from .readers.inputs import fetch_inputs, read_inputs
from .store.folder import Store
from .study import Study


def store_of(study: Study) -> Store:
    study.require_analysis()
    return writable_store(study.store)


def run_pipeline(
    study: Study,
    resources: Resources,
    progress: Progress,
    processes: bool,
    unattended_since: float | None = None,
) -> Outcome:
    """An unattended run uses no download from before it began, and heeds only its own study."""
    store = store_of(study)
    with working_in(store, resources, progress, processes, study.name, study.cluster) as runner:
        paths = progress.phase("fetch", partial(fetch_inputs, study, progress, unattended_since))

        def read() -> Plan:
            sections = study.sections().values()
            return _plan(study, read_inputs(study, sections, paths, partial(extracted, runner)))

        plan = progress.phase("read", read)
        own_runs_only = unattended_since is not None
        return publish_run(plan, store, runner, own_runs_only, from_files=True)


def try_pipeline(study: Study, resources: Resources) -> str:
    """The dry run."""
    store, cluster = store_of(study), study.cluster.replaced_by(resources)
    require_available(cluster)
    return dry_run(_plan(study, read_inputs(study, study.sections().values())), store, cluster)


def _plan(study: Study, surveys: list[xr.Dataset]) -> Plan:
    stages = [analysis.stage for analysis in ANALYSES if analysis.stage]
    return Plan(stages, study.sections(), surveys, study.name)
