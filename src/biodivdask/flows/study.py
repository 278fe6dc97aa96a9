"""A study as a flow, over the same phases as the command line's."""

import time
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from prefect import flow, get_run_logger
from prefect.states import Completed
from pydantic import Field

from ..engine.publishing import UNCHANGED, Outcome
from ..engine.resources import Resources
from ..pipeline import run_pipeline
from ..report.summary import summarise
from ..store.folder import Store
from ..study import Study
from ..study_file import read_study
from .progress import FlowProgress, record_summary


@flow(name="biodivdask", persist_result=False)
def analyse(
    study: Path | Study,
    resources: Resources | None = None,
    processes: bool = False,
    report: bool = True,
    retries: Annotated[int, Field(ge=0, le=10)] = 3,
    retry_minutes: Annotated[float, Field(ge=0)] = 5,
) -> Any:
    """Fetch, read, fit, publish and report a study, and give the path of its run.

    A study with `by` gives a dict of them.

    Args:
        study: A TOML file, which is read anew at every run; or its settings.
        resources: Where to compute, in place of the study's own cluster.
        processes: Use processes for the cores here, not threads. A script then needs a main guard.
        report: Also write the run's HTML page into the store.
        retries: How often to go on after an outage of DataMart, S3 or the cluster.
        retry_minutes: The wait before the first of those. Each further one waits twice as long.
    """
    if isinstance(study, Path):
        study = read_study(study.expanduser())
    progress = FlowProgress(retries, retry_minutes)
    outcomes = progress.outlasting_outages(
        partial(run_pipeline, study, resources or Resources(), progress, processes, time.time())
    )
    for outcome in outcomes.values():
        progress.outlasting_outages(partial(_report_if_due, outcome, report, progress))
    paths = {part: outcome.path for part, outcome in outcomes.items()}
    result = paths if study.by else paths[""]
    if not (new := [outcome.path for outcome in outcomes.values() if outcome.new]):
        return Completed(name="Unchanged", message=UNCHANGED, data=result)
    return Completed(message=f"Published {', '.join(new)}", data=result)


def _report_if_due(outcome: Outcome, with_page: bool, progress: FlowProgress) -> None:
    page = Store.of_result(outcome.path).report(outcome.run.attrs["id"])
    if outcome.new or (with_page and not page.exists()):
        progress.phase("report", partial(_report, outcome, with_page))


def _report(outcome: Outcome, with_page: bool) -> None:
    record_summary(summarise(outcome.run), outcome.path)
    if with_page:
        from ..report.page import write_report  # matplotlib is slow to import

        get_run_logger().info("Report: %s", write_report(outcome.path))
