"""A study as a flow, over the same phases as the command line's."""

import time
from pathlib import Path
from typing import Annotated, Any

from prefect import flow, get_run_logger
from prefect.states import Completed
from pydantic import Field

from ..engine.publishing import UNCHANGED, Outcome
from ..engine.resources import Resources
from ..pipeline import run_pipeline, store_of
from ..report.summary import summarise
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

    Args:
        study: A TOML file, which is read anew at every run; or its settings.
        resources: Where to compute, in place of the study's own cluster.
        processes: Use processes for the cores here, not threads. A script then needs a main guard.
        report: Also write the run's HTML page into the store.
        retries: How often to repeat a task after an outage of DataMart or the cluster.
        retry_minutes: The wait before the first repeat. Each further one waits twice as long.
    """
    if isinstance(study, Path):
        study = read_study(study.expanduser())
    progress = FlowProgress(retries, retry_minutes)
    outcome = run_pipeline(
        study, resources or Resources(), progress, processes, unattended_since=time.time()
    )
    page = store_of(study).report(outcome.run.attrs["id"])
    if outcome.new or (report and not page.exists()):
        progress.phase("report", lambda: _report(outcome, report))
    if not outcome.new:
        return Completed(name="Unchanged", message=UNCHANGED, data=outcome.path)
    return Completed(message=f"Published {outcome.path}", data=outcome.path)


def _report(outcome: Outcome, with_page: bool) -> None:
    record_summary(summarise(outcome.run), outcome.path)
    if with_page:
        from ..report.page import write_report  # matplotlib is slow to import

        get_run_logger().info("Report: %s", write_report(outcome.path))
