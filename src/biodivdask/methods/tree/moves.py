"""What moving each candidate species into a new group would do to the residuals.

While a group is split, each motif that holds it has three parts: plots with species that stay,
plots with species that have moved, and plots with both. A move takes some of the plots that hold
the candidate to another part, and changes nothing outside the motif. So each candidate's means
are the present ones, corrected for those plots. Candidates are then scored side by side, one to a
vector lane; the arithmetic of a lane does not depend on the others. A "plot" here stands for all
the plots of one composition.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiled.kernels import borrowing, kernel
from ..compiled.lanes import DOUBLES, load, multiply_add, store
from ..compiled.rows import double_rows
from .means import Response, in_column, motif_mean
from .model import Level
from .motifs import INDEX, Lists, MotifCells, span

STAYED, BOTH, MOVED = 0, 1, 2
ELSEWHERE = 3  # a species of another group
PARTS = 3
BLOCK = DOUBLES - 1  # the last lane moves nothing, and gives the present RSS


def rss_changes(
    level: Level, staying: np.ndarray, moved: np.ndarray, block: slice = slice(None)
) -> np.ndarray:
    """The change in 1 - R² if each species of `staying[block]` alone joins `moved`."""
    candidates = staying[block]
    side = np.full(len(level.group), ELSEWHERE, np.uint8)
    side[staying], side[moved] = STAYED, MOVED
    slot = np.full(len(level.group), -1)
    slot[candidates] = np.arange(len(candidates))
    changes = np.zeros(len(candidates))
    for response in level.responses:
        _add_changes(level.motifs, level.cells, level.terms, response, side, slot, changes)
    return changes


class _Scratch(NamedTuple):
    # By plot
    before: np.ndarray
    after: np.ndarray  # its part if one more of its species moves
    stayers: np.ndarray
    # By part and cell of one motif. Part a to part b is kind of move a + b - 1.
    sums: np.ndarray
    counts: np.ndarray
    moving_sums: np.ndarray
    moving_counts: np.ndarray
    means: np.ndarray
    # By lane
    movers: Lists
    rss: np.ndarray


@kernel
def _add_changes(
    motifs: Lists,
    cells: MotifCells,
    terms: MotifCells,
    response: Response,
    side: np.ndarray,
    slot: np.ndarray,
    changes: np.ndarray,
) -> None:
    plots, rows = len(motifs.item), PARTS * len(side)
    scratch = _Scratch(
        np.empty(plots, np.uint8),
        np.empty(plots, np.uint8),
        np.empty(plots, INDEX),
        np.empty(rows),
        np.empty(rows),
        double_rows(rows),
        double_rows(rows),
        double_rows(rows),
        Lists(np.zeros(DOUBLES, INDEX), np.empty(BLOCK * plots, INDEX)),
        double_rows(2),
    )
    candidates = np.empty(len(side), INDEX)
    for motif in range(len(motifs.start) - 1):
        first, end = motifs.start[motif], motifs.start[motif + 1]
        if end - first == 1:  # a lone plot is its own mean in any part
            continue
        found = 0
        for cell in range(cells.of_motif.start[motif], cells.of_motif.start[motif + 1]):
            candidates[found] = cell
            found += slot[cells.of_motif.item[np.uint64(cell)]] >= 0
        if not found:
            continue
        width = np.int64(terms.of_motif.start[motif + 1] - terms.of_motif.start[motif])
        _assign_parts(cells, motif, first, end, side, scratch)
        _sum_parts(terms.of_plot, response, first, end, width, scratch)
        for block in range(0, found, BLOCK):
            lanes = min(BLOCK, found - block)
            for lane in range(lanes):
                _find_movers(cells.plots, candidates[block + lane], lane, scratch)
                _sum_movers(terms.of_plot, response, lane, width, scratch)
            _means_after_moves(width, scratch)
            _rss_in_old_parts(terms.of_plot, response, first, end, width, scratch)
            for lane in range(lanes):
                change = scratch.rss[0, lane] - scratch.rss[0, BLOCK]
                change += _rss_of_moving(terms.of_plot, response, lane, width, scratch)
                species = cells.of_motif.item[candidates[block + lane]]
                changes[slot[species]] += response.weight * change


@borrowing
def _assign_parts(
    cells: MotifCells, motif: int, first: int, end: int, side: np.ndarray, scratch: _Scratch
) -> None:
    before, after, stayers, plots = scratch.before, scratch.after, scratch.stayers, cells.plots
    for p in range(np.uint64(first), np.uint64(end)):
        before[p], stayers[p] = STAYED, 0
    for cell in range(cells.of_motif.start[motif], cells.of_motif.start[motif + 1]):
        where = side[cells.of_motif.item[cell]]
        if where == STAYED:
            for e in span(plots, cell):
                stayers[plots.item[e]] += 1
        elif where == MOVED:
            for e in span(plots, cell):
                before[plots.item[e]] = BOTH
    for p in range(np.uint64(first), np.uint64(end)):
        before[p] = before[p] if stayers[p] else MOVED
        after[p] = BOTH if stayers[p] > 1 else MOVED


@borrowing
def _sum_parts(
    terms: Lists, response: Response, first: int, end: int, width: int, scratch: _Scratch
) -> None:
    sums, counts = scratch.sums, scratch.counts
    for row in range(PARTS * width):
        sums[row] = counts[row] = 0
    for p in range(np.uint64(first), np.uint64(end)):
        value, plots = response.summed[p], response.plots[p]
        part = np.uint64(scratch.before[p] * width)
        for e in span(terms, p):
            row = part + terms.item[e]
            sums[row] += value
            counts[row] += plots


@borrowing
def _find_movers(plots: Lists, cell: int, lane: int, scratch: _Scratch) -> None:
    movers = scratch.movers
    count = np.uint64(movers.start[lane])
    for e in span(plots, cell):
        p = plots.item[e]
        movers.item[count] = p
        count += np.uint64(scratch.before[p] != scratch.after[p])
    movers.start[lane + 1] = count


@borrowing
def _sum_movers(terms: Lists, response: Response, lane: int, width: int, scratch: _Scratch) -> None:
    sums, counts, column = scratch.moving_sums, scratch.moving_counts, np.uint64(lane)
    for m in span(scratch.movers, lane):
        p = scratch.movers.item[m]
        value, plots = response.summed[p], response.plots[p]
        kind = np.uint64((np.int64(scratch.before[p] + scratch.after[p]) - 1) * width)
        for e in span(terms, p):
            row = kind + terms.item[e]
            sums[row, column] += value
            counts[row, column] += plots


@borrowing
def _means_after_moves(width: int, scratch: _Scratch) -> None:
    for cell in range(width):
        sums = _after_moves(scratch.sums, scratch.moving_sums, cell, width)
        counts = _after_moves(scratch.counts, scratch.moving_counts, cell, width)
        store(scratch.means, cell, sums[STAYED] / np.maximum(counts[STAYED], 1))
        store(scratch.means, width + cell, sums[BOTH] / np.maximum(counts[BOTH], 1))
        store(scratch.means, 2 * width + cell, sums[MOVED] / np.maximum(counts[MOVED], 1))


@borrowing
def _after_moves(present: np.ndarray, moving: np.ndarray, cell: int, width: int) -> Any:
    """A cell's totals in the three parts. Clears `moving` for the next block."""
    stayed, both, moved = cell, width + cell, 2 * width + cell
    to_both, across, from_both = load(moving, stayed), load(moving, both), load(moving, moved)
    for row in stayed, both, moved:
        store(moving, row, to_both - to_both)
    return (
        (to_both + across) * -1 + present[stayed],
        to_both - from_both + present[both],
        across + from_both + present[moved],
    )


@borrowing
def _rss_in_old_parts(
    terms: Lists, response: Response, first: int, end: int, width: int, scratch: _Scratch
) -> None:
    """With each lane's new means, but every plot still where it was."""
    rss = zero = load(scratch.rss, 1)
    for p in range(np.uint64(first), np.uint64(end)):
        part = np.uint64(scratch.before[p] * width)
        fitted = motif_mean(terms, response, p, _in_lanes, scratch.means, part, zero)
        residual = fitted - response.target[p]
        rss = multiply_add(residual * response.plots[p], residual, rss)
    store(scratch.rss, 0, rss)


@borrowing
def _rss_of_moving(
    terms: Lists, response: Response, lane: int, width: int, scratch: _Scratch
) -> float:
    means, change = (scratch.means, np.uint64(lane)), 0.0
    for m in span(scratch.movers, lane):
        p = scratch.movers.item[m]
        left, joined = np.uint64(scratch.before[p] * width), np.uint64(scratch.after[p] * width)
        old = motif_mean(terms, response, p, in_column, means, left, 0.0)
        new = motif_mean(terms, response, p, in_column, means, joined, 0.0)
        change += response.plots[p] * (new - old) * (new + old - 2 * response.target[p])
    return change


@borrowing
def _in_lanes(means: np.ndarray, row: Any) -> Any:
    return load(means, row)
