"""Gibbs sweeps: each cell's clumps, their communities, what each plot expects, and phi."""

from typing import Any

import numpy as np

from ...compiled.kernels import apart, helper, kernel
from ...compiled.lanes import f32, load, quick_log, store, total
from ...compiled.randoms import Randoms, draw_gammas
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
            way.learn(cells, state.clumps, state.by_species, rng)
            draw_priors_of_plots(state, rng, learning_priors and at_tables)
        _draw_intensity(state, randoms, rng)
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
    for s in range(len(state.by_species)):
        state.by_species[s] = 0
    for cell in range(np.uint64(len(state.clumps))):
        plot, species = cells.plot[cell], cells.species[cell]
        expected = total(load(state.intensity, plot) * load(state.phi, species))
        state.clumps[cell] = way.draw_clumps(cells, cell, np.float64(expected), randoms, rng)
    for cell in range(np.uint64(len(state.clumps))):
        state.totals[cells.plot[cell]] += state.clumps[cell]
        state.by_species[cells.species[cell]] += state.clumps[cell]


@helper
def _draw_intensity(state: State, randoms: Randoms, rng: np.random.Generator) -> None:
    live, shape, mean = load(state.live, 0), state.prior_of_n[0], state.prior_of_n[1]
    alpha = load(state.alpha, 0) - (live - 1) * 100  # the padding's draws are then never refused
    draw_gammas(randoms, state.in_plot, alpha, state.intensity)
    for plot in range(len(state.in_plot)):
        n = rng.standard_gamma(shape + state.totals[plot]) / (1 + shape / mean)
        weights = load(state.intensity, plot) * live
        store(state.intensity, plot, weights * (f32(n) / total(weights)))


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
        for k in range(len(state.identity)):
            expected = np.float64(state.exposure[s].lanes[k] * state.phi[s].lanes[k])
            state.of_species[s, k] += rng.poisson(expected)


@helper
def _draw_phi(state: State, randoms: Randoms) -> None:
    species, live = len(state.by_species), load(state.live, 0)
    counts = state.exposure[:species]
    for s in range(species):
        store(counts, s, (live - 1) * -100)
        for k in range(len(state.identity)):
            counts[s].lanes[k] = state.of_species[s, k]
    draw_gammas(randoms, counts, live * 0 + state.beta[0], state.phi)
    sums = live * 0
    for s in range(species):
        sums = sums + load(state.phi, s)
    for s in range(species):
        store(state.phi, s, np.maximum(load(state.phi, s) / sums, LEAST_PHI) * live)
