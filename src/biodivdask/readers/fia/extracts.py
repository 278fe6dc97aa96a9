"""The columns that are used of a file's tables, in a form that is quick to read again."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...locations import reaching
from ..files.hashes import file_hash
from .tables import SURVEY_TABLES, tables_in


def extract(
    paths: Mapping[tuple[str, str], Path], name: str, content: str
) -> dict[str, np.ndarray]:
    """By the table's place in the file; nothing, unless this machine has that very file."""
    path = paths[name, content]
    try:
        with reaching(path):
            path.stat()
    except InputError:
        return {}
    with tables_in(path) as found:
        surveys = [table for kind in SURVEY_TABLES for table in found if table.kind == kind]
        arrays = {str(place): table.extract() for place, table in enumerate(surveys)}
    return arrays if file_hash(path) == content else {}
