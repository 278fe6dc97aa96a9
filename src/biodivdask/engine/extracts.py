"""The columns that are used of each state's tables, extracted on the workers and kept as shards."""

from dataclasses import replace

from ..errors import InputError
from ..readers.fia.extracts import extract
from ..readers.fia.tables import SURVEY_TABLES, Release, Table
from .runner import Runner
from .shards import Cost, Shard

LARGEST_FILE = 2e9  # bytes; a larger one is the whole country, and is streamed instead
WORTH_A_CLUSTER = 1.6  # seconds, or 32 MB


def extracted(runner: Runner, release: Release) -> Release:
    """The same tables, read from their extracts."""
    surveys = [table for kind in SURVEY_TABLES for table in release.tables[kind]]
    files = dict.fromkeys(table.path for table in surveys if table.region != "ENTIRE")
    shards, paths = {}, {}
    for path in files:
        if (size := path.stat().st_size) <= LARGEST_FILE:
            # A file counts by its name and content, wherever it lies.
            name, content = path.name, release.hashing[path].result()
            paths[name, content] = path.absolute()
            arguments = {"name": name, "content": content}
            cost = Cost(seconds=size / 2e7, memory=min(5 * size, 5e8))
            shards[path] = Shard.of("columns", extract, "", arguments, cost, str(path))
    missing = [shard for shard in shards.values() if not runner.results.has(shard.name)]
    if len(missing) > 1 and sum(shard.cost.seconds for shard in missing) > WORTH_A_CLUSTER:
        runner.compute(paths, missing, "files")
    for shard in missing:
        if not runner.results.has(shard.name):  # or the workers could not see the file
            if not (arrays := extract(paths, **shard.arguments)):
                raise InputError(f"{shard.about} changed while it was being read.")
            runner.results.save(shard.name, arrays)

    def from_extract(table: Table) -> Table:
        if table.path not in shards or table.kind not in SURVEY_TABLES:
            return table
        place = [each for each in surveys if each.path == table.path].index(table)
        return table.through(lambda: runner.results.load(shards[table.path].name, str(place)))

    tables = {kind: list(map(from_extract, found)) for kind, found in release.tables.items()}
    return replace(release, tables=tables)
