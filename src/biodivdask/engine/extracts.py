"""The columns that are used of each file's tables, extracted on the workers and kept as shards."""

import math
from dataclasses import replace

from ..errors import InputError
from ..readers.fia.extracts import Files, extract, extract_range
from ..readers.fia.tables import SURVEY_TABLES, Release, Table
from ..readers.files.hashes import Seen
from ..readers.files.ranges import Range
from .runner import Runner
from .shards import Cost, Shard

RANGE = 1e8  # bytes of a plain CSV file that one worker reads
WORTH_A_CLUSTER = 1.6  # seconds, or 32 MB


def extracted(runner: Runner, release: Release) -> Release:
    """The same tables, read from their extracts."""
    surveys = [table for kind in SURVEY_TABLES for table in release.tables[kind]]
    found = {table.path: release.seen[table.path] for table in surveys}
    # A file counts by its name and content, wherever it lies.
    known_as = {path: (path.name, release.hashing[path].result()) for path in found}
    files = {known_as[path]: seen for path, seen in found.items()}
    shards = {path: _shards(seen, *known_as[path]) for path, seen in found.items()}
    every = [shard for own in shards.values() for shard in own]
    missing = [shard for shard in every if not runner.results.has(shard.name)]
    if len(missing) > 1 and sum(shard.cost.seconds for shard in missing) > WORTH_A_CLUSTER:
        runner.compute(files, missing, "files")
    for path, own in shards.items():  # the workers may not have seen the file
        if not all(_kept(runner, files, shard) for shard in own if shard in missing):
            shards[path] = [_whole(found[path], *known_as[path])]
            if not _kept(runner, files, *shards[path]):
                raise InputError(f"{path} changed while it was being read.")

    def from_extract(table: Table) -> Table:
        if table.kind not in SURVEY_TABLES:
            return table
        place = str([each for each in surveys if each.path == table.path].index(table))
        own = shards[table.path]
        return table.through(lambda: (runner.results.load(shard.name, place) for shard in own))

    tables = {kind: list(map(from_extract, found)) for kind, found in release.tables.items()}
    return replace(release, tables=tables)


def _shards(seen: Seen, name: str, content: str) -> list[Shard]:
    parts = math.ceil(seen.size / RANGE)
    if parts < 2 or seen.path.suffix.lower() != ".csv":
        return [_whole(seen, name, content)]
    cost, about = _cost(seen.size / parts), str(seen.path)
    every = ({"name": name, "content": content, "part": Range(n, parts)} for n in range(parts))
    return [Shard.of("columns", extract_range, "", arguments, cost, about) for arguments in every]


def _whole(seen: Seen, name: str, content: str) -> Shard:
    arguments = {"name": name, "content": content}
    return Shard.of("columns", extract, "", arguments, _cost(seen.size), str(seen.path))


def _cost(size: float) -> Cost:
    return Cost(seconds=size / 2e7, memory=min(5 * size, 5e8), size=size / 10)


def _kept(runner: Runner, files: Files, shard: Shard) -> bool:
    if runner.results.has(shard.name):
        return True
    if arrays := shard.function(files, **shard.arguments):
        runner.results.save(shard.name, arrays)
    return bool(arrays)
