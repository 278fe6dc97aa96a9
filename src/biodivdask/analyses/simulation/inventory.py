"""Simulated counts as FIA's tables."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from ...readers.fia.trees import (
    ACRES_PER_HECTARE,
    MG_PER_POUND,
    SUBPLOT_DIAMETER,
    SUBPLOT_TREES_PER_ACRE,
)


def places_of(theta: np.ndarray) -> np.ndarray:
    """Longitudes and latitudes in the eastern states, near where each community is at home."""
    rng = np.random.default_rng(0)
    homes = rng.uniform([-93, 33], [-81, 42], (theta.shape[1], 2))
    return np.einsum("pk,kx->px", theta, homes) + rng.normal(0, 1.2, (len(theta), 2))


def write_inventory(
    counts: sparse.csr_array,
    folder: Path,
    biomass: np.ndarray | None = None,
    places: np.ndarray | None = None,
    earlier: sparse.csr_array | None = None,
) -> None:
    """Write counts as FIA's tables, for a state that does not exist. Species codes start at 1.

    The trees' masses are scaled to add up to each plot's `biomass`, in Mg/ha, if that is given.
    The visits are in 2008 to 2012, and any `earlier` ones five years before.
    """
    rng, (plots, species) = np.random.default_rng(0), counts.shape
    visits = counts if earlier is None else sparse.vstack([counts, earlier], format="csr")
    number, codes = np.arange(visits.shape[0]), np.arange(species) + 1
    key, site = 10**14 + number + 1, number % plots
    visit, code = (np.repeat(index, visits.data) for index in visits.tocoo().coords)
    inches = (SUBPLOT_DIAMETER + rng.exponential(4, len(visit))).round(1)
    pounds = 2.5 * inches**2.4
    if biomass is not None:
        per_hectare = np.bincount(visit, pounds) * SUBPLOT_TREES_PER_ACRE
        per_hectare *= ACRES_PER_HECTARE * MG_PER_POUND
        pounds *= (biomass[site] / per_hectare)[visit]
    places = rng.uniform([-90, 40], [-80, 45], (plots, 2)) if places is None else places
    tables = {
        "XX_PLOT": {
            "CN": key,
            "STATECD": 99,
            "UNITCD": 1,
            "COUNTYCD": 1,
            "PLOT": site + 1,
            "INVYR": 2008 + (site + 1) % 5 - 5 * (number >= plots),
            "PLOT_STATUS_CD": 1,
            "DESIGNCD": 1,
            "LAT": places[site, 1].round(4),
            "LON": places[site, 0].round(4),
        },
        "XX_COND": {"PLT_CN": key, "COND_STATUS_CD": 1, "CONDPROP_UNADJ": 1},
        "XX_TREE": {
            "PLT_CN": key[visit],
            "STATUSCD": 1,
            "SPCD": codes[code],
            "DIA": inches,
            "TPA_UNADJ": SUBPLOT_TREES_PER_ACRE,
            "DRYBIO_AG": pounds.round(1),
        },
        "REF_SPECIES": {"SPCD": codes, "COMMON_NAME": "simulated"},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)
