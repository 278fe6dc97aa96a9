"""The columns that are used of each state's tables, extracted on the workers and kept as shards."""

import inspect
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..execution.shards import Cost, Runner, Shard, digest
from ..inputs import delimited, header
from ..inputs.dataset import file_hash
from ..inputs.fia import tables as fia_tables
from ..inputs.fia.tables import SURVEY_TABLES, Release, Table, tables_in
from ..locations import reaching

LARGEST_FILE = 2e9  # bytes; a larger one is the whole country, and is streamed instead
WORTH_A_CLUSTER = 1.6  # seconds, or 32 MB


def extracted(runner: Runner, release: Release) -> Release:
    """The same tables, read from their extracts."""
    code = [inspect.getsource(module) for module in (fia_tables, delimited, header)]
    surveys = [table for kind in SURVEY_TABLES for table in release.tables[kind]]
    shards = {
        path: Shard(
            f"columns-{digest(code, path.name, release.hashing[path].result())}",
            {"path": path.absolute(), "expected": release.hashing[path].result()},
            Cost(size / 2e7, min(5 * size, 5e8)),
            str(path),
        )
        for path in (table.path for table in surveys if table.region != "ENTIRE")
        if (size := path.stat().st_size) <= LARGEST_FILE
    }
    missing = [shard for shard in shards.values() if not runner.results.has(shard.name)]
    if len(missing) > 1 and sum(shard.cost.seconds for shard in missing) > WORTH_A_CLUSTER:
        runner.compute(_extract, None, missing, "files")
    for shard in missing:
        if not runner.results.has(shard.name):  # or the workers could not see the file
            if not (arrays := _extract(None, **shard.arguments)):
                raise InputError(f"{shard.arguments['path']} changed while it was being read.")
            runner.results.save(shard.name, arrays)

    def from_extract(table: Table) -> Table:
        if table.path not in shards or table.kind not in SURVEY_TABLES:
            return table
        place = [each for each in surveys if each.path == table.path].index(table)
        return table.through(lambda: runner.results.load(shards[table.path].name, str(place)))

    tables = {kind: list(map(from_extract, found)) for kind, found in release.tables.items()}
    return replace(release, tables=tables)


def _extract(_: None, path: Path, expected: str) -> dict[str, np.ndarray]:
    """Nothing, unless this machine has that very file."""
    try:
        with reaching(path):
            path.stat()
    except InputError:
        return {}
    with tables_in(path) as found:
        surveys = [table for kind in SURVEY_TABLES for table in found if table.kind == kind]
        arrays = {str(place): table.extract() for place, table in enumerate(surveys)}
    return arrays if file_hash(path) == expected else {}
