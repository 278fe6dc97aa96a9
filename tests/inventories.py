"""Simulated states with strata and known totals, as FIA's tables."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from biodivdask.methods.simulation.data import draw_counts

SUBPLOT, MACROPLOT, BREAKPOINT = 6.018046, 0.999188, 18
ACRES, HECTARES_PER_ACRE = 2e6, 0.40468564224
AREAS = np.array([0.5, 0.3, 0.2])  # of the strata
FORESTED = np.array([0.4, 0.8, 0.95])  # their plots that have forest
HALVED = 0.2  # of those, the ones that are only half forest


class State(NamedTuple):
    tables: dict[str, pd.DataFrame]
    community_area: np.ndarray  # in hectares, of the whole state

    def write(self, folder, name="XX"):
        folder.mkdir(parents=True, exist_ok=True)
        for kind, table in self.tables.items():
            table.to_csv(folder / f"{name}_{kind}.csv", index=False)
        return folder


def simulate_state(
    phi,
    plots,
    seed,
    *,
    code=99,
    abundance=1.0,
    intensity=(1, 1, 1),
    cycle=5,
    last=2020,
    design=1,
    macroplots=False,
    place=(-90, 45),
):
    """One cycle of plots. Each stratum favours other communities, and has its own `intensity`.

    A seed gives the same forest with macroplots and without.
    """
    rng, k = np.random.default_rng([seed, code]), len(phi)
    alpha = abundance * np.where(np.arange(k) % 3 == np.arange(3)[:, None], 4, 1)
    alpha = alpha / alpha.sum(axis=1, keepdims=True)
    stratum = rng.choice(3, plots, p=AREAS * intensity / (AREAS @ intensity))
    forest = (rng.random(plots) < FORESTED[stratum]) * np.where(rng.random(plots) < HALVED, 0.5, 1)
    key, wooded = code * 10**12 + np.arange(plots), np.flatnonzero(forest)
    theta = rng.standard_gamma(alpha[stratum[wooded]]) + 1e-300
    theta /= theta.sum(axis=1, keepdims=True)
    totals = 1 + rng.binomial(rng.negative_binomial(4, 4 / 32, len(wooded)), forest[wooded])
    trees = _trees(draw_counts(theta, phi, totals, rng, clumping=8), macroplots, rng)
    visits = {
        "CN": key,
        "STATECD": code,
        "UNITCD": 1,
        "COUNTYCD": 1 + 2 * rng.integers(20, size=plots),
        "PLOT": np.arange(plots) + 1,
        "INVYR": last - np.arange(plots) % cycle,
        "PLOT_STATUS_CD": np.where(forest > 0, 1, 2),
        "KINDCD": 1,
        "DESIGNCD": design,
        "MACRO_BREAKPOINT_DIA": BREAKPOINT if macroplots else None,
        "LON": (place[0] + rng.uniform(-2, 2, plots)).round(4),
        "LAT": (place[1] + rng.uniform(-2, 2, plots)).round(4),
    }
    parts = {"PLT_CN": np.tile(key, 2), "CONDID": np.repeat([1, 2], plots)}
    parts |= {"COND_STATUS_CD": parts["CONDID"], "CONDPROP_UNADJ": np.append(forest, 1 - forest)}
    parts |= {
        "STDAGE": rng.integers(10, 120, 2 * plots),
        "OWNGRPCD": rng.choice([30, 40], 2 * plots),
    }
    tables = {
        "PLOT": pd.DataFrame(visits),
        "COND": pd.DataFrame(parts).query("CONDPROP_UNADJ > 0"),
        "TREE": trees.assign(PLT_CN=key[wooded[trees["PLT_CN"]]]),
        **strata(code, key, stratum, last - cycle + 1, last),
    }
    hectares = ACRES * HECTARES_PER_ACRE * AREAS * FORESTED * (1 - HALVED / 2)
    return State(tables, hectares @ alpha)


def _trees(counts, macroplots, rng):
    """For each large tree on the subplots, there are about five more of its kind around them."""
    plot, species = (np.repeat(index, counts.data) for index in counts.tocoo().coords)
    inches = (5 + rng.exponential(5, len(plot))).round(1)
    own = np.arange(len(plot))
    others = rng.poisson(
        (SUBPLOT / MACROPLOT - 1) * np.exp((5.05 - BREAKPOINT - 0.1) / 5), len(plot)
    )
    around = np.repeat(own, others) if macroplots else own[:0]
    inches = np.append(inches, (BREAKPOINT - 0.05 + rng.exponential(5, len(around))).round(1))
    own, pounds = np.append(own, around), (2.5 * inches**2.4).round(1)
    columns = {"PLT_CN": plot[own], "CONDID": 1, "STATUSCD": 1, "SPCD": species[own] + 1}
    per_acre = np.where(macroplots & (inches >= BREAKPOINT), MACROPLOT, SUBPLOT)
    return pd.DataFrame(columns).assign(
        DIA=inches, TPA_UNADJ=per_acre, DRYBIO_AG=pounds, CARBON_AG=pounds / 2
    )


def strata(code, key, stratum, first, last):
    evalid, names = code * 10_000 + last % 100 * 100 + 1, code * 10 + np.arange(3)
    factors = {f"ADJ_FACTOR_{size}": 1 for size in ("MICR", "SUBP", "MACR")}
    sizes = {"P1POINTCNT": 1000 * AREAS, "P2POINTCNT": np.bincount(stratum)}
    own = {"CN": [code], "EVALID": evalid}
    tables = {
        "POP_EVAL": own | {"STATECD": code, "START_INVYR": first, "END_INVYR": last},
        "POP_EVAL_TYP": {"EVAL_CN": code, "EVAL_TYP": ["EXPCURR", "EXPVOL"]},
        "POP_ESTN_UNIT": own | {"AREA_USED": ACRES, "P1PNTCNT_EU": 1000},
        "POP_STRATUM": {"CN": names, "ESTN_UNIT_CN": code, **sizes, **factors},
        "POP_PLOT_STRATUM_ASSGN": {"EVALID": evalid, "PLT_CN": key, "STRATUM_CN": names[stratum]},
    }
    return {kind: pd.DataFrame(columns) for kind, columns in tables.items()}
