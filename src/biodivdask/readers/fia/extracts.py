"""The columns that are used of a file's tables, in a form that is quick to read again."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ...errors import InputError
from ..files.hashes import Seen, file_hash
from ..files.ranges import Range
from .tables import SURVEY_TABLES, tables_in

type Files = Mapping[tuple[str, str], Seen]  # by name and content


def extract(files: Files, name: str, content: str) -> dict[str, np.ndarray]:
    """By the table's place in the file; nothing, unless this machine has that very file."""
    path = files[name, content].path
    try:
        Seen.of(path)
    except InputError:
        return {}
    with tables_in(path) as found:
        surveys = [table for kind in SURVEY_TABLES for table in found if table.kind == kind]
        arrays = {str(place): table.extract() for place, table in enumerate(surveys)}
    return arrays if file_hash(path) == content else {}


def extract_range(files: Files, name: str, content: str, part: Range) -> dict[str, np.ndarray]:
    """Of a plain CSV file. A fault gives nothing too: only the whole file can say in which row.

    To hash the whole file for each of its parts would take longer than to read it.
    """
    seen = files[name, content]
    with suppress(InputError), tables_in(seen.path) as [table]:
        if seen.is_current():
            arrays = {"0": table.within(part).extract()}
            return arrays if seen.is_current() else {}
    return {}
