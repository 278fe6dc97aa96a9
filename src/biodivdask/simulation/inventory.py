"""Simulated counts as FIA's tables."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from ..inputs.fia.read import MG_PER_HECTARE
from ..inputs.fia.visits import SUBPLOT_DIAMETER, SUBPLOT_TREES_PER_ACRE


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
