"""A small simulated inventory and experiment, and a study of the inventory."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from .analyses.simulation.inventory import places_of, write_inventory
from .locations import Location
from .methods.simulation.data import draw_counts, simulate_forest, simulate_function
from .methods.simulation.trees import EXPERIMENTS, Virtual

TRUE_K, DECLINE, CLUMPING = 5, 0.2, 8
MEADOW = {  # by community, the leading species first
    "dry": ("fescue", "thyme", "hawkweed", "yarrow", "harebell"),
    "wet": ("sedge", "rush", "meadowsweet", "mint", "marigold"),
    "grazed": ("ryegrass", "clover", "daisy", "plantain", "thistle"),
}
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
    workbook: Path


def write_demo(folder: Location = "biodivdask-demo", seed: int = 0) -> Demo:
    """Write simulated FIA tables, a TOML study of them, sown mixtures, and a meadow's survey.

    Args:
        folder: Where to write them.
        seed: Of the simulation, and of the study's fits.
    """
    folder, rng = Path(folder).expanduser(), np.random.default_rng(seed)
    study, inventory = folder / "simulated-study.toml", folder / "simulated-inventory"
    spreadsheet, workbook = folder / "simulated-mixtures.csv", folder / "simulated-meadow.xlsx"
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
    _write_meadow(workbook, rng)
    truth = (
        f"This data is simulated, from {TRUE_K} communities of clumped trees. The one led by "
        f"species {phi[0].argmax() + 1} has declined since the first visits. Biomass depends on "
        f"whether a plot holds species {' and '.join(map(str, keystones + 1))}: with the rest, "
        f"{len(keystones) + 1} functional groups.\nThe study is {study}."
    )
    return Demo(study, inventory, spreadsheet, truth, workbook)


def _write_meadow(path: Path, rng: np.random.Generator, plots: int = 96) -> None:
    """Moisture and grazing move the shares, and pH does not. It is saved as people save theirs."""
    moisture, is_grazed = rng.normal(size=plots), np.arange(plots) % 2
    logits = np.column_stack([0.7 - moisture, moisture, 2 * is_grazed - 2])
    theta = np.array([rng.dirichlet(2 * row) for row in softmax(logits, axis=1)])
    phi = np.kron(np.eye(len(MEADOW)), [0.5, 0.25, 0.12, 0.08, 0.05]) + 0.003
    counts = draw_counts(theta, phi, rng.integers(40, 120, plots), rng, CLUMPING).toarray()
    table = pd.DataFrame(
        {
            "Quadrat": [f"Q{number + 1}" for number in range(plots)],
            "Block": np.arange(plots) // 8 + 1,
            "Grazing": np.where(
                is_grazed, rng.choice(["grazed", "grazed", "Grazed"], plots), "fenced"
            ),
            "Moisture (%)": (30 + 8 * moisture).round(1),
            "pH": rng.normal(6, 0.4, plots).round(1),
            **dict(zip(sum(MEADOW.values(), ()), counts.T, strict=True)),
        }
    )
    with pd.ExcelWriter(path) as book:
        table.to_excel(book, sheet_name="Survey", index=False, startrow=2)
        book.sheets["Survey"]["A1"] = "A simulated meadow: shoots in each quadrat"


def _write_mixtures(path: Path, rng: np.random.Generator) -> None:
    model, _ = Virtual(EXPERIMENTS["microbial"]).draw(rng, true_sigma=3, error=0.08, plots=63)
    names = [f"strain {letter}" for letter in "ABCDEF"]
    table = pd.DataFrame(model.assemblages.presence.toarray().astype(int), range(1, 64), names)
    table.assign(activity=model.observed[0].round(3)).to_csv(path, index_label="plot")
