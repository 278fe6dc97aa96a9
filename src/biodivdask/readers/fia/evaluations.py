"""FIA's evaluations: the visits that make up a state's inventory, and the area of their strata."""

from typing import Literal, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError, some
from .inventory import Inventory
from .tables import POPULATION_TABLES, whole_table
from .trees import ACRES_PER_HECTARE

WHOLE = 0.95  # of a state's largest area, for evaluations to cover it

type Wanted = Literal["latest"] | tuple[int, ...]


class Stratification(NamedTuple):
    evaluations: pd.DataFrame  # by EVALID
    strata: pd.DataFrame  # by CN, with their `hectares`, and their `spread` in the variance
    stratum: pd.Series  # by the CN of each visit

    @property
    def states(self) -> set[float]:
        return set(self.evaluations["STATECD"])


def stratification(
    inventory: Inventory, wanted: Wanted, until: int | None = None
) -> Stratification | None:
    """Of those states that have one. `until` is the last year of a latest evaluation."""
    tables = inventory.tables
    regions = set.intersection(*({table.region for table in tables[k]} for k in POPULATION_TABLES))
    if not regions:
        return None
    tables = {
        k: [table for table in tables[k] if table.region in regions] for k in POPULATION_TABLES
    }
    types, units = whole_table(tables["POP_EVAL_TYP"]), whole_table(tables["POP_ESTN_UNIT"])
    every = whole_table(tables["POP_EVAL"]).drop_duplicates("EVALID").set_index("EVALID")
    of_trees = every["CN"].isin(types["EVAL_CN"][types["EVAL_TYP"] == "EXPVOL"])
    every = every[of_trees & every["STATECD"].isin(inventory.visits["STATECD"])]
    every = every.assign(
        acres=units.drop_duplicates("CN").groupby("EVALID")["AREA_USED"].sum(),
        LOCATION_NM=every["LOCATION_NM"].fillna(""),
    ).sort_values(["END_INVYR", "acres", "EVALID"], ascending=False)
    if wanted == "latest":
        candidates = every[every["END_INVYR"] <= until] if until else every
        candidates = candidates.drop_duplicates(["STATECD", "LOCATION_NM"])
    elif unknown := [each for each in wanted if each not in every.index]:
        raise InputError(
            f"There is no evaluation {some(unknown)} of area and trees. "
            f"The latest are {some(every.index.astype(int), 10)}."
        )
    else:
        candidates = every.loc[list(wanted)]
    if candidates.empty:
        return None
    among = pc.field("EVALID").isin(pa.array(candidates.index, pa.float64()))
    assigned = whole_table(tables["POP_PLOT_STRATUM_ASSGN"], wanted=among).drop_duplicates()
    county = assigned["PLT_CN"].map(inventory.visits.set_index("CN")["COUNTYCD"])
    counties = county.dropna().groupby(assigned["EVALID"]).agg(frozenset)
    candidates = candidates.join(counties.rename("counties"), how="inner")
    if wanted != "latest":
        _require_usable(candidates, wanted)
    if candidates.empty:
        return None
    chosen = pd.concat(_covering(own) for _, own in candidates.groupby("STATECD"))
    strata = whole_table(tables["POP_STRATUM"]).drop_duplicates("CN").set_index("CN")
    strata = _with_areas(strata, units[units["EVALID"].isin(chosen.index)].drop_duplicates("CN"))
    assigned = assigned[assigned["EVALID"].isin(chosen.index)]
    return Stratification(chosen, strata, assigned.set_index("PLT_CN")["STRATUM_CN"])


def required_stratification(
    inventory: Inventory, wanted: Wanted, until: int | None = None
) -> Stratification:
    """With `latest`, every state must have one."""
    found = stratification(inventory, wanted, until)
    lacking = set(inventory.visits["STATECD"]) - (found.states if found else set())
    if found and (wanted != "latest" or not lacking):
        return found
    raise InputError(
        f"There is no evaluation{f' that ends by {until}' if until else ''} for STATECD "
        f"{some(sorted(map(int, lacking)))}. Evaluations are in the tables "
        f"{', '.join(POPULATION_TABLES)}, which a state's whole zip has, and `fia fetch` downloads."
    )


def _require_usable(candidates: pd.DataFrame, wanted: tuple[int, ...]) -> None:
    if empty := [each for each in wanted if each not in candidates.index]:
        raise InputError(f"PLOT has no visit of the evaluation {some(empty)}.")
    for _, own in candidates.groupby("STATECD"):
        if len(_apart(own)) < len(own):
            raise InputError(f"The evaluations {some(own.index.astype(int))} overlap. Give one.")


def _covering(evaluations: pd.DataFrame) -> pd.DataFrame:
    """Texas has an east, a west and a whole. Its parts are taken if complete and newer."""
    is_part = evaluations["acres"] < WHOLE * evaluations["acres"].max()
    newest = _apart(evaluations)
    widest = _apart(pd.concat([evaluations[~is_part], evaluations[is_part]]))
    is_whole = newest["acres"].sum() >= WHOLE * widest["acres"].sum()
    is_newer = newest["END_INVYR"].min() >= widest["END_INVYR"].min()
    return newest if is_whole and is_newer else widest


def _apart(evaluations: pd.DataFrame) -> pd.DataFrame:
    """Each in turn, unless it shares a county with one that was taken."""
    taken, covered = [], set[float]()
    for evalid, counties in evaluations["counties"].items():
        if covered.isdisjoint(counties):
            taken.append(evalid)
            covered |= counties
    return evaluations.loc[taken]


def _with_areas(strata: pd.DataFrame, units: pd.DataFrame) -> pd.DataFrame:
    """As in Bechtold and Patterson (2005), chapter 4."""
    strata = strata.join(units.set_index("CN"), on="ESTN_UNIT_CN", how="inner")
    area = strata["AREA_USED"] / ACRES_PER_HECTARE
    weight = strata["P1POINTCNT"] / strata["P1PNTCNT_EU"]
    plots = strata.groupby("ESTN_UNIT_CN")["P2POINTCNT"].transform("sum")
    spread = area**2 / plots * (weight + (1 - weight) / plots)
    return strata.assign(hectares=area * weight, spread=spread)
