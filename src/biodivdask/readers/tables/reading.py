"""A table as it stands, before its names are settled."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ...data.dataset import require_unique
from .cells import Cells, Column


class Kind(Enum):
    WIDE = "Wide"
    LONG = "Long"
    INDIVIDUALS = "Individuals'"
    MEMBERSHIP = "Membership"


class Reading(NamedTuple):
    cells: Cells
    kind: Kind
    plot: list[str]  # the columns that name a plot
    rows: np.ndarray  # each row's plot
    plots: pd.Series
    species: pd.Series
    counts: sparse.coo_array
    metadata: list[str]
    counted: Sequence[str] = ()  # the file's columns of abundances
    measure: str = ""  # why these are not counts of individuals, if the table says so
    uncounted: bool = False  # whether some records say only that a species was present
    incidental: Sequence[str] = ()  # further columns that describe the plots
    taxonomy: pd.DataFrame | None = None  # by species
    speciesless: Cells | None = None  # the rows that name only a plot


def plots_of(cells: Cells, columns: Sequence[str]) -> tuple[np.ndarray, pd.Series]:
    """Each row's plot number, and the plots' labels: their columns joined by hyphens."""
    if not columns:
        return np.arange(len(cells)), pd.Series(np.arange(1, len(cells) + 1)).astype(str)
    labels = Column.joined([cells.labels(cells[column], "plot") for column in columns], "-")
    if len(columns) > 1:
        require_unique(labels.words, "plot label")
    return labels.index, labels.words
