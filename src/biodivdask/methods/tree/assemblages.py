"""Which plot holds which species, in the forms that the kernels read."""

from functools import cached_property

import numpy as np
from scipy import sparse

from .motifs import INDEX, Lists, lists_of, motif_numbers, plots_by_motif


class Assemblages:
    """Plots of one composition always share a model value, so the kernels take them as one."""

    def __init__(self, presence: sparse.csr_array) -> None:
        self.presence = presence
        self.plots, self.species = presence.shape
        self.richness = np.diff(presence.indptr)

    @property
    def species_of_plot(self) -> Lists:
        return lists_of(self.presence)

    @cached_property
    def distinct(self) -> Compositions:
        return Compositions(self.presence)

    def motif_of_plot(self, group: np.ndarray) -> np.ndarray:
        return motif_numbers(self.distinct.motifs(group))[self.distinct.of_plot]


class Compositions:
    """The distinct sets of species, numbered as they first appear."""

    def __init__(self, presence: sparse.csr_array) -> None:
        plots, species = presence.shape
        self.of_species = lists_of(presence.tocsc())
        alike = plots_by_motif(self.of_species, np.arange(species), np.arange(plots, dtype=INDEX))
        self.of_plot, self.first_plot = by_first_appearance(motif_numbers(alike))
        self.plots = np.bincount(self.of_plot).astype(float)
        if len(self.first_plot) < plots:
            presence = presence[self.first_plot]
            self.of_species = lists_of(presence.tocsc())
        self.species, self._richness = lists_of(presence), np.diff(presence.indptr)
        # Loops over a plot's species are as long as the last one, so they are predicted well.
        self._by_richness = np.argsort(self._richness, kind="stable").astype(INDEX)

    def motifs(self, group: np.ndarray) -> Lists:
        return plots_by_motif(self.of_species, group, self._by_richness)

    def sums(self, by_plot: np.ndarray) -> np.ndarray:
        """Rows of values by plot, added up by composition."""
        return np.array([np.bincount(self.of_plot, values) for values in by_plot])

    def means(self, by_plot: np.ndarray) -> np.ndarray:
        return means_by(self.of_plot, by_plot)

    @cached_property
    def as_one_species(self) -> Lists:
        """Motif means are species means with every species taken for the same one."""
        return lists_of(sparse.csr_array(self._richness[:, None]))


def means_by(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of each row of values, for each label from 0."""
    return np.array([np.bincount(labels, row) for row in values]) / np.bincount(labels)


def by_first_appearance(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels from 0 up, numbered anew as they first appear; and where each does."""
    first = np.full(labels.max(initial=-1) + 1, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    order = np.argsort(first)
    return np.argsort(order)[labels], first[order]
