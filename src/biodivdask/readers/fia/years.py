"""Which visits a window of years, an evaluation or `latest` means."""

import numpy as np
import pandas as pd

from ...errors import InputError
from ..settings import FiaFilter
from .evaluations import required_stratification, stratification
from .inventory import Inventory
from .tables import LOCATION

OFF_PANEL, PERIODIC = 9999, 0
YEARS_BEFORE, RECENT_YEARS, LONGEST_CYCLE = 4, 3, 10
LEAST_PANEL = 2 / 3  # a move from a five-year cycle to a seven-year one leaves 5/7
MOST_REVISITS = 0.9  # the quantile of the recent intervals that is the cycle's length


def within_years(inventory: Inventory, rules: FiaFilter) -> tuple[str, pd.Series]:
    """The name of the rule, and whether each visit passes it."""
    visits = inventory.visits
    year = visits["INVYR"]
    on_panel = year != OFF_PANEL
    if isinstance(rules.years, tuple):
        first, last = rules.years
        if not (within := year.between(first, last) & on_panel).any():
            raise InputError(
                f"No plot was visited in {first}-{last}. The inventory years run from "
                f"{year.min():.0f} to {year[on_panel].max():.0f}."
            )
        return f"outside {first}-{last}", within
    if rules.evaluation:
        keys = required_stratification(inventory, rules.evaluation).stratum.index
        return "outside the evaluation", on_panel & visits["CN"].isin(keys)
    if rules.years == "latest":
        return "outside the latest inventory", on_panel & _in_latest(inventory)
    return "off the panel (INVYR 9999)", on_panel


def last_at_each_location(visits: pd.DataFrame) -> pd.DataFrame:
    in_order = visits.sort_values([*LOCATION, "INVYR", "MEASYEAR", "CN"])
    return in_order.drop_duplicates(LOCATION, keep="last")


def _in_latest(inventory: Inventory) -> pd.Series:
    visits, evaluated = inventory.visits, stratification(inventory, "latest")
    chosen = visits["CN"].isin(evaluated.stratum.index if evaluated else [])
    annual = visits[(visits["INVYR"] != OFF_PANEL) & (visits["KINDCD"] != PERIODIC)]
    for state, own in annual.groupby("STATECD"):
        if not (evaluated and state in evaluated.states):
            chosen[_last_cycle(own).index] = True
    return chosen


def _last_cycle(visits: pd.DataFrame) -> pd.DataFrame:
    """Of one state. Its survey units may differ in their cycles, as Oklahoma's do."""
    last = _last_complete(visits["INVYR"].value_counts().sort_index())
    visits = visits[visits["INVYR"] <= last].sort_values("INVYR")
    intervals = visits.groupby(LOCATION)["INVYR"].diff()
    recent = intervals.where((intervals > 0) & (visits["INVYR"] > last - RECENT_YEARS))
    by_unit = recent.groupby(visits["UNITCD"]).quantile(MOST_REVISITS)
    cycle = np.fmin(visits["UNITCD"].map(by_unit).round(), LONGEST_CYCLE)  # also if it is the first
    return last_at_each_location(visits[visits["INVYR"] > last - cycle])


def _last_complete(sizes: pd.Series) -> int:
    usual = [sizes.loc[year - YEARS_BEFORE : year - 1].median() for year in sizes.index]
    return int(sizes.index[~(sizes < LEAST_PANEL * pd.Series(usual, sizes.index))][-1])
