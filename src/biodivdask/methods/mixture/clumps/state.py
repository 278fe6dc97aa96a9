"""A chain's state, as the kernels hold it."""

from typing import Any, NamedTuple

import numpy as np

from ...compiled.kernels import borrowing
from ...compiled.lanes import load, store


class State(NamedTuple):
    """Arrays are rows of lanes with one community to a lane, unless they say otherwise.

    After the species' rows come the gaps': all that a gap hides counts as one more species.
    """

    intensity: np.ndarray  # by plot: N theta, the clumps that it expects
    in_plot: np.ndarray  # by plot: its clumps, the hidden ones too
    phi: np.ndarray  # by species and gap
    log_phi: np.ndarray  # likewise
    exposure: np.ndarray  # scratch, likewise
    alpha: np.ndarray  # one row
    live: np.ndarray  # one row: 1 for a community, 0 for padding
    scratch: np.ndarray  # one row
    clumps: np.ndarray  # a whole number for each cell
    hidden: np.ndarray  # a whole number for each plot: its clumps of unsurveyed species
    totals: np.ndarray  # a whole number for each plot: all its clumps
    of_species: np.ndarray  # whole numbers, by species and gap, and community
    by_species: np.ndarray  # a number for each species: its clumps in the cells
    tables: np.ndarray  # a whole number for each community; see `seating`
    prior_of_n: np.ndarray  # two numbers: the shape and the mean
    beta: np.ndarray  # one number


@borrowing
def add(rows: np.ndarray, row: int, vector: Any) -> None:
    store(rows, row, load(rows, row) + vector)
