"""A simulation study as a flow."""

from pathlib import Path

from prefect import flow

from ..inputs.study_file import read_simulation
from ..resources import TreeResources
from ..simulating import run_simulation
from ..simulation_study import Simulation
from ..store.runs import open_simulation
from ..summary.simulation import summarise_simulation
from .progress import FlowProgress, record_summary


@flow(name="biodivdask-simulation", persist_result=False)
def simulate(
    study: Path | Simulation, resources: TreeResources | None = None, processes: bool = False
) -> str:
    """Run a simulation study, and give the path of its cube.

    Args:
        study: A TOML file, or its settings.
        resources: Where to compute, in place of the study's own cluster.
        processes: Use processes for the cores here, not threads. A script then needs a main guard.
    """
    study = read_simulation(study, {}) if isinstance(study, Path) else study
    progress = FlowProgress(retries=2, retry_minutes=1)
    path = str(run_simulation(study, resources or TreeResources(), progress, processes))
    progress.stage(
        "report", lambda: record_summary(summarise_simulation(open_simulation(path)), path)
    )
    return path
