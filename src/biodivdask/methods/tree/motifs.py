"""Sorting plots by motif: the set of groups that each one holds."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..compiled.kernels import inlined, kernel

INDEX = np.uint32  # unsigned, so that numba need not test each index for wrapping round


class Lists(NamedTuple):
    """List `i` is `item[start[i] : start[i + 1]]`."""

    start: np.ndarray
    item: np.ndarray


class MotifCells(NamedTuple):
    """A cell is one species in one motif. Plots are numbered in the order of their motifs."""

    of_motif: Lists  # the species of each cell
    of_plot: Lists  # cells, counted from the first of the plot's motif
    plots: Lists  # of each cell


@inlined
def span(lists: Lists, i: Any) -> range:
    """The places of list `i`. Adding a signed 1 to an unsigned index would make it a float."""
    return range(np.uint64(lists.start[i]), np.uint64(lists.start[i + np.uint8(1)]))


def lists_of(matrix: sparse.csr_array | sparse.csc_array) -> Lists:
    return Lists(matrix.indptr.astype(INDEX), matrix.indices.astype(INDEX))


def plots_by_motif(plots_of_species: Lists, group: np.ndarray, order: np.ndarray) -> Lists:
    """The plots of each motif that occurs. Within a motif they keep the given order."""
    species = np.argsort(group, kind="stable")
    return _plots_by_motif(plots_of_species, species, group[species].astype(np.int64), order)


@kernel
def _plots_by_motif(
    plots: Lists, species: np.ndarray, group: np.ndarray, order: np.ndarray
) -> Lists:
    # Each plot descends a trie, one step for each of its groups, so any number of groups fits.
    node, last_group = np.zeros(len(order), INDEX), np.full(len(order), -1, np.int32)
    child = np.zeros(len(plots.item) + 1, INDEX)
    nodes = first_of_group = 1
    for i in range(len(species)):
        if i and group[i] != group[i - 1]:
            first_of_group = nodes
        for plot in plots.item[plots.start[species[i]] : plots.start[species[i] + 1]]:
            if last_group[plot] != group[i]:
                last_group[plot] = group[i]
                if child[node[plot]] < first_of_group:
                    child[node[plot]] = nodes
                    nodes += 1
                node[plot] = child[node[plot]]

    place = np.zeros(nodes, INDEX)
    for plot in order:
        place[node[plot]] += 1
    start, motifs = np.zeros(len(order) + 1, INDEX), 0
    for leaf in range(nodes):
        if place[leaf]:
            start[motifs + 1] = start[motifs] + place[leaf]
            place[leaf] = start[motifs]
            motifs += 1
    ordered = np.empty(len(order), INDEX)
    for plot in order:
        ordered[place[node[plot]]] = plot
        place[node[plot]] += 1
    return Lists(start[: motifs + 1], ordered)


def motif_numbers(motifs: Lists) -> np.ndarray:
    """Each plot's motif, from the plots of each motif."""
    numbers = np.empty(len(motifs.item), np.int64)
    numbers[motifs.item] = np.repeat(np.arange(len(motifs.start) - 1), np.diff(motifs.start))
    return numbers


@kernel
def cells_of(motifs: Lists, species_of_plot: Lists, species: int) -> MotifCells:
    entries = len(species_of_plot.item)
    of_motif = Lists(np.zeros(len(motifs.start), INDEX), np.empty(entries, INDEX))
    of_plot = Lists(np.zeros(len(motifs.item) + 1, INDEX), np.empty(entries, INDEX))
    plots = Lists(np.zeros(entries + 1, INDEX), np.empty(entries, INDEX))
    cell_of, filled = np.full(species, -1), np.zeros(species, INDEX)
    cells = entry = 0
    for motif in range(len(motifs.start) - 1):
        first = cells
        for p in range(motifs.start[motif], motifs.start[motif + 1]):
            plot = motifs.item[p]
            for e in range(species_of_plot.start[plot], species_of_plot.start[plot + 1]):
                s = species_of_plot.item[np.uint64(e)]
                if cell_of[s] < first:
                    cell_of[s], of_motif.item[cells], filled[cells - first] = cells, s, 0
                    cells += 1
                cell = INDEX(cell_of[s] - first)
                of_plot.item[np.uint64(entry)] = cell
                filled[cell] += 1
                entry += 1
            of_plot.start[p + 1] = entry
        of_motif.start[motif + 1] = cells
        for c in range(first, cells):
            plots.start[c + 1] = plots.start[c] + filled[c - first]
            filled[c - first] = plots.start[c]
        for p in range(motifs.start[motif], motifs.start[motif + 1]):
            for e in range(of_plot.start[p], of_plot.start[p + 1]):
                cell = of_plot.item[np.uint64(e)]
                plots.item[filled[cell]] = p
                filled[cell] += 1
    return MotifCells(
        Lists(of_motif.start, of_motif.item[:cells].copy()),
        of_plot,
        Lists(plots.start[: cells + 1].copy(), plots.item),
    )
