"""Drawing each clump's community: first alone, and then with the others at its table.

Real plots are often nearly all one community, and could not change it a clump at a time. With
theta summed out, a plot's clumps of community k sit at the tables of a Chinese restaurant with
parameter alpha[k]. Given who sits with whom, each table's community is an independent draw, in
proportion to alpha times the product of its clumps' phi (Swendsen and Wang 1987).
"""

from typing import NamedTuple

import numpy as np

from ...compiled.kernels import apart, borrowing, helper
from ...compiled.lanes import (
    NARROWEST,
    count_below,
    f32,
    highest,
    load,
    store,
    total_down_columns,
    width,
)
from ...compiled.logarithms import quick_exp, quick_log
from ...compiled.randoms import Randoms, uniform
from .model import Records
from .state import State, add

BLOCK = 256  # clumps that go through each step together, which keeps the processor busy
AHEAD = 4  # clumps that are listed for any cell, to spare a branch on their number
_NEVER = -1e30  # the log weight of the padding


class _Room(NamedTuple):
    """The clumps of a block of plots."""

    plot: np.ndarray  # by clump
    species: np.ndarray  # by clump
    community: np.ndarray  # by clump
    table: np.ndarray  # by clump
    seated: np.ndarray  # by community: its clumps so far in a plot
    seats: np.ndarray  # by community and place among those: the table
    weights: np.ndarray  # by clump or table, in lanes
    of_table: np.ndarray  # by table: its community


@helper
def seat(cells: Records, state: State, randoms: Randoms, at_tables: bool) -> None:
    most, k = 0, len(state.tables)
    for clumps in state.totals:
        most = max(most, clumps)
    size = BLOCK + most + AHEAD
    room = _Room(
        np.empty(size, np.uint32),
        np.empty(size, np.uint32),
        np.empty(size, np.uint32),
        np.empty(size, np.uint32),
        np.empty(k, np.uint32),
        np.empty((k, most), np.uint32),
        np.empty(size, state.phi.dtype),
        np.empty(size, np.uint32),
    )
    _seat_plots(cells, state, room, randoms, at_tables)


@apart
def _seat_plots(
    cells: Records, state: State, room: _Room, randoms: Randoms, at_tables: bool
) -> None:
    for k in range(len(state.tables)):
        state.tables[k] = 0
        for s in range(len(state.of_species)):
            state.of_species[s, k] = 0
    first, clumps = np.int64(0), np.uint64(0)
    for plot in range(len(state.totals)):
        store(state.in_plot, plot, load(state.live, 0) * 0)
        for cell in range(cells.starts[plot], cells.starts[plot + 1]):
            clumps = _list(room, clumps, plot, cells.species[cell], state.clumps[cell])
        gap = len(state.by_species) + cells.gap[plot]
        clumps = _list(room, clumps, plot, gap, state.hidden[plot])
        if clumps >= BLOCK or plot + 1 == len(state.totals):
            _draw_alone(state, room, clumps, randoms)
            if at_tables:
                tables = _draw_tables(state, room, first, plot + 1, randoms)
                _draw_together(state, room, clumps, tables, randoms)
            for clump in range(clumps):
                k = room.community[clump]
                state.of_species[room.species[clump], k] += 1
                state.in_plot[room.plot[clump]].lanes[k] += f32(1)
            first, clumps = np.int64(plot + 1), np.uint64(0)


@borrowing
def _list(room: _Room, listed: np.uint64, plot: int, species: int, clumps: int) -> np.uint64:
    for more in range(AHEAD):
        room.plot[listed + np.uint64(more)], room.species[listed + np.uint64(more)] = plot, species
    end = listed + np.uint64(clumps)
    for clump in range(listed + np.uint64(AHEAD), end):
        room.plot[clump], room.species[clump] = plot, species
    return end


@borrowing
def _draw_alone(state: State, room: _Room, clumps: int, randoms: Randoms) -> None:
    for clump in range(clumps):
        weights = load(state.intensity, room.plot[clump]) * load(state.phi, room.species[clump])
        store(room.weights, clump, total_down_columns(weights))
    _choose(state, room.weights, clumps, room.community, randoms)


@borrowing
def _choose(
    state: State, totals: np.ndarray, rows: int, chosen: np.ndarray, randoms: Randoms
) -> None:
    """A community for each row. Only rounding could choose the padding."""
    lanes, last = width(load(totals, 0)), np.uint64(len(state.tables) - 1)
    height = np.uint64(lanes // NARROWEST)
    for row in range(rows):
        target = totals[row].lanes[lanes - 1] * uniform(randoms)
        column, level = divmod(np.uint64(count_below(load(totals, row), target)), height)
        chosen[row] = min(level * np.uint64(NARROWEST) + column, last)


@borrowing
def _draw_tables(state: State, room: _Room, first: int, end: int, randoms: Randoms) -> np.uint64:
    """Each earlier clump of the community offers a seat beside it, and alpha a new table."""
    clump, tables = np.uint64(0), np.uint64(0)
    for plot in range(first, end):
        for k in range(len(room.seated)):
            room.seated[k] = 0
        for _ in range(state.totals[plot]):
            k = room.community[clump]
            others = room.seated[k]
            room.seated[k] += 1
            ticket = uniform(randoms) * (f32(others) + state.alpha[0].lanes[k])
            beside = min(np.uint32(ticket), others)
            room.seats[k, others] = tables
            room.table[clump] = room.seats[k, others] = room.seats[k, beside]
            tables += np.uint64(beside == others)
            clump += np.uint64(1)
    return tables


@borrowing
def _draw_together(state: State, room: _Room, clumps: int, tables: int, randoms: Randoms) -> None:
    log_alpha = quick_log(load(state.alpha, 0)) - (load(state.live, 0) - 1) * _NEVER
    for table in range(tables):
        store(room.weights, table, log_alpha)
    for clump in range(clumps):
        add(room.weights, room.table[clump], load(state.log_phi, room.species[clump]))
    for table in range(tables):
        log_weights = load(room.weights, table)
        store(room.weights, table, np.maximum(log_weights - highest(log_weights), -60))
    for table in range(tables):
        store(room.weights, table, quick_exp(load(room.weights, table)))
    for table in range(tables):
        store(room.weights, table, total_down_columns(load(room.weights, table)))
    _choose(state, room.weights, tables, room.of_table, randoms)
    for table in range(tables):
        state.tables[room.of_table[table]] += 1
    for clump in range(clumps):
        room.community[clump] = room.of_table[room.table[clump]]
