"""The motif model: a plot's function from that of the plots that hold the same groups."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..compiled.kernels import kernel
from .assemblages import Assemblages
from .means import PAPERS_AVERAGING, Averaging, Response, in_column, sum_over_species
from .motifs import Lists, MotifCells, cells_of

TIE = 1e-10  # differences smaller than this share of the total sum of squares are rounding


@dataclass(frozen=True)
class MotifModel:
    assemblages: Assemblages
    observed: np.ndarray  # (function, plot)
    weights: np.ndarray  # of the functions; they add up to 1
    averaging: Averaging = PAPERS_AVERAGING

    @property
    def content(self) -> tuple[object, ...]:
        """All that defines it, for a hash."""
        return self.assemblages.species_of_plot, self.observed, self.weights, self.averaging

    def of_species(self, kept: np.ndarray) -> MotifModel:
        return replace(self, assemblages=Assemblages(self.assemblages.presence[:, kept]))

    def of_plots(self, kept: np.ndarray) -> MotifModel:
        assemblages = Assemblages(self.assemblages.presence[kept])
        return replace(self, assemblages=assemblages, observed=self.observed[:, kept])

    def to_mean_scale(self, values: np.ndarray) -> np.ndarray:
        return np.log(values) if self.averaging.geometric else values

    def from_mean_scale(self, values: np.ndarray) -> np.ndarray:
        return np.exp(values) if self.averaging.geometric else values

    @cached_property
    def centre(self) -> np.ndarray:
        return self.to_mean_scale(self.observed).mean(axis=1, keepdims=True)

    @cached_property
    def centred(self) -> np.ndarray:
        """What is averaged. Centring keeps the digits of a function that is far from zero."""
        return np.ascontiguousarray(self.to_mean_scale(self.observed) - self.centre)

    @cached_property
    def responses(self) -> list[Response]:
        distinct, targets = self.assemblages.distinct, self.from_mean_scale(self.centred)
        weights = np.nan_to_num(self.weights / total_squares(targets))
        functions = distinct.sums(self.centred), distinct.means(targets), weights
        return [
            Response(distinct.plots, summed, target, self.averaging.geometric, weight)
            for summed, target, weight in zip(*functions, strict=True)
        ]


def total_squares(values: np.ndarray) -> np.ndarray:
    """Of each row about its mean; NaN if the row does not vary."""
    if values.size == 0:
        return np.full(len(values), np.nan)
    squares = np.square(values - values.mean(axis=1, keepdims=True)).sum(axis=1)
    return np.where(varies(values), squares, np.nan)


def varies(values: np.ndarray) -> np.ndarray:
    """Whether each row varies by more than the rounding of an average."""
    return np.ptp(values, axis=1) > 1e-14 * np.abs(values).max(axis=1)


class Level:
    """The model under one partition of the species. Groups count from 0."""

    def __init__(self, model: MotifModel, group: np.ndarray) -> None:
        self.model, self.group, self.sigma = model, group, int(group.max()) + 1
        distinct = model.assemblages.distinct
        self.motifs = distinct.motifs(group)
        self.cells = self.terms = cells_of(self.motifs, distinct.species, len(group))
        if not model.averaging.by_species:
            self.terms = cells_of(self.motifs, distinct.as_one_species, 1)

    @cached_property
    def responses(self) -> list[Response]:
        return [response.reordered(self.motifs.item) for response in self.model.responses]

    @property
    def motif_count(self) -> int:
        return int(np.count_nonzero(np.diff(self.cells.of_motif.start)))

    def estimates(self, known: np.ndarray | None = None) -> np.ndarray:
        """Modelled and predicted values by function and plot, from the `known` plots; or NaN.

        A plot's predicted value never rests on its own function.
        """
        model, composition = self.model, self.model.assemblages.distinct.of_plot
        known = np.ones(len(composition), bool) if known is None else known
        both = [_estimates(self.motifs, self.terms, composition, v, known) for v in model.centred]
        return model.from_mean_scale(np.stack(both, axis=1) + model.centre)


@kernel
def _estimates(
    motifs: Lists, terms: MotifCells, composition: np.ndarray, values: np.ndarray, known: np.ndarray
) -> np.ndarray:
    own = np.zeros((len(motifs.item), 2))
    for plot in range(len(values)):
        own[composition[plot], 0] += values[plot] * known[plot]
        own[composition[plot], 1] += known[plot]
    # By cell, with or without one of its plots: the mean, that plot's weight, and 1 if any remain.
    cells = len(terms.of_motif.item)
    means, weights, occupied = np.zeros((cells, 2)), np.zeros((cells, 2)), np.zeros((cells, 2))
    for cell in range(cells):
        total = count = 0.0
        for p in terms.plots.item[terms.plots.start[cell] : terms.plots.start[cell + 1]]:
            total += own[motifs.item[p], 0]
            count += own[motifs.item[p], 1]
        for left_out in range(2):
            if count > left_out:
                means[cell, left_out] = total / (count - left_out)
                weights[cell, left_out] = left_out / (count - left_out)
                occupied[cell, left_out] = 1

    # By composition, with or without one of its plots: the estimate, and that plot's weight in it.
    estimate, leverage = np.empty((len(own), 2)), np.empty((len(own), 2))
    for motif in range(len(motifs.start) - 1):
        first = np.uint64(terms.of_motif.start[motif])
        for p in range(motifs.start[motif], motifs.start[motif + 1]):
            for left_out in range(2):
                total = sum_over_species(terms.of_plot, p, in_column, (means, left_out), first, 0.0)
                weight = sum_over_species(
                    terms.of_plot, p, in_column, (weights, left_out), first, 0.0
                )
                count = sum_over_species(
                    terms.of_plot, p, in_column, (occupied, left_out), first, 0.0
                )
                estimate[motifs.item[p], left_out] = total / count
                leverage[motifs.item[p], left_out] = weight / count

    estimates = np.empty((2, len(values)))
    for plot in range(len(values)):
        at = composition[plot], np.int64(known[plot])
        estimates[0, plot] = estimate[composition[plot], 0]
        estimates[1, plot] = estimate[at] - leverage[at] * values[plot]
    return estimates
