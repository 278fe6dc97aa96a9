"""A small simulated inventory and experiment, and a study of the inventory."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from .analyses.simulation.inventory import places_of, write_inventory
from .locations import Location
from .methods.simulation.data import draw_counts, simulate_forest, simulate_function
from .methods.simulation.trees import EXPERIMENTS, Virtual

TRUE_K, DECLINE, CLUMPING = 5, 0.2, 8
STUDY = """\
inputs = ["simulated-inventory"]
store = "."

[communities]
k = "2:8"
replicates = 5
seed = {seed}

[change]
baseline = "2003:2007"
years = "2008:2012"

[groups]
function = "biomass"
seed = {seed}
"""


class Demo(NamedTuple):
    study: Path
    inventory: Path
    spreadsheet: Path
    truth: str


def write_demo(folder: Location = "biodivdask-demo", seed: int = 0) -> Demo:
    """Write simulated FIA tables, a TOML study of them, and a spreadsheet of sown mixtures.

    Args:
        folder: Where to write them.
        seed: Of the simulation, and of the study's fits.
    """
    folder, rng = Path(folder).expanduser(), np.random.default_rng(seed)
    study, inventory = folder / "simulated-study.toml", folder / "simulated-inventory"
    spreadsheet = folder / "simulated-mixtures.csv"
    counts, theta, phi = simulate_forest(
        plots=1000, species=60, k=TRUE_K, seed=seed, clumping=CLUMPING
    )
    # The leading species of two communities govern biomass, each as a group of its own.
    keystones = np.unique(phi.argmax(axis=1))[:2]
    group = np.zeros(counts.shape[1], int)
    group[keystones] = np.arange(len(keystones)) + 1
    before = theta * np.where(np.arange(TRUE_K) == 0, 1 / (1 - DECLINE), 1)
    earlier = draw_counts(before, phi, counts.sum(axis=1), rng, CLUMPING)
    biomass = simulate_function(counts, group, seed=seed)
    write_inventory(counts, inventory, biomass, places_of(theta), earlier)
    study.write_text(STUDY.format(seed=seed))
    _write_mixtures(spreadsheet, rng)
    truth = (
        f"This data is simulated, from {TRUE_K} communities of clumped trees. The one led by "
        f"species {phi[0].argmax() + 1} has declined since the first visits. Biomass depends on "
        f"whether a plot holds species {' and '.join(map(str, keystones + 1))}: with the rest, "
        f"{len(keystones) + 1} functional groups.\nThe study is {study}."
    )
    return Demo(study, inventory, spreadsheet, truth)


def _write_mixtures(path: Path, rng: np.random.Generator) -> None:
    model, _ = Virtual(EXPERIMENTS["microbial"]).draw(rng, true_sigma=3, error=0.08, plots=63)
    names = [f"strain {letter}" for letter in "ABCDEF"]
    table = pd.DataFrame(model.assemblages.presence.toarray().astype(int), range(1, 64), names)
    table.assign(activity=model.observed[0].round(3)).to_csv(path, index_label="plot")
