"""Finding FIA's tables in folders, zips and SQLite files, and streaming their columns."""

import re
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...errors import InputError
from ...locations import is_remote
from ..files.archives import DARWIN_CORE, open_archive, open_bytes
from ..files.delimited import Delimited, Opener, reading
from ..files.hashes import Seen, file_hash
from ..files.ranges import Range, open_range
from .states import STATES

SURVEY_TABLES = ("PLOT", "COND", "TREE")
REFERENCE_TABLES = ("REF_SPECIES", "REF_FOREST_TYPE")
POPULATION_TABLES = (
    "POP_EVAL",
    "POP_EVAL_TYP",
    "POP_ESTN_UNIT",
    "POP_STRATUM",
    "POP_PLOT_STRATUM_ASSGN",
)
LOCATION = ["STATECD", "UNITCD", "COUNTYCD", "PLOT"]
REQUIRED = {
    "PLOT": ["CN", *LOCATION, "INVYR", "PLOT_STATUS_CD", "DESIGNCD"],
    "COND": ["PLT_CN", "COND_STATUS_CD"],
    "TREE": ["PLT_CN", "STATUSCD", "SPCD", "DIA"],
    "PLOTGEOM": ["CN"],
    "POP_EVAL": ["CN", "EVALID", "STATECD", "START_INVYR", "END_INVYR"],
    "POP_EVAL_TYP": ["EVAL_CN", "EVAL_TYP"],
    "POP_ESTN_UNIT": ["CN", "EVALID", "AREA_USED", "P1PNTCNT_EU"],
    "POP_STRATUM": [
        *("CN", "ESTN_UNIT_CN", "P1POINTCNT", "P2POINTCNT"),
        *("ADJ_FACTOR_MICR", "ADJ_FACTOR_SUBP", "ADJ_FACTOR_MACR"),
    ],
    "POP_PLOT_STRATUM_ASSGN": ["EVALID", "PLT_CN", "STRATUM_CN"],
    "REF_SPECIES": ["SPCD"],
    "REF_FOREST_TYPE": ["VALUE"],
}
OPTIONAL: dict[str, list[str]] = {kind: [] for kind in REQUIRED} | {
    "PLOT": [
        *("KINDCD", "QA_STATUS", "MACRO_BREAKPOINT_DIA", "MEASYEAR", "PREV_PLT_CN", "REMPER"),
        *("LAT", "LON", "ELEV", "ECOSUBCD"),
    ],
    "COND": [
        "CONDID",
        "CONDPROP_UNADJ",
        "PROP_BASIS",
        "FORTYPCD",
        "STDAGE",
        "OWNGRPCD",
        "DSTRBCD1",
    ],
    "TREE": [
        "CN",
        "SUBP",
        "CONDID",
        "TPA_UNADJ",
        "DRYBIO_AG",
        "CARBON_AG",
        "PREV_TRE_CN",
        "AGENTCD",
    ],
    "PLOTGEOM": ["ECOSUBCD"],
    "POP_EVAL": ["LOCATION_NM"],
    "REF_SPECIES": ["COMMON_NAME", "GENUS", "SPECIES", "WOODLAND"],
    "REF_FOREST_TYPE": ["MEANING", "TYPGRPCD"],
}
BLOCKS_AT_ONCE = 8  # few columns are kept, and each batch has a fixed cost to filter
LARGE_FILE = 5e7  # bytes, from which it pays to load a kernel
SQLITE_SUFFIXES = {".db", ".sqlite", ".sqlite3"}
# A state has two letters, which keeps RI_SUBP_COND from passing for COND.
_CSV_NAME = re.compile(rf"(?:([A-Z]{{2}}|ENTIRE)_)?({'|'.join(REQUIRED)})\.CSV(?:\.GZ)?")
_REFERENCE_NAME = re.compile(
    rf"(FIADB_REFERENCE|REFERENCE_TABLES|{'|'.join(REFERENCE_TABLES)})\.(CSV|ZIP)"
)
# Keys are text because they outgrow a float; codes are floats because they may be missing.
_TEXT = r".*CN|ECOSUBCD|PROP_BASIS|EVAL_TYP|LOCATION_NM|COMMON_NAME|GENUS|SPECIES|WOODLAND|MEANING"
_NUMBERS = {
    column
    for kind in REQUIRED
    for column in REQUIRED[kind] + OPTIONAL[kind]
    if not re.fullmatch(_TEXT, column)
}


class Table:
    """One table in one file. `region` is the state of its file name, if it has one."""

    def __init__(self, kind: str, region: str, path: Path, name: str) -> None:
        self.kind, self.region, self.path, self.name = kind, region, path, name
        self.used = REQUIRED[kind] + OPTIONAL[kind]

    @cached_property
    def columns(self) -> list[str]:
        raise NotImplementedError

    def _stream(self, schema: pa.Schema) -> Iterator[Sequence[pa.Array]]:
        raise NotImplementedError

    def require(self, columns: Iterable[str]) -> None:
        if missing := [column for column in columns if column not in self.columns]:
            raise InputError(
                f"{self.name} has no column {', '.join(missing)}. "
                f"Its header starts {', '.join(self.columns[:4])!r}."
            )

    def require_usable(self) -> None:
        self.require(REQUIRED[self.kind])

    def extract(self) -> np.ndarray:
        """The columns that are used, as the bytes of a Parquet file."""
        self.require_usable()
        sink = pa.BufferOutputStream()
        with pq.ParquetWriter(sink, schema_of(self.used), write_statistics=False) as writer:
            for batch in self.batches(self.used):
                writer.write_table(batch)
        return np.frombuffer(sink.getvalue(), np.uint8)

    def through(self, extracts: Callable[[], Iterable[np.ndarray]]) -> Table:
        return _ExtractedTable(self, extracts)

    def within(self, part: Range) -> Table:
        raise NotImplementedError

    def batches(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """Stream these columns; one that the table lacks is all missing."""
        wanted = schema_of(columns)
        present = schema_of([column for column in columns if column in self.columns])
        for arrays in self._stream(present):
            trimmed = [_trimmed(array) if array.type == pa.string() else array for array in arrays]
            batch = pa.table(trimmed, schema=present)
            yield pa.concat_tables([wanted.empty_table(), batch], promote_options="default")


def _trimmed(text: pa.Array) -> pa.Array:
    """A key that passed through a column of floats ends in ".0"."""
    letters = np.frombuffer(text.buffers()[2] or b"", np.int8)
    if letters.min(initial=127) > ord("."):  # no point, no space, and nothing beyond ASCII
        return text
    text = pc.utf8_trim_whitespace(text)
    floated = pc.any(pc.ends_with(text, ".0")).as_py()
    return pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1") if floated else text


def schema_of(columns: Iterable[str]) -> pa.Schema:
    return pa.schema(
        (column, pa.float64() if column in _NUMBERS else pa.string()) for column in columns
    )


def whole_table(
    tables: Sequence[Table], columns: Sequence[str] = (), wanted: pc.Expression | None = None
) -> pd.DataFrame:
    """The `wanted` rows of tables of one kind; by default, all the columns that are used."""
    columns = columns or tables[0].used
    batches = (batch for table in tables for batch in table.batches(columns))
    kept = [batch if wanted is None else batch.filter(wanted) for batch in batches]
    return pa.concat_tables([schema_of(columns).empty_table(), *kept]).to_pandas()


def reference(tables: Sequence[Table]) -> pd.DataFrame | None:
    """By its code."""
    return whole_table(tables).groupby(tables[0].used[0]).first() if tables else None


class _ExtractedTable(Table):
    def __init__(self, original: Table, extracts: Callable[[], Iterable[np.ndarray]]) -> None:
        super().__init__(original.kind, original.region, original.path, original.name)
        self.columns, self._original, self._extracts = original.columns, original, extracts

    def _stream(self, schema: pa.Schema) -> Iterator[Sequence[pa.Array]]:
        if not set(schema.names) <= set(self.used):
            yield from self._original._stream(schema)
            return
        for extract in self._extracts():
            if (file := pq.ParquetFile(pa.BufferReader(extract))).num_row_groups:
                yield from (
                    batch.columns for batch in file.iter_batches(250_000, columns=schema.names)
                )


class _CsvTable(Table):
    def __init__(self, named: re.Match[str], path: Path, name: str, opener: Opener) -> None:
        super().__init__(named[2], named[1] or "", path, name)
        self._opener = opener

    @cached_property
    def _file(self) -> Delimited:
        return Delimited(self.name, self._opener)

    @cached_property
    def columns(self) -> list[str]:
        return [column.upper() for column in self._file.columns]

    def within(self, part: Range) -> Table:
        table = copy(self)
        table._file = self._file.through(partial(open_range, self.path, part), part.number == 0)
        return table

    def _stream(self, schema: pa.Schema) -> Iterator[Sequence[pa.Array]]:
        types = {self.columns.index(field.name): field.type for field in schema}
        is_large = self.path.stat().st_size >= LARGE_FILE
        batches = (self._file.narrow_batches if is_large else self._file.batches)(types)

        def several() -> list[pa.RecordBatch]:
            return list(islice(batches, BLOCKS_AT_ONCE))

        with ThreadPoolExecutor(1) as thread:  # parses the next while these are filtered
            coming = thread.submit(several)
            while parsed := coming.result():
                coming = thread.submit(several)
                yield pa.concat_batches(parsed).columns


class _SqliteTable(Table):
    def __init__(self, kind: str, path: Path, database: sqlite3.Connection) -> None:
        super().__init__(kind, str(path), path, f"{kind} in {path}")
        self._database = database

    @cached_property
    def columns(self) -> list[str]:
        described = self._database.execute(f"PRAGMA table_info({self.kind})")
        return [column[1].upper() for column in described]

    def _stream(self, schema: pa.Schema) -> Iterator[Sequence[pa.Array]]:
        # SQLite lets a column mix types, so everything is fetched as text and parsed by Arrow.
        quoted = (name.replace('"', '""') for name in schema.names)
        selected = ", ".join(f"NULLIF(CAST(\"{name}\" AS TEXT), '')" for name in quoted)
        with _reading_sqlite(self.name):
            cursor = self._database.execute(f"SELECT {selected} FROM {self.kind}")
            while rows := cursor.fetchmany(50_000):
                columns = zip(zip(*rows, strict=True), schema.types, strict=True)
                yield [pa.array(values, pa.string()).cast(kind) for values, kind in columns]


@contextmanager
def _reading_sqlite(name: object) -> Iterator[None]:
    try:
        with reading(name):
            yield
    except sqlite3.Error as error:
        raise InputError(f"Cannot read {name}: {error}") from None


def looks_like_fia(path: Path) -> bool:
    if path.is_dir():
        return True
    files = [path.name]
    if path.suffix.lower() == ".zip":
        with reading(path), ExitStack() as opened:
            files = open_archive(path, opened)[1]
    if DARWIN_CORE in files:
        return False
    file = PurePosixPath(files[0] if len(files) == 1 else "")
    named = _CSV_NAME.fullmatch(file.name.upper())
    return len(files) != 1 or file.suffix.lower() in SQLITE_SUFFIXES or bool(named and named[1])


@dataclass
class Release:
    tables: dict[str, list[Table]]  # by kind
    hashing: dict[Path, Future[str]]  # the files that are read, while they are parsed
    seen: dict[Path, Seen]  # before that began


@contextmanager
def find_tables(paths: Sequence[Path]) -> Iterator[Release]:
    """Reference tables also count when they lie beside an input."""
    files: list[Path] = []
    for path in paths:
        with reading(path):
            path.stat()
            files += sorted(path.iterdir()) if path.is_dir() else [path]
    for folder in dict.fromkeys(path.absolute().parent for path in paths):
        beside = sorted(folder.glob("*"))
        files += [file for file in beside if _REFERENCE_NAME.fullmatch(file.name.upper())]

    tables: dict[str, list[Table]] = {kind: [] for kind in REQUIRED}
    with ExitStack() as opened:
        for file in {file.resolve(): file for file in files if file.is_file()}.values():
            with reading(file):
                found = [] if file.name.startswith("._") else list(_tables_in(file, opened))
            found = [table for table in found if file in paths or not _is_stray(table)]
            if file in paths and not found:
                raise InputError(
                    f"{file} holds no FIA table. Tables are known by name, such as RI_PLOT.csv, "
                    "RI_COND.csv and RI_TREE.csv; other tables are read one at a time, so unpack "
                    "a zip of several, such as a Camtrap package."
                )
            for table in found:
                tables[table.kind].append(table)
        _require_complete(tables, paths)
        for kind in REFERENCE_TABLES:
            del tables[kind][1:]
        used = [table for found in tables.values() for table in found]
        for table in used:
            table.require_usable()
        threads, seen = ThreadPoolExecutor(), {table.path: Seen.of(table.path) for table in used}
        opened.callback(threads.shutdown, cancel_futures=True)
        yield Release(tables, {path: threads.submit(file_hash, path) for path in seen}, seen)


def _is_stray(table: Table) -> bool:
    """Such as my_tree.csv, which is of no state and has none of the columns."""
    is_named = table.region in {*STATES.values(), "ENTIRE"} or not isinstance(table, _CsvTable)
    try:
        return not is_named and set(REQUIRED[table.kind]).isdisjoint(table.columns)
    except InputError:
        return bool(table.region)


@contextmanager
def tables_in(path: Path) -> Iterator[list[Table]]:
    with ExitStack() as opened:
        with reading(path):
            found = list(_tables_in(path, opened))
        yield found


def _tables_in(path: Path, opened: ExitStack) -> Iterator[Table]:
    if named := _CSV_NAME.fullmatch(path.name.upper()):
        yield _CsvTable(named, path, str(path), partial(open_bytes, path))
    elif path.suffix.lower() in SQLITE_SUFFIXES:
        file = path
        if is_remote(path):
            file = Path(opened.enter_context(tempfile.TemporaryDirectory()), path.name)
            with path.open("rb") as source, file.open("wb") as copy:
                shutil.copyfileobj(source, copy)
        yield from _sqlite_tables(path, file, opened)
    elif path.suffix.lower() == ".zip":
        archive, members = open_archive(path, opened)
        for member in members:
            inner = PurePosixPath(member)
            if named := _CSV_NAME.fullmatch(inner.name.upper()):
                yield _CsvTable(named, path, f"{member} in {path}", partial(archive.open, member))
            elif inner.suffix.lower() in SQLITE_SUFFIXES:
                folder = opened.enter_context(tempfile.TemporaryDirectory())
                yield from _sqlite_tables(path, Path(archive.extract(member, folder)), opened)


def _sqlite_tables(path: Path, file: Path, opened: ExitStack) -> list[Table]:
    with _reading_sqlite(path):
        database = sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)
        opened.enter_context(closing(database))
        tables = (_SqliteTable(kind, path, database) for kind in REQUIRED)
        return [table for table in tables if table.columns]


def _require_complete(tables: dict[str, list[Table]], paths: Sequence[Path]) -> None:
    surveys = [table for kind in SURVEY_TABLES for table in tables[kind]]
    if not surveys:
        raise InputError(
            f"There is no PLOT, COND or TREE table in {', '.join(map(str, paths))}. "
            "Folders are not searched below their top level."
        )
    for table in surveys:
        kinds = {other.kind for other in surveys if other.region == table.region}
        if missing := [kind for kind in SURVEY_TABLES if kind not in kinds]:
            raise InputError(f"There is no {' or '.join(missing)} table to go with {table.name}.")
