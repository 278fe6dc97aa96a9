"""A simulation study as a flow."""

from functools import partial
from pathlib import Path

from prefect import flow

from ..analyses.simulation.designs import run_simulation
from ..analyses.simulation.queries import open_trials
from ..analyses.simulation.settings import Simulation
from ..engine.resources import Resources
from ..report.summary import summarise
from ..study_file import read_simulation
from .progress import FlowProgress, record_summary


@flow(name="biodivdask-simulation", persist_result=False)
def simulate(
    study: Path | Simulation, resources: Resources | None = None, processes: bool = False
) -> str:
    """Run a simulation study, and give the path of its cube.

    Args:
        study: A TOML file, or its settings.
        resources: Where to compute, in place of the study's own cluster.
        processes: Use processes for the cores here, not threads. A script then needs a main guard.
    """
    study = read_simulation(study, {}) if isinstance(study, Path) else study
    progress = FlowProgress(retries=2, retry_minutes=1)

    def report() -> None:
        progress.phase("report", lambda: record_summary(summarise(open_trials(path)), path))

    work = partial(run_simulation, study, resources or Resources(), progress, processes)
    path = str(progress.outlasting_outages(work))
    progress.outlasting_outages(report)
    return path
