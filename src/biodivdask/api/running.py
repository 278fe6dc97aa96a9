"""Running a study or a simulation from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import xarray as xr

from ..analyses.simulation.designs import run_simulation
from ..engine.resources import Resources
from ..locations import Location
from ..pipeline import run_pipeline
from ..progress import Progress
from ..settings import GivenIntegers, GivenNumbers, with_checked_keywords
from ..study_file import read_simulation, read_study
from .opening import Published, open_simulation


@with_checked_keywords
def run_study(
    study: Location,
    *,
    store: Location | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    split: Literal["auto", "always", "never"] = "auto",
    progress: bool = True,
) -> xr.DataTree | dict[str, xr.DataTree]:
    """Run a TOML study, and open its run; or with `by`, its runs by labels such as "site=A".

    Args:
        study: The file.
        store: In place of the file's own.
        seed: In place of the file's own.
        workers: The cores to use here, in place of the file's cluster.
        scheduler: The address of a running Dask scheduler, likewise.
        split: As in `fit_groups`.
        progress: Whether to show the progress.
    """
    resources = Resources.among(locals())
    checked = read_study(Path(study).expanduser(), seed, store)
    outcomes = run_pipeline(checked, resources, Progress(progress), processes=False)
    runs: dict[str, xr.DataTree] = {part: Published.of(o.run) for part, o in outcomes.items()}
    return runs if checked.by else runs[""]


@with_checked_keywords
def simulate(
    design: Location,
    *,
    replicates: int | None = None,
    plots: GivenIntegers | None = None,
    true_sigma: GivenIntegers | None = None,
    error: GivenNumbers | None = None,
    missing: GivenNumbers | None = None,
    k: GivenIntegers | None = None,
    clustering: bool | None = None,
    run: str | None = None,
    seed: int | None = None,
    store: Location | None = None,
    name: str | None = None,
    cluster: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> xr.DataTree:
    """Run a simulation, and open it. Each list becomes a dimension, and replaces a file's own.

    Args:
        design: "gradient", "microbial", "grassland", "power", or a TOML file.
        replicates: The data sets. By default 10 of counts, and else 100.
        plots: Such as [32, 64, 128]. By default the paper's, or about the run's.
        true_sigma: The numbers of functional groups.
        error: The relative errors of the function.
        missing: The shares of the plots that lack half the species. By default 0 and 0.5.
        k: The numbers of communities to fit. By default 2 to 10, or about the run's.
        clustering: Whether to try the usual clustering methods too.
        run: For "power", the id of the run. By default, the latest.
        seed: Of every random choice. By default, 0.
        store: For the results; for "power", also of the run.
        name: To open it by. By default, the file's or the design's.
        cluster: The keys of a study's [cluster].
        workers: The cores to use here.
        scheduler: The address of a running Dask scheduler.
        progress: Whether to show the progress.
    """
    study, resources = read_simulation(design, locals()), Resources.among(locals())
    return open_simulation(run_simulation(study, resources, Progress(progress), processes=False))
