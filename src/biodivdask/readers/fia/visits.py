"""The paper's filter: which plot visits are kept, and which of their trees are counted."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...data.dataset import require_unique
from ...errors import InputError
from ..settings import MACROPLOT_DESIGNS, FiaFilter
from .tables import LOCATION, OPTIONAL, REQUIRED, Table, schema_of
from .years import latest_window

OFF_PANEL = 9999
MOST_UNKNOWN = 0.01  # visits of the other tables, as a share of those in PLOT
SUBPLOT_DIAMETER, SUBPLOT_TREES_PER_ACRE = 5.0, 6.018046
METRES_PER_INCH = 0.0254


class KeptVisits:
    """Applies the rules in order, and counts the visits that each one drops.

    Earlier visits of the window's plots go through the same rules, uncounted, to give growth.
    """

    def __init__(self, tables: dict[str, list[Table]], rules: FiaFilter) -> None:
        if 0 < rules.min_forested < 1:
            for table in tables["COND"]:
                table.require(["CONDPROP_UNADJ"])
        self.dropped: dict[str, int] = {}
        self._tables = tables
        self.visits = self._read_visits()
        if rules.years == "latest" and (on_panel := self.visits["INVYR"] != OFF_PANEL).any():
            rules = rules.model_copy(update={"years": latest_window(self.visits[on_panel])})
        designs = set(self.visits["DESIGNCD"])
        if rules.designs == (1,) and 1 not in designs and designs & MACROPLOT_DESIGNS:
            rules = rules.model_copy(update={"designs": tuple(sorted(MACROPLOT_DESIGNS))})
        self._known, self.unknown = pd.Index(self.visits["CN"], dtype=object), set[str]()
        self.trees_read = Counter[str]()
        self.rules, self.states = rules, set(self.visits["STATECD"])
        self._select_visits()
        self.conditions, found = self._read("COND", OPTIONAL["COND"])
        self._require_whole_plot_table()
        self._select_forested(found)
        self.releases_differ = len({frozenset(table.columns) for table in tables["TREE"]}) > 1
        # Releases that predate DRYBIO_AG use other equations, so they never stand in for it.
        current = any("DRYBIO_AG" in table.columns for table in tables["TREE"])
        self.mass_column = "DRYBIO_AG" if current else "CARBON_AG"
        counted = (pc.field("STATUSCD") == 1) & (pc.field("DIA") >= rules.min_diameter)
        if rules.max_diameter:
            counted &= pc.field("DIA") < rules.max_diameter
        masses = dict.fromkeys([self.mass_column, "CARBON_AG"])
        self.trees, found = self._read("TREE", ["CN", "TPA_UNADJ", *masses], counted)
        self._select_stocked(found)
        self.passing = self.visits
        self.visits = self._in_window()
        self.visits = self.visits.sort_values([*LOCATION, "INVYR", "MEASYEAR", "CN"])
        self._keep("not the plot's latest visit", ~self.visits.duplicated(LOCATION, keep="last"))
        if rules.abundance != "stems":
            self._select_measured()

    def per_acre(self, measure: str) -> pd.Series:
        """What each counted tree adds to its plot's basal_area (m2), carbon or biomass (lb)."""
        trees = self.trees
        if measure == "basal_area":
            square_metres = np.pi * (trees["DIA"] * METRES_PER_INCH / 2) ** 2
            return square_metres * trees["TPA_UNADJ"]
        if measure == "carbon":
            pounds = trees["CARBON_AG"]
        else:
            pounds = trees[self.mass_column] * (2 if self.mass_column == "CARBON_AG" else 1)
        return pounds.where(pounds > 0) * trees["TPA_UNADJ"]  # 0 stands for not estimated

    def _in_window(self) -> pd.DataFrame:
        return self.visits[~self.visits["earlier"]]

    def _keep(self, rule: str, passes: pd.Series) -> None:
        before = len(self._in_window())
        self.visits = self.visits[passes.reindex(self.visits.index, fill_value=False)]
        self.dropped[rule] = before - len(self._in_window())
        if self.dropped[rule] == before:
            counts = "; ".join(f"{n:,} {rule}" for rule, n in self.dropped.items() if n)
            raise InputError(f"No plot passes the filter. Visits dropped: {counts}.")

    def _read_visits(self) -> pd.DataFrame:
        columns = REQUIRED["PLOT"] + OPTIONAL["PLOT"]
        files = []
        for table in self._tables["PLOT"]:
            batches = [schema_of(columns).empty_table(), *table.batches(columns)]
            visits = pa.concat_tables(batches).filter(pc.field("CN") != "").to_pandas()
            if visits.empty:
                raise InputError(f"{table.name} has no rows.")
            _require_filled(visits, [*LOCATION, "INVYR"], table)
            rounded = visits["CN"][visits["CN"].str.fullmatch(r"\d([.,]\d+)?[eE]\+\d+")]
            if len(rounded):
                raise InputError(
                    f"The keys in {table.name} were rounded ({rounded.iloc[0]}), as spreadsheets "
                    "do. Use the file as it was downloaded."
                )
            require_unique(visits["CN"], f"CN in {table.name}")
            files.append(visits)
        _require_apart(self._tables["PLOT"], [visits["CN"] for visits in files])
        return pd.concat(files, ignore_index=True).assign(earlier=False)

    def _read(
        self, kind: str, optional: list[str], wanted: pc.Expression | None = None
    ) -> tuple[pd.DataFrame, pd.Series]:
        """The wanted rows of the remaining visits, and whether each visit had any row at all."""
        columns = REQUIRED[kind] + optional
        keys = pd.Index(self.visits["CN"], dtype=object)
        files, seen = [], []
        for table in self._tables[kind]:
            parts, found = [], pd.Series(False, index=self.visits.index)
            for batch in table.batches(columns):
                # Each key is looked up once, not once for each of its trees.
                encoded = batch["PLT_CN"].combine_chunks().dictionary_encode(null_encoding="encode")
                distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
                position = keys.get_indexer(distinct)
                self.unknown |= set(distinct[self._known.get_indexer(distinct) < 0]) - {"", None}
                if kind == "TREE":
                    self.trees_read["all"] += batch["SPCD"].length() - batch["SPCD"].null_count
                found.iloc[position[position >= 0]] = True
                position = position[encoded.indices.to_numpy()]
                batch = (
                    batch.drop_columns("PLT_CN")
                    .append_column("visit", pa.array(self.visits.index.to_numpy()[position]))
                    .filter(position >= 0)
                )
                if kind == "TREE":
                    self._count_uncounted(batch, wanted)
                parts.append(batch if wanted is None else batch.filter(wanted))
            if not parts:
                raise InputError(f"{table.name} has no rows.")
            rows = pa.concat_tables(parts).to_pandas()
            _require_filled(rows, REQUIRED[kind][1:], table)
            if "CN" in rows:
                key = rows.pop("CN")
                require_unique(key[key.notna() & (key != "")], f"CN in {table.name}")
            files.append(rows)
            seen.append(found)
        _require_apart(self._tables[kind], [self.visits["CN"][found] for found in seen])
        return pd.concat(files, ignore_index=True), pd.concat(seen, axis=1).any(axis=1)

    def _count_uncounted(self, trees: pa.Table, counted: pc.Expression) -> None:
        own = ~self.visits["earlier"].loc[trees["visit"].to_numpy()].to_numpy()
        trees = trees.select(["STATUSCD", "DIA"]).filter(own)
        live = trees.filter(pc.field("STATUSCD") == 1)
        unmeasured = live["DIA"].null_count
        self.trees_read["dead or gone"] += len(trees) - len(live)
        self.trees_read["live but with no diameter"] += unmeasured
        self.trees_read["of another size"] += len(live) - unmeasured - len(live.filter(counted))

    def _require_whole_plot_table(self) -> None:
        """One that was cut at the end of a line reads without a fault."""
        if len(self.unknown) > MOST_UNKNOWN * len(self._known):
            raise InputError(
                f"PLOT lacks {len(self.unknown):,} visits that COND has, such as "
                f"{min(self.unknown)}. Was it cut short? To choose plots, use --where."
            )

    def _select_visits(self) -> None:
        year = self.visits["INVYR"]
        visits, on_panel = self.visits, year != OFF_PANEL
        if isinstance(self.rules.years, tuple):
            first, last = self.rules.years
            within = year.between(first, last) & on_panel
            if not within.any():
                raise InputError(
                    f"No plot was visited in {first}-{last}. The inventory years run from "
                    f"{year.min():.0f} to {year[on_panel].max():.0f}."
                )
            self._keep(f"outside {first}-{last}", within)
        else:
            self._keep("off the panel (INVYR 9999)", on_panel)
        outside = visits.drop(self.visits.index)
        previous = outside["CN"].astype(object).isin(self.visits["PREV_PLT_CN"].astype(object))
        earlier = outside[previous].assign(earlier=True)
        self.visits = pd.concat([self.visits, earlier])
        self._keep("without forest, or not sampled", self.visits["PLOT_STATUS_CD"] == 1)
        designs = self.rules.designs
        self._keep(
            f"of a design other than {' or '.join(map(str, designs))}",
            self.visits["DESIGNCD"].isin(designs),
        )

    def _select_forested(self, found: pd.Series) -> None:
        self._require_coverage("COND", found)
        self._keep("without rows in COND", found)
        least, visit = self.rules.min_forested, self.conditions["visit"]
        forest = self.conditions["COND_STATUS_CD"] == 1
        share = self.conditions["CONDPROP_UNADJ"].where(forest, 0).groupby(visit).sum()
        whole = forest.groupby(visit).all()
        if least == 1:
            self._keep("not fully forested", whole)
        else:
            self._keep(f"less than {least:.0%} forested", whole | (share >= least - 1e-9))

    def _select_stocked(self, found: pd.Series) -> None:
        self._require_coverage("TREE", found)
        trees, rules = self.trees, self.rules
        if not rules.macroplots:
            off_size = (trees["TPA_UNADJ"] / SUBPLOT_TREES_PER_ACRE - 1).abs() > 0.01
            visits = trees["visit"][off_size & (trees["DIA"] >= SUBPLOT_DIAMETER)]
            other = (self.visits["MACRO_BREAKPOINT_DIA"] > 0) | self.visits.index.isin(visits)
            self._keep("with macroplots or another plot size", ~other)
        size = f"{rules.min_diameter:g} in or more"
        size += f" and under {rules.max_diameter:g}" if rules.max_diameter else ""
        self._keep(
            f"with fewer than {rules.min_trees} live trees of {size}",
            trees["visit"].value_counts() >= rules.min_trees,
        )

    def _select_measured(self) -> None:
        """The last rule, so that no older visit takes the place of the one that stems would use."""
        abundance = self.rules.abundance
        lacking = self.trees["visit"][~(self.per_acre(abundance) > 0)]
        measured = pd.Series(~self.visits.index.isin(lacking), self.visits.index)
        needed = "TPA_UNADJ" if abundance == "basal_area" else f"{self.mass_column} or TPA_UNADJ"
        if not measured.any():
            years = self.visits["INVYR"]
            raise InputError(
                f"No plot has its {abundance}: each of the {len(measured):,} that pass the filter "
                f"({years.min():.0f}-{years.max():.0f}) has a counted tree with no {needed}. "
                "Choose another --abundance."
            )
        self._keep(f"with a counted tree that has no {needed}", measured)

    def _require_coverage(self, kind: str, found: pd.Series) -> None:
        """One forest plot may have no trees; a whole state, or a year of one, may not."""
        for keys, fewest in (["STATECD"], 1), (["STATECD", "INVYR"], 10):
            for values, visits in self._in_window().groupby(keys):
                if len(visits) >= fewest and not found[visits.index].any():
                    where = " and ".join(f"{k} {v:.0f}" for k, v in zip(keys, values, strict=True))
                    raise InputError(
                        f"{kind} has no rows for the {len(visits):,} forest plots with {where}. "
                        "Are the tables complete, from one release, and their keys as downloaded?"
                    )


def _require_filled(rows: pd.DataFrame, columns: Sequence[str], table: Table) -> None:
    for column in columns:
        if empty := rows[column].isna().sum():
            raise InputError(f"{column} is empty in {empty:,} rows of {table.name}.")


def _require_apart(tables: Sequence[Table], keys: Sequence[pd.Series]) -> None:
    """A visit in two files would be counted twice, or mix two releases."""
    joined = pd.concat(keys, keys=[table.name for table in tables])
    if joined.duplicated().any():
        visit = joined[joined.duplicated()].iloc[0]
        first, second = joined[joined == visit].index.get_level_values(0)[:2]
        raise InputError(f"{first} and {second} both hold plot visit {visit}. Give only one.")
