"""Forests and functions drawn from the models, for the demo, the tests and the benchmarks."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import truncnorm

from .groups.model import Assemblages
from .groups.motifs import motif_numbers
from .inputs.fia.read import MG_PER_HECTARE
from .inputs.fia.visits import SUBPLOT_DIAMETER, SUBPLOT_TREES_PER_ACRE


class Forest(NamedTuple):
    counts: sparse.csr_array
    theta: np.ndarray
    phi: np.ndarray


def simulate_forest(
    plots: int = 34_174, species: int = 219, k: int = 11, seed: int = 0, unevenness: float = 3
) -> Forest:
    """By default, the size of the paper's data: 29 trees a plot, and never fewer than 10.

    The commonest community has `unevenness` times the trees of the rarest. Each draws 85% of
    its trees from species shares of its own, and 15% from a regional pool that all share.
    """
    rng = np.random.default_rng(seed)
    regional = 1 / np.arange(1, species + 1)
    phi = 0.85 * rng.dirichlet(np.full(species, 0.04), k) + 0.15 * regional / regional.sum()
    weights = np.geomspace(unevenness, 1, k)
    theta = rng.dirichlet(0.2 * weights / weights.mean(), plots)
    trees = 10 + rng.negative_binomial(3, 3 / (3 + 19), plots)
    blocks = (slice(first, first + 10_000) for first in range(0, plots, 10_000))
    counts = [sparse.csr_array(rng.multinomial(trees[b], theta[b] @ phi)) for b in blocks]
    return Forest(sparse.vstack(counts, format="csr"), theta, phi)


def simulate_function(
    counts: sparse.csr_array, group: np.ndarray, error: float = 0.17, seed: int = 0
) -> np.ndarray:
    """The paper's virtual grassland: motif means between 50 and 550, and a relative error.

    The error is normal, cut off at two standard deviations and scaled back to one.
    """
    rng = np.random.default_rng(seed)
    motif = motif_numbers(Assemblages(counts > 0).motifs(group))
    noise = truncnorm(-2, 2)
    relative = error * noise.rvs(len(motif), random_state=rng) / noise.std()
    return rng.uniform(50, 550, motif.max() + 1)[motif] * (1 + relative)


def write_inventory(
    counts: sparse.csr_array, folder: Path, biomass: np.ndarray | None = None
) -> None:
    """Write counts as FIA's tables, for a state that does not exist. Species codes start at 1.

    The trees' masses are scaled to add up to each plot's `biomass`, in Mg/ha, if that is given.
    """
    rng = np.random.default_rng(0)
    number, codes = np.arange(counts.shape[0]) + 1, np.arange(counts.shape[1]) + 1
    key = 10**14 + number
    plot, species = (np.repeat(index, counts.data) for index in counts.tocoo().coords)
    inches = (SUBPLOT_DIAMETER + rng.exponential(4, len(plot))).round(1)
    pounds = 2.5 * inches**2.4
    if biomass is not None:
        per_hectare = np.bincount(plot, pounds) * SUBPLOT_TREES_PER_ACRE * MG_PER_HECTARE
        pounds *= (biomass / per_hectare)[plot]
    tables = {
        "XX_PLOT": {
            "CN": key,
            "STATECD": 99,
            "UNITCD": 1,
            "COUNTYCD": 1,
            "PLOT": number,
            "INVYR": 2008 + number % 5,
            "PLOT_STATUS_CD": 1,
            "DESIGNCD": 1,
            "LAT": rng.uniform(40, 45, len(key)).round(4),
            "LON": rng.uniform(-90, -80, len(key)).round(4),
        },
        "XX_COND": {"PLT_CN": key, "COND_STATUS_CD": 1, "CONDPROP_UNADJ": 1},
        "XX_TREE": {
            "PLT_CN": key[plot],
            "STATUSCD": 1,
            "SPCD": codes[species],
            "DIA": inches,
            "TPA_UNADJ": SUBPLOT_TREES_PER_ACRE,
            "DRYBIO_AG": pounds.round(1),
        },
        "REF_SPECIES": {"SPCD": codes, "COMMON_NAME": "simulated"},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)
