"""A release's plot visits, and the rows of its other tables that belong to some of them."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...data.dataset import require_unique
from ...errors import InputError
from .tables import LOCATION, OPTIONAL, REQUIRED, Table, whole_table

MOST_UNKNOWN = 0.01  # visits of the other tables, as a share of those in PLOT


class Rows(NamedTuple):
    rows: pd.DataFrame  # each with the index of its `visit`
    found: pd.Series  # by visit: whether it has any row, wanted or not
    total: int  # in the whole table


class Inventory:
    def __init__(self, tables: dict[str, list[Table]], columns: Iterable[str] = ()) -> None:
        """Any of the `columns` that PLOT or COND has is read too."""
        self.tables = tables
        self.unknown = set[str]()  # visits that PLOT lacks
        self.requested: dict[str, str] = {}  # each column's table
        for column in map(str.upper, columns):
            for kind in "COND", "PLOT":
                if any(column in table.columns for table in tables[kind]):
                    self.requested[column] = kind
        self.visits = self._read_visits()
        self._known = pd.Index(self.visits["CN"], dtype=object)
        # Releases that predate DRYBIO_AG use other equations, so they never stand in for it.
        current = any("DRYBIO_AG" in table.columns for table in tables["TREE"])
        self.mass_column = "DRYBIO_AG" if current else "CARBON_AG"

    def conditions(self, visits: pd.DataFrame) -> Rows:
        conditions = self._read("COND", visits, self._columns("COND"))
        if len(self.unknown) > MOST_UNKNOWN * len(self._known):  # a cut at a line's end is no fault
            raise InputError(
                f"PLOT lacks {len(self.unknown):,} visits that COND has, such as "
                f"{min(self.unknown)}. Was it cut short? To choose plots, use --where."
            )
        return conditions

    def trees(
        self,
        visits: pd.DataFrame,
        wanted: pc.Expression,
        more: Sequence[str] = (),
        watch: Callable[[pa.Table], None] | None = None,
    ) -> Rows:
        """`watch` is shown all the visits' trees, before the `wanted` ones are chosen."""
        usual = [*REQUIRED["TREE"], "CN", "SUBP", "CONDID", "TPA_UNADJ", "CARBON_AG"]
        columns = list(dict.fromkeys([*usual, self.mass_column, *more]))
        return self._read("TREE", visits, columns, wanted, watch)

    def _columns(self, kind: str) -> list[str]:
        requested = [column for column, table in self.requested.items() if table == kind]
        return list(dict.fromkeys([*REQUIRED[kind], *OPTIONAL[kind], *requested]))

    def _read_visits(self) -> pd.DataFrame:
        files = []
        for table in self.tables["PLOT"]:
            visits = whole_table([table], self._columns("PLOT"), pc.field("CN") != "")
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
        _require_apart(self.tables["PLOT"], [visits["CN"] for visits in files])
        visits = pd.concat(files, ignore_index=True)
        if self.tables["PLOTGEOM"]:  # where newer releases keep the ecoregion
            ecoregions = whole_table(self.tables["PLOTGEOM"]).groupby("CN")["ECOSUBCD"].first()
            visits["ECOSUBCD"] = visits["CN"].map(ecoregions).fillna(visits["ECOSUBCD"])
        return visits

    def _read(
        self,
        kind: str,
        visits: pd.DataFrame,
        columns: list[str],
        wanted: pc.Expression | None = None,
        watch: Callable[[pa.Table], None] | None = None,
    ) -> Rows:
        # By a visit's row in PLOT. The last is for those that it lacks.
        position_of = np.full(len(self._known) + 1, -1)
        position_of[visits.index] = np.arange(len(visits))
        filled = [column for column in REQUIRED[kind] if column not in ("PLT_CN", "DIA")]
        files, seen, total = [], [], 0
        for table in self.tables[kind]:
            parts, found = [], np.zeros(len(visits), bool)
            for batch in table.batches(columns):
                total += len(batch) - batch[filled[-1]].null_count
                position = position_of[self._rows_in_plot(batch["PLT_CN"])]
                found[position[position >= 0]] = True
                batch = (
                    batch.drop_columns("PLT_CN")
                    .append_column("visit", pa.array(visits.index.to_numpy()[position]))
                    .filter(position >= 0)
                )
                if watch:
                    watch(batch)
                parts.append(batch if wanted is None else batch.filter(wanted))
            if not parts:
                raise InputError(f"{table.name} has no rows.")
            rows = pa.concat_tables(parts).to_pandas()
            parts.clear()
            pa.default_memory_pool().release_unused()
            _require_filled(rows, filled, table)
            if kind == "TREE":
                key = rows["CN"] if "PREV_TRE_CN" in rows else rows.pop("CN")
                require_unique(key[key.notna() & (key != "")], f"CN in {table.name}")
            files.append(rows)
            seen.append(found)
        _require_apart(self.tables[kind], [visits["CN"][found] for found in seen])
        in_any = pd.Series(np.any(seen, axis=0), visits.index)
        return Rows(pd.concat(files, ignore_index=True), in_any, total)

    def _rows_in_plot(self, keys: pa.ChunkedArray) -> np.ndarray:
        """Each key is looked up once, not once for each of its trees. An unknown one gives -1."""
        encoded = keys.combine_chunks().dictionary_encode(null_encoding="encode")
        distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
        rows = self._known.get_indexer(distinct)
        self.unknown |= set(distinct[rows < 0]) - {"", None}
        return rows[encoded.indices.to_numpy()]


def require_coverage(kind: str, visits: pd.DataFrame, found: pd.Series) -> None:
    """One forest plot may have no trees; a whole state, or a year of one, may not."""
    for keys, fewest in (["STATECD"], 1), (["STATECD", "INVYR"], 10):
        for values, own in visits.groupby(keys):
            if len(own) >= fewest and not found[own.index].any():
                where = " and ".join(f"{k} {v:.0f}" for k, v in zip(keys, values, strict=True))
                raise InputError(
                    f"{kind} has no rows for the {len(own):,} forest plots with {where}. "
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
