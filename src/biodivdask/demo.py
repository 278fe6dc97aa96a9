"""A small simulated inventory, and a study of it."""

from pathlib import Path

import numpy as np

from .simulation.data import simulate_forest, simulate_function
from .simulation.inventory import write_inventory

COMMUNITIES = 5
STUDY = """\
inputs = ["simulated-inventory"]
store = "."

[communities]
k = "2:8"
replicates = 5
seed = {seed}

[groups]
function = "biomass"
seed = {seed}
"""


def write_demo(folder: Path, seed: int) -> tuple[Path, str]:
    """Write the data and its study, and give the study's path and the truth in words."""
    forest = simulate_forest(plots=1000, species=60, k=COMMUNITIES, seed=seed)
    # The leading species of two communities govern biomass, each as a group of its own.
    keystones = np.unique(forest.phi.argmax(axis=1))[:2]
    group = np.zeros(forest.counts.shape[1], int)
    group[keystones] = np.arange(len(keystones)) + 1
    biomass = simulate_function(forest.counts, group, seed=seed)
    write_inventory(forest.counts, folder / "simulated-inventory", biomass)
    study = folder / "simulated-study.toml"
    study.write_text(STUDY.format(seed=seed))
    return study, (
        f"This data is simulated, from {COMMUNITIES} communities. Its biomass depends on whether "
        f"a plot holds species {' and '.join(map(str, keystones + 1))}: with the rest, "
        f"{len(keystones) + 1} functional groups.\nThe study is {study}."
    )
