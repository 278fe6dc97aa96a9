"""The filter: which plot visits are kept, and which of their trees are counted."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from ...errors import InputError
from ..settings import FiaFilter
from .inventory import Inventory, require_coverage
from .trees import (
    LIVE,
    ON_THE_SUBPLOTS,
    forest_share,
    is_counted,
    of_another_design,
    on_subplot_footing,
    per_hectare,
    stands_in_forest,
)
from .years import PERIODIC, last_at_each_location, within_years

MODELLED, PRODUCTION = 4, (1, 7)  # of KINDCD, and of QA_STATUS


def design_rules(visits: pd.DataFrame, rules: FiaFilter) -> dict[str, pd.Series]:
    """Who passes each of the rules that PLOT alone decides. A missing code passes."""
    if rules.designs:
        listed = " or ".join(map(str, rules.designs))
        passing = {f"of a design other than {listed}": visits["DESIGNCD"].isin(rules.designs)}
    else:
        passing = {"periodic or modelled": ~visits["KINDCD"].isin([PERIODIC, MODELLED])}
    quality = visits["QA_STATUS"]
    return passing | {"not a production plot": quality.isin(PRODUCTION) | quality.isna()}


class KeptVisits:
    """Applies the rules in order, and counts the visits that each one drops in each state.

    Earlier visits of the window's plots go through the same rules, uncounted, to give growth.
    """

    def __init__(self, inventory: Inventory, rules: FiaFilter) -> None:
        if 0 < rules.min_forested < 1:
            for table in inventory.tables["COND"]:
                table.require(["CONDPROP_UNADJ"])
        self.inventory, self.rules = inventory, rules
        self.dropped: dict[str, pd.Series] = {}
        self.uncounted = Counter[str]()  # trees, by the reason
        self.visits = inventory.visits.assign(earlier=False)
        self._select_visits()
        self.conditions, found, _ = inventory.conditions(self.visits)
        self.forest = forest_share(self.conditions)
        self._select_forested(found)
        self._read_trees()
        self._select_stocked()
        self.passing = self.visits
        latest = last_at_each_location(self._in_window()).index
        self._keep("not the plot's latest visit", pd.Series(True, latest))
        self.visits = self.visits.loc[latest]
        if rules.abundance != "stems":
            self._select_measured()

    def per_forested_hectare(self, measure: str) -> pd.Series:
        """What each counted tree adds to its plot's."""
        forest = self.trees["visit"].map(self.forest.where(self.forest > 0))
        return per_hectare(self.trees, measure, self.inventory.mass_column) / forest

    def _in_window(self) -> pd.DataFrame:
        return self.visits[~self.visits["earlier"]]

    def _keep(self, rule: str, passes: pd.Series) -> None:
        passes = passes.reindex(self.visits.index, fill_value=False)
        self.dropped[rule] = self.visits["STATECD"][
            ~passes & ~self.visits["earlier"]
        ].value_counts()
        self.visits = self.visits[passes]
        if self.visits["earlier"].all():
            totals = {rule: by_state.sum() for rule, by_state in self.dropped.items()}
            counts = "; ".join(f"{n:,} {rule}" for rule, n in totals.items() if n)
            raise InputError(f"No plot passes the filter. Visits dropped: {counts}.")

    def _select_visits(self) -> None:
        every = self.visits
        self._keep(*within_years(self.inventory, self.rules))
        self.years = self.visits.groupby("STATECD")["INVYR"].agg(["min", "max"]).astype(int)
        outside = every.drop(self.visits.index)
        previous = outside["CN"].astype(object).isin(self.visits["PREV_PLT_CN"].astype(object))
        self.visits = pd.concat([self.visits, outside[previous].assign(earlier=True)])
        self._keep("without forest, or not sampled", self.visits["PLOT_STATUS_CD"] == 1)
        for rule, passes in design_rules(self.visits, self.rules).items():
            self._keep(rule, passes)

    def _select_forested(self, found: pd.Series) -> None:
        require_coverage("COND", self._in_window(), found)
        self._keep("without rows in COND", found)
        least = self.rules.min_forested
        rule = "not fully forested" if least == 1 else f"less than {least:.0%} forested"
        self._keep(rule, self.forest.fillna(0) >= least - 1e-9)

    def _read_trees(self) -> None:
        wanted = LIVE & ON_THE_SUBPLOTS & is_counted(pc.field("DIA"), self.rules)
        self._is_earlier = (
            self.visits["earlier"].reindex(self.inventory.visits.index).to_numpy(bool)
        )
        trees, found, self.rows = self.inventory.trees(self.visits, wanted, watch=self._watch)
        require_coverage("TREE", self._in_window(), found)
        in_forest = stands_in_forest(trees, self.conditions)
        is_own = ~trees["visit"].map(self.visits["earlier"]).astype(bool)
        self.uncounted["outside the forest"] = int((is_own & ~in_forest).sum())
        trees = trees[in_forest]
        self.trees = trees.assign(stems=on_subplot_footing(trees, self.visits))

    def _watch(self, trees: pa.Table) -> None:
        left = ~self._is_earlier[trees["visit"].to_numpy()]
        rules = {
            "dead or gone": LIVE,
            "beyond the four subplots": ON_THE_SUBPLOTS,
            "live but with no diameter": pc.field("DIA").is_valid(),
            "of another size": is_counted(pc.field("DIA"), self.rules),
        }
        passing = pyarrow.dataset.dataset(trees).to_table(columns=rules, use_threads=False)
        for reason in rules:
            passes = passing[reason].fill_null(False).to_numpy()
            self.uncounted[reason] += int(np.count_nonzero(left & ~passes))
            left &= passes

    def _select_stocked(self) -> None:
        trees, rules, visits = self.trees, self.rules, self.visits.index.to_series()
        self._keep("tallied on plots of another size", ~visits.isin(of_another_design(trees)))
        size = f"{rules.min_diameter:g} in or more"
        size += f" and under {rules.max_diameter:g}" if rules.max_diameter else ""
        self._keep(
            f"with fewer than {rules.min_trees} live trees of {size}",
            trees.groupby("visit")["stems"].sum() >= rules.min_trees,
        )

    def _select_measured(self) -> None:
        """The last rule, so that no older visit takes the place of the one that stems would use."""
        abundance, mass = self.rules.abundance, self.inventory.mass_column
        lacking = self.trees["visit"][~(self.per_forested_hectare(abundance) > 0)]
        measured = pd.Series(~self.visits.index.isin(lacking), self.visits.index)
        needed = "TPA_UNADJ" if abundance == "basal_area" else f"{mass} or TPA_UNADJ"
        if not measured.any():
            years = self.visits["INVYR"]
            raise InputError(
                f"No plot has its {abundance}: each of the {len(measured):,} that pass the filter "
                f"({years.min():.0f}-{years.max():.0f}) has a counted tree with no {needed}. "
                "Choose another --abundance."
            )
        self._keep(f"with a counted tree that has no {needed}", measured)
