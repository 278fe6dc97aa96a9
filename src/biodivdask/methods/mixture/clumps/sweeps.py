"""Gibbs sweeps: each cell's clumps, their communities, what each plot expects, and phi."""

from typing import Any

import numpy as np

from ...compiled.gammas import draw_gammas
from ...compiled.kernels import apart, helper, kernel
from ...compiled.lanes import f32, load, store, total, width
from ...compiled.logarithms import quick_log
from ...compiled.randoms import Randoms
from .model import Records
from .priors import draw_beta, draw_priors_of_plots
from .seating import seat
from .state import State, add

TABLES_EVERY, BETA_EVERY = 2, 4  # sweeps
LEAST_PHI = 1e-15


@kernel
def sweep(
    cells: Records,
    way: Any,
    state: State,
    randoms: Randoms,
    rng: np.random.Generator,
    sweeps: int,
    learning: bool,
    learning_priors: bool,
) -> None:
    """Without `learning` only the plots change, as when they are folded in."""
    for number in range(sweeps):
        complete_phi(cells, state)
        _draw_hidden(cells, state, rng)
        _draw_clumps(cells, way, state, randoms, rng)
        at_tables = number % TABLES_EVERY == 0
        seat(cells, state, randoms, at_tables)
        if learning:
            _count_by_species(state)
            way.learn(cells, state.clumps, state.by_species, rng)
            draw_priors_of_plots(state, rng, learning_priors and at_tables)
        _draw_intensity(state, randoms)
        if learning:
            _add_unsurveyed(cells, state, rng)
            if learning_priors and number % BETA_EVERY == 0:
                draw_beta(state, rng)
            _draw_phi(state, randoms)


@apart
def complete_phi(cells: Records, state: State) -> None:
    """Work out the gaps' rows, and the logs."""
    species = len(state.by_species)
    for gap in range(len(cells.gap_starts) - 1):
        hidden = load(state.live, 0) * 0
        for at in range(cells.gap_starts[gap], cells.gap_starts[gap + 1]):
            hidden = hidden + load(state.phi, cells.gap_species[at])
        store(state.phi, species + gap, hidden)
    for s in range(len(state.phi)):
        store(state.log_phi, s, quick_log(load(state.phi, s)))


@helper
def _draw_hidden(cells: Records, state: State, rng: np.random.Generator) -> None:
    for plot in range(len(cells.gap)):
        if cells.gap[plot]:
            phi = load(state.phi, len(state.by_species) + cells.gap[plot])
            state.hidden[plot] = rng.poisson(np.float64(total(load(state.intensity, plot) * phi)))
        state.totals[plot] = state.hidden[plot]


@apart
def _draw_clumps(
    cells: Records, way: Any, state: State, randoms: Randoms, rng: np.random.Generator
) -> None:
    for cell in cells.by_value:
        plot, species = cells.plot[cell], cells.species[cell]
        expected = total(load(state.intensity, plot) * load(state.phi, species))
        state.clumps[cell] = way.draw_clumps(cells, cell, np.float64(expected), randoms, rng)
    for cell in range(np.uint64(len(state.clumps))):
        state.totals[cells.plot[cell]] += state.clumps[cell]


@apart
def _count_by_species(state: State) -> None:
    for s in range(len(state.by_species)):
        state.by_species[s] = 0
        for k in range(len(state.tables)):
            state.by_species[s] += state.of_species[s, k]


@helper
def _draw_intensity(state: State, randoms: Randoms) -> None:
    alpha, shape, mean = load(state.alpha, 0), state.prior_of_n[0], state.prior_of_n[1]
    n = np.empty(len(state.totals), np.float32)
    for plot in range(len(n)):
        store(state.intensity, plot, load(state.in_plot, plot) + alpha)
        n[plot] = shape + state.totals[plot]
    draw_gammas(randoms, state.intensity.view(np.float32), width(alpha), len(state.tables))
    draw_gammas(randoms, n, 1, 1)
    scale = f32(1 / (1 + shape / mean))
    for plot in range(len(n)):
        weights = load(state.intensity, plot)
        store(state.intensity, plot, weights * (n[plot] * scale / total(weights)))


@helper
def _add_unsurveyed(cells: Records, state: State, rng: np.random.Generator) -> None:
    """To each species, the clumps that it would have had where it was not surveyed."""
    species, gaps = len(state.by_species), len(cells.gap_starts) - 1
    if gaps == 1:
        return
    for row in range(len(state.exposure)):
        store(state.exposure, row, load(state.live, 0) * 0)
    for plot in range(len(cells.gap)):
        add(state.exposure, species + cells.gap[plot], load(state.intensity, plot))
    for gap in range(gaps):
        for at in range(cells.gap_starts[gap], cells.gap_starts[gap + 1]):
            add(state.exposure, cells.gap_species[at], load(state.exposure, species + gap))
    for s in range(species):
        for k in range(len(state.tables)):
            expected = np.float64(state.exposure[s].lanes[k] * state.phi[s].lanes[k])
            state.of_species[s, k] += rng.poisson(expected)


@helper
def _draw_phi(state: State, randoms: Randoms) -> None:
    species, live = len(state.by_species), load(state.live, 0)
    phi, k = state.phi[:species], len(state.tables)
    for s in range(species):
        for c in range(k):
            phi[s].lanes[c] = state.of_species[s, c] + state.beta[0]
    draw_gammas(randoms, phi.view(np.float32), width(live), k)
    sums = live * 0
    for s in range(species):
        sums = sums + load(state.phi, s)
    for s in range(species):
        store(state.phi, s, np.maximum(load(state.phi, s) / sums, LEAST_PHI) * live)
