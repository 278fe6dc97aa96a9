"""The motif model: a plot's function from that of the plots that hold the same groups."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..compiled.kernels import kernel
from .motifs import INDEX, Cells, Lists, cells_of, lists_of, plots_by_motif

TIE = 1e-10  # differences smaller than this share of the total sum of squares are rounding


class Assemblages:
    """Which plot holds which species, in the forms that the kernels read."""

    def __init__(self, presence: sparse.csr_array) -> None:
        self.presence = presence
        self.plots, self.species = presence.shape
        self.richness = np.diff(presence.indptr)
        self.species_of_plot, self.plots_of_species = lists_of(presence), lists_of(presence.tocsc())
        # Loops over a plot's species are as long as the last one, so they are predicted well.
        self._by_richness = np.argsort(self.richness, kind="stable").astype(INDEX)

    def motifs(self, group: np.ndarray) -> Lists:
        return plots_by_motif(self.plots_of_species, group, self._by_richness)

    @cached_property
    def as_one_species(self) -> Lists:
        """Motif means are species means with every species taken for the same one."""
        return lists_of(sparse.csr_array(self.richness[:, None]))


@dataclass(frozen=True)
class Model:
    assemblages: Assemblages
    observed: np.ndarray  # (function, plot)
    weights: np.ndarray  # of the functions; they add up to 1
    species_means: bool = True
    geometric: bool = False

    def of_species(self, kept: np.ndarray) -> "Model":
        return replace(self, assemblages=Assemblages(self.assemblages.presence[:, kept]))

    def of_plots(self, kept: np.ndarray) -> "Model":
        assemblages = Assemblages(self.assemblages.presence[kept])
        return replace(self, assemblages=assemblages, observed=self.observed[:, kept])

    def to_mean_scale(self, values: np.ndarray) -> np.ndarray:
        return np.log(values) if self.geometric else values

    def from_mean_scale(self, values: np.ndarray) -> np.ndarray:
        return np.exp(values) if self.geometric else values

    @cached_property
    def centre(self) -> np.ndarray:
        return self.to_mean_scale(self.observed).mean(axis=1, keepdims=True)

    @cached_property
    def centred(self) -> np.ndarray:
        """What is averaged. Centring keeps the digits of a function that is far from zero."""
        return np.ascontiguousarray(self.to_mean_scale(self.observed) - self.centre)

    @cached_property
    def rss_weights(self) -> np.ndarray:
        """Turn each function's RSS, in centred units, into its part of 1 - R²."""
        total = total_squares(self.from_mean_scale(self.centred))
        return np.nan_to_num(self.weights / total)


def total_squares(values: np.ndarray) -> np.ndarray:
    """Of each row about its mean; NaN if the row does not vary."""
    if values.size == 0:
        return np.full(len(values), np.nan)
    squares = np.square(values - values.mean(axis=1, keepdims=True)).sum(axis=1)
    return np.where(varies(values), squares, np.nan)


def varies(values: np.ndarray) -> np.ndarray:
    """Whether each row varies by more than the rounding of an average."""
    return np.ptp(values, axis=1) > 1e-14 * np.abs(values).max(axis=1)


class Response(NamedTuple):
    """One function, in the order of a level's plots."""

    averaged: np.ndarray
    target: np.ndarray  # what the residuals are taken from
    geometric: bool
    weight: float


class Level:
    """The model under one partition of the species. Groups count from 0."""

    def __init__(self, model: Model, group: np.ndarray) -> None:
        self.model, self.group, self.sigma = model, group, int(group.max()) + 1
        plots = model.assemblages
        self.motifs = plots.motifs(group)
        self.cells = self.terms = cells_of(self.motifs, plots.species_of_plot, plots.species)
        if not model.species_means:
            self.terms = cells_of(self.motifs, plots.as_one_species, 1)
        centred = model.centred.take(self.motifs.item, axis=1)
        self.responses = [
            Response(values, model.from_mean_scale(values), model.geometric, weight)
            for values, weight in zip(centred, model.rss_weights, strict=True)
        ]

    @property
    def motif_count(self) -> int:
        return int(np.count_nonzero(np.diff(self.cells.of_motif.start)))

    def estimates(self, known: np.ndarray | None = None) -> np.ndarray:
        """Modelled and predicted values by function and plot, from the `known` plots; or NaN.

        A plot's predicted value never rests on its own function.
        """
        order = self.motifs.item
        used = np.ones(len(order)) if known is None else known[order].astype(float)
        both = [_estimates(self.motifs, self.terms, r.averaged, used) for r in self.responses]
        return self.model.from_mean_scale(np.stack(both, axis=1) + self.model.centre)


@kernel
def _estimates(motifs: Lists, terms: Cells, values: np.ndarray, used: np.ndarray) -> np.ndarray:
    sums, counts = np.zeros(len(terms.of_motif.item)), np.zeros(len(terms.of_motif.item))
    for cell in range(len(sums)):
        total = count = 0.0
        for p in terms.plots.item[terms.plots.start[cell] : terms.plots.start[cell + 1]]:
            total += values[p] * used[p]
            count += used[p]
        sums[cell], counts[cell] = total, count
    estimates = np.empty((2, len(values)))
    for motif in range(len(motifs.start) - 1):
        first = terms.of_motif.start[motif]
        for p in range(motifs.start[motif], motifs.start[motif + 1]):
            for left_out in range(2):
                own = left_out * used[p]
                total = count = 0.0
                for e in range(terms.of_plot.start[p], terms.of_plot.start[p + 1]):
                    cell = first + terms.of_plot.item[np.uint64(e)]
                    if counts[cell] > own:
                        total += (sums[cell] - own * values[p]) / (counts[cell] - own)
                        count += 1
                estimates[left_out, motifs.item[p]] = total / count
    return estimates
