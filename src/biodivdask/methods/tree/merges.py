"""The agglomerative search: merging groups two at a time, down to one."""

from typing import Any

import numpy as np

from ..compiled.kernels import inlined, kernel
from .means import Response, motif_mean
from .model import Level, MotifModel
from .motifs import Lists, MotifCells, span
from .splits import first_lowest


def trunk(model: MotifModel, start: np.ndarray) -> np.ndarray:
    """The partitions from one group up to `start`, numbered as a divisive tree's would be."""
    group = np.unique(start, return_inverse=True)[1]
    partitions = [group]
    while group.max() > 0:
        kept, merged = _best_merge(Level(model, group))
        group = np.where(group == merged, kept, group - (group > merged))
        partitions.append(group)
    numbered = [group]
    for finer in partitions[-2::-1]:
        numbered.append(_numbered_after(numbered[-1], finer))
    return np.array(numbered)


def _best_merge(level: Level) -> tuple[int, int]:
    # A motif's key is the XOR of its groups' keys. Two motifs share one with a chance of 2^-63.
    keys = np.random.default_rng(0).integers(2**63, size=level.sigma)
    changes = np.zeros((level.sigma, level.sigma))
    for response in level.responses:
        _add_changes(level.motifs, level.cells, level.terms, response, level.group, keys, changes)
    pairs = np.triu_indices(level.sigma, 1)
    best = first_lowest((changes + changes.T)[pairs])
    return pairs[0][best], pairs[1][best]


def _numbered_after(coarser: np.ndarray, finer: np.ndarray) -> np.ndarray:
    """The smaller side of the group that is split takes the next number."""
    parent = coarser[np.unique(finer, return_index=True)[1]]
    sides = np.flatnonzero(np.bincount(parent)[parent] == 2)[::-1]
    return np.where(finer == sides[np.bincount(finer)[sides].argmin()], parent.max() + 1, coarser)


@kernel
def _add_changes(
    motifs: Lists,
    cells: MotifCells,
    terms: MotifCells,
    response: Response,
    group: np.ndarray,
    keys: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Merging a and b pools only the motifs that differ in holding a, b or both."""
    count = len(motifs.start) - 1
    holds, key = np.zeros((count, len(keys)), np.bool_), np.zeros(count, np.int64)
    totals, rss = np.zeros((len(group), 2)), np.zeros(count + 1)  # motif -1 is none
    motif_with = {}
    for motif in range(count):
        for s in cells.of_motif.item[cells.of_motif.start[motif] : cells.of_motif.start[motif + 1]]:
            if not holds[motif, group[s]]:
                holds[motif, group[s]] = True
                key[motif] ^= keys[group[s]]
        motif_with[key[motif]] = motif
        rss[motif] = _pooled_rss((motif, -1, -1), motifs, terms, response, totals)
    for with_a in range(count):
        held = np.flatnonzero(holds[with_a])
        for b in np.flatnonzero(~holds[with_a]):
            with_both = _find(motif_with, key[with_a] ^ keys[b])
            for a in held:
                with_b = _find(motif_with, key[with_a] ^ keys[a] ^ keys[b])
                met_as_b = with_b >= 0 and b < a  # that motif's turn counts this pool
                if (with_b >= 0 or with_both >= 0) and not met_as_b:
                    pooled = _pooled_rss(
                        (with_a, with_b, with_both), motifs, terms, response, totals
                    )
                    apart = rss[with_a] + rss[with_b] + rss[with_both]
                    changes[a, b] += response.weight * (pooled - apart)


@inlined
def _pooled_rss(
    pool: tuple[int, int, int],
    motifs: Lists,
    terms: MotifCells,
    response: Response,
    totals: np.ndarray,
) -> float:
    """Of the plots of these motifs, as one motif. `totals` is scratch, zero before and after."""
    species, rss = terms.of_motif, 0.0
    for motif in pool:
        for cell in _span_if_any(species, motif):
            for e in span(terms.plots, cell):
                totals[species.item[cell], 0] += response.summed[terms.plots.item[e]]
                totals[species.item[cell], 1] += response.plots[terms.plots.item[e]]
    for motif in pool:
        for p in _span_if_any(motifs, motif):
            if len(span(terms.of_plot, p)):  # a plot with no species is in no merge
                means, first = (totals, species.item), np.uint64(species.start[motif])
                fitted = motif_mean(terms.of_plot, response, p, _pooled_mean, means, first, 0.0)
                rss += response.plots[p] * (fitted - response.target[p]) ** 2
    for motif in pool:
        for cell in _span_if_any(species, motif):
            totals[species.item[cell]] = 0
    return rss


@inlined
def _pooled_mean(totals_and_species: tuple[np.ndarray, np.ndarray], cell: Any) -> float:
    totals, species = totals_and_species
    return totals[species[cell], 0] / totals[species[cell], 1]


@inlined
def _find(motif_with: dict[int, int], key: int) -> int:
    return motif_with[key] if key in motif_with else -1  # noqa: SIM401  # numba's get may be None


@inlined
def _span_if_any(lists: Lists, i: int) -> range:
    return range(np.int64(lists.start[i]), np.int64(lists.start[i + 1]) if i >= 0 else 0)
