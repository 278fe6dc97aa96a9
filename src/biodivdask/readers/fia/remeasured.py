"""Every plot that was sampled in two windows and had forest, with the fates of its trees."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import xarray as xr

from ...data.provenance import with_notes
from ...data.stands import CHANGING, Sampled, as_stands
from ..settings import FiaFilter
from ..tables.names import Synonyms
from .evaluations import stratification
from .inventory import Inventory
from .places import leading_conditions, place_variables
from .read import accepted_codes
from .species import BySpecies
from .tables import LOCATION
from .trees import (
    LIVE,
    ON_THE_SUBPLOTS,
    abundances,
    forest_share,
    is_counted,
    is_on_macroplot,
    of_another_design,
    per_hectare,
    stands_in_forest,
)
from .visits import design_rules
from .years import last_at_each_location, within_years

DEAD, REMOVED, BY_FORESTERS = 2, 3, 80  # of STATUSCD, and of AGENTCD
FOREST, NO_FOREST, NOT_SAMPLED = 1, 2, 5  # of PLOT_STATUS_CD, and of COND_STATUS_CD
MOST_IN_STRATA = 0.9  # of each state's pairs, for the strata to be used


def read_remeasured(
    inventory: Inventory, earlier: FiaFilter, later: FiaFilter, synonyms: Synonyms
) -> xr.Dataset | None:
    """A row for each pair of visits. Its amounts are per hectare of plot, between the two."""
    pairs = _pairs(inventory, earlier, later)
    if pairs.empty or any("TPA_UNADJ" not in table.columns for table in inventory.tables["TREE"]):
        return None
    visits = inventory.visits.loc[[*pairs["before"], *pairs["after"]]]
    conditions = inventory.conditions(visits).rows
    trees = _trees(inventory, visits, conditions, later)
    unsampled = conditions["visit"][conditions["COND_STATUS_CD"] == NOT_SAMPLED]
    living = trees[trees["counted"]]
    unusable = [
        *unsampled,
        *of_another_design(living),
        *living["visit"][living["TPA_UNADJ"].isna()],
    ]
    usable = ~pairs[["before", "after"]].isin(set(unusable)).any(axis=1)
    pairs, weights = _with_strata(pairs[usable], inventory, later)
    share = forest_share(conditions).fillna(1)
    pairs["forest"] = np.fmax(pairs["before"].map(share), pairs["after"].map(share))
    if (pairs := pairs[pairs["forest"] > 0].reset_index(drop=True)).empty:
        return None

    row = pd.concat(pairs.index.to_series().set_axis(pairs[side]) for side in ("before", "after"))
    trees = trees[trees["visit"].isin(row.index)].reset_index(drop=True)
    trees["row"], trees["is_later"] = trees["visit"].map(row), trees["visit"].isin(pairs["after"])
    trees["was_forest"] = trees["row"].map(pairs["before"].map(share) > 0)
    fates, own = _Fates(trees, visits), visits.loc[pairs["after"]]
    trees, mass = fates.counted, inventory.mass_column
    if trees.empty:
        return None
    by_species = BySpecies(
        trees, trees["row"].to_numpy(), own["CN"], accepted_codes(synonyms, trees)
    )
    held = abundances(trees, visits, trees["visit"].map(share), later.abundance, mass).fillna(0)
    before, after = (
        by_species.matrix(held * (trees["is_later"] == side)) for side in (False, True)
    )
    data = by_species.dataset(before.maximum(after), inventory, later.abundance)
    leading = leading_conditions(conditions)
    # A stand that was cut has another type and age, and must still count for its old ones.
    side = pairs["before"].where(pairs["before"].isin(leading.index), pairs["after"])
    since = pairs["after"].map(leading["DSTRBCD1"]).to_numpy()
    data = data.assign(
        place_variables(inventory, own, leading.reindex(side).assign(DSTRBCD1=since))
    )
    amounts = {
        f"{measure}_{part}": by_species.variable(values)
        for measure in CHANGING
        for part, values in fates.parts(measure, mass).items()
    }
    sampled = Sampled(own["CN"].to_numpy(), *(pairs[n].to_numpy() for n in Sampled._fields[1:]))
    data = as_stands(data, "remeasured", sampled, amounts)
    data["years_apart"] = "plot", _years_apart(visits.loc[pairs["before"]], own)
    note = f"Remeasured plots that were not wholly sampled, or not alike: {(~usable).sum():,}."
    data = with_notes(data, "" if usable.all() else note)
    data["followed"] = "plot", ~pairs.index.isin(fates.unlinked)
    return data.assign_attrs(weights=weights)


def _pairs(inventory: Inventory, earlier: FiaFilter, later: FiaFilter) -> pd.DataFrame:
    """Each location's last sampled visit in each window, whether it had forest or not."""
    sides = []
    for name, rules in ("before", earlier), ("after", later):
        visits = inventory.visits
        usable = within_years(inventory, rules)[1] & visits["PLOT_STATUS_CD"].isin(
            [FOREST, NO_FOREST]
        )
        for passes in design_rules(visits, rules).values():
            usable &= passes
        sides.append(last_at_each_location(visits[usable])[LOCATION].reset_index(names=name))
    return sides[0].merge(sides[1], on=LOCATION)


def _trees(
    inventory: Inventory, visits: pd.DataFrame, conditions: pd.DataFrame, rules: FiaFilter
) -> pd.DataFrame:
    """Those that are `counted`, and those that are gone."""
    wanted = (LIVE & is_counted(pc.field("DIA"), rules)) | pc.field("STATUSCD").isin(
        [DEAD, REMOVED]
    )
    trees = inventory.trees(visits, ON_THE_SUBPLOTS & wanted, ["PREV_TRE_CN", "AGENTCD"]).rows
    return trees.assign(counted=(trees["STATUSCD"] == 1) & stands_in_forest(trees, conditions))


def _with_strata(
    pairs: pd.DataFrame, inventory: Inventory, later: FiaFilter
) -> tuple[pd.DataFrame, str]:
    """A stratum's area is shared among its remeasured plots. Also gives the evaluations used."""
    until = later.years[1] if isinstance(later.years, tuple) else None
    design, visits = (
        stratification(inventory, later.evaluation or "latest", until),
        inventory.visits,
    )
    weighted, evaluations = pairs.assign(stratum="", hectares=float(len(pairs))), ""
    if design:
        located = visits.assign(stratum=visits["CN"].map(design.stratum)).dropna(subset="stratum")
        found = pairs.merge(
            last_at_each_location(located)[[*LOCATION, "stratum"]], "left", LOCATION
        )
        found["hectares"] = found["stratum"].map(design.strata["hectares"])
        if found["hectares"].notna().groupby(found["STATECD"]).mean().min() >= MOST_IN_STRATA:
            weighted = found.dropna(subset="hectares")
            evaluations = " ".join(f"{each:.0f}" for each in design.evaluations.index)
    size = weighted.groupby("stratum")["stratum"].transform("size")
    return weighted.assign(visits=size, spread=weighted["hectares"] ** 2 / size), evaluations


def _years_apart(before: pd.DataFrame, after: pd.DataFrame) -> np.ndarray:
    is_next = after["PREV_PLT_CN"].to_numpy() == before["CN"].to_numpy()
    years = after["INVYR"].to_numpy() - before["INVYR"].to_numpy()
    for closer in after["MEASYEAR"] - before["MEASYEAR"].to_numpy(), after["REMPER"].where(is_next):
        years = np.where(closer > 0, closer, years)
    return years


class _Fates:
    """Follows each counted tree to the later visit, by PREV_TRE_CN."""

    def __init__(self, trees: pd.DataFrame, visits: pd.DataFrame) -> None:
        self.counted = counted = trees[trees["counted"]]
        is_earlier = ~counted["is_later"] & (counted["CN"].fillna("") != "")
        earlier = counted["CN"][is_earlier].astype(object)  # Arrow's isin is slow on so many
        again = trees[trees["is_later"] & trees["PREV_TRE_CN"].astype(object).isin(earlier)]
        again = again.drop_duplicates("PREV_TRE_CN")
        self._next = again.set_index("PREV_TRE_CN").reindex(counted["CN"].where(is_earlier))
        self._next = self._next.set_axis(counted.index)
        # A plot that had no trees has nothing to link, and all that it has is new.
        had_trees = counted["row"].isin(counted["row"][~counted["is_later"]])
        is_lost = had_trees & ~counted["row"].isin(again["row"])
        self.unlinked = counted["row"][is_lost & counted["is_later"]].unique()
        is_new = counted["is_later"] & ~counted.index.isin(again.index) & counted["was_forest"]
        # A tree that grows into a macroplot's tally was there before.
        self._recruited = is_new & ~is_lost & ~is_on_macroplot(counted, visits)

    def parts(self, measure: str, mass_column: str) -> dict[str, pd.Series]:
        trees, then = self.counted, self._next
        own = per_hectare(trees, measure, mass_column)
        grown = per_hectare(trees.assign(DIA=then["DIA"]), measure, mass_column)
        is_cut = (then["STATUSCD"] == REMOVED) | (then["AGENTCD"] == BY_FORESTERS)
        return {
            "before": own * ~trees["is_later"],
            "after": own * trees["is_later"],
            "growth": (grown - own).where(then["counted"].eq(True), 0),
            "recruitment": own * self._recruited,
            "death": -own * ((then["STATUSCD"] == DEAD) & ~is_cut),
            "harvest": -own * is_cut,
        }
