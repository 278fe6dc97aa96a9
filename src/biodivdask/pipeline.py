"""A study from its inputs to a published run, through every analysis that it asks for."""

from functools import partial
from pathlib import Path

from .analyses.listed import ANALYSES
from .engine.clusters.connect import require_available
from .engine.dry_run import dry_run
from .engine.extracts import extracted
from .engine.plan import Plan
from .engine.publishing import Outcome, publish_run, working_in, writable_store
from .engine.repeats import Repeat
from .engine.resources import Resources
from .errors import InputError
from .progress import Progress
from .readers.fia.tables import Release
from .readers.filters import filtered
from .readers.inputs import fetch_inputs, opened_inputs, read_surveys
from .readers.selecting import split_by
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
) -> dict[str, Outcome]:
    """An unattended run uses no download from before it began, and heeds only its own study.

    The outcomes are by labels such as "site=A". Without `by` there is one, whose label is empty.
    """
    store = store_of(study)
    with working_in(store, resources, progress, processes, study.name, study.cluster) as runner:
        paths = progress.phase("fetch", partial(fetch_inputs, study, progress, unattended_since))
        own_runs_only = unattended_since is not None or bool(study.by)

        def read() -> tuple[Repeat, dict[str, Outcome], dict[str, Plan]]:
            with opened_inputs(study, paths) as source:
                repeat = Repeat(study, source, runner, store)
                if outcomes := repeat.outcomes(own_runs_only):
                    return repeat, outcomes, {}
                quick = extracted(runner, source) if isinstance(source, Release) else source
                return repeat, {}, _plans(study, quick)

        repeat, outcomes, plans = progress.phase("read", read)
        for part, plan in plans.items():
            outcomes[part] = publish_run(plan, store, runner, own_runs_only, from_files=True)
        if plans:
            repeat.remember(outcomes)
        return outcomes


def try_pipeline(study: Study, resources: Resources) -> str:
    """The dry run."""
    store, cluster = store_of(study), study.cluster.replaced_by(resources)
    require_available(cluster)
    with opened_inputs(study) as source:
        plans = _plans(study, source)
    runs = {
        part: dry_run(plan, store, cluster, plan.name if part else None)
        for part, plan in plans.items()
    }
    return "\n\n".join(f"{part}\n{text}".lstrip() for part, text in runs.items())


def _plans(study: Study, source: Release | Path) -> dict[str, Plan]:
    """Every part is checked before any is fitted. Each is a study of its own."""
    stages, plans = [analysis.stage for analysis in ANALYSES if analysis.stage], {}
    by = [study.by] if study.by else []
    surveys = read_surveys(source, study, study.sections().values(), wanted=by)
    for part, own in (split_by(surveys, study.by) if study.by else {"": surveys}).items():
        name = f"{study.name or Path(study.inputs[0]).stem} {part}" if part else study.name
        try:
            plans[part] = Plan(stages, study.sections(), filtered(own, study), name)
        except InputError as error:
            if not part:
                raise
            raise InputError(f"For {part}: {error}") from None
    return plans
