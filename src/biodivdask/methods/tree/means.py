"""The motif mean, for every kernel that models a plot.

Within a motif, each species has the mean function of the plots that hold it. A plot's model is
the mean of its species' means. The kernels keep those in tables of different shapes, so each
passes the function that reads its own.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiled.kernels import borrowing
from .motifs import Lists, span


class Averaging(NamedTuple):
    by_species: bool  # or else the plain mean of the motif
    geometric: bool


PAPERS_AVERAGING = Averaging(by_species=True, geometric=False)


class Response(NamedTuple):
    """One function, by composition. Its RSS lacks the scatter within each, which is constant."""

    plots: np.ndarray
    summed: np.ndarray  # of what is averaged
    target: np.ndarray  # the mean of what the residuals are taken from
    geometric: bool
    weight: float  # turns the RSS, in centred units, into the function's part of 1 - R²

    def reordered(self, order: np.ndarray) -> Response:
        return self._replace(
            plots=self.plots.take(order),
            summed=self.summed.take(order),
            target=self.target.take(order),
        )


@borrowing
def sum_over_species(terms: Lists, plot: Any, read: Any, table: Any, first: Any, zero: Any) -> Any:
    """Of `read(table, row)`, with the rows of the plot's motif counted from `first`."""
    total = zero
    for entry in span(terms, plot):
        total = total + read(table, first + terms.item[entry])
    return total


@borrowing
def motif_mean(
    terms: Lists, response: Response, plot: Any, read: Any, means: Any, first: Any, zero: Any
) -> Any:
    """The plot's function, from its species' means; a number, or a vector of them."""
    species = terms.start[plot + np.uint8(1)] - terms.start[plot]
    mean = sum_over_species(terms, plot, read, means, first, zero) * (1 / species)
    return np.exp(mean) if response.geometric else mean


@borrowing
def in_column(table_and_column: tuple[np.ndarray, Any], row: Any) -> float:
    table, column = table_and_column
    return table[row, column]
