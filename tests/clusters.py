"""One small study of both methods, and the pieces of real clusters to run it on."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import xarray as xr

from biodivdask.analyses.simulation.inventory import write_inventory
from biodivdask.methods.simulation.data import simulate_forest, simulate_function

DASK = Path(sys.executable).with_name("dask")
STUDY = """
inputs = "{inputs}"
[communities]
{model}
k = "2:3"
replicates = 2
sweeps = 128
[groups]
function = "biomass"
max_groups = 3
replicates = 2
permutations = 19
"""


def write_forest(folder):
    counts = simulate_forest(plots=150, species=20, k=3).counts
    biomass = simulate_function(counts, np.arange(20) == np.argsort(counts.sum(axis=0))[-6])
    write_inventory(counts, folder, biomass)
    return folder


def write_study(folder, inputs, cluster="", model=None):
    study = STUDY.format(inputs=inputs, model=f'model = "{model}"' if model else "")
    (path := folder / "study.toml").write_text(f"{study}[cluster]\n{cluster}")
    return path


def assert_same_cubes(run, expected):
    assert set(run) == set(expected) >= {"data", "communities", "posterior", "groups", "cube"}
    for group in expected:
        xr.testing.assert_identical(_without_paths(run[group]), _without_paths(expected[group]))


def _without_paths(group):
    """The report's first line names the inputs by where they were."""
    return group.to_dataset().assign_attrs(report=group.attrs.get("report", "").partition("\n")[2])


@contextmanager
def running(*command, cwd, **options):
    cwd.mkdir(exist_ok=True)
    with (cwd / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=cwd, stdout=log, stderr=log, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
