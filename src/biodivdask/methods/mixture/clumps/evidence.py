"""A plot's probability, with its theta, N and clumps summed out by importance sampling.

Given n, a plot's clumps by community, its intensity g = N theta has the prior's density times
exp(n . log g - N) over a constant. A chain gives likely n, and the proposal is an even mix
of those distributions. Each is flattened, since a chain's n knows more than the data does.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...compiled.gammas import draw_gammas
from ...compiled.kernels import apart, borrowing, kernel
from ...compiled.lanes import WIDE, f32, highest, load, load_wide, multiply_add, store, total, width
from ...compiled.logarithms import quick_exp, quick_log
from ...compiled.randoms import Randoms
from ...compiled.rows import zero_rows
from .chain import Chain, Plots
from .model import Parameters, Records, Survey
from .state import State
from .sweeps import complete_phi

BLOCK = 256  # plots whose samples are held at once
FLATTENING = (0.75, 0.2)  # powers; each of a chain's states gives a sample with each
STATES = WIDE // len(FLATTENING)  # the most, since a plot's samples take a lane each
REMEMBERED = 64  # clumps, up to which a term of a constant is worked out only once


class _Mix(NamedTuple):
    """Of one plot, by sample."""

    power: np.ndarray
    clumps: np.ndarray  # n times the power, for one community after another
    log_constant: np.ndarray
    log_weight: np.ndarray
    terms: np.ndarray  # of the constant, by community and then N, power, and clumps; NaN at first


def log_probabilities(
    survey: Survey, parameters: Parameters, states: int, rng: np.random.Generator
) -> np.ndarray:
    chain, seen = Chain(Plots(survey), parameters, None, rng), []
    for _ in range(states):
        chain.advance(2, learning=False)
        seen.append(chain.in_plot.copy())
    return log_probabilities_near(chain, parameters, seen)


def log_probabilities_near(
    chain: Chain, parameters: Parameters, seen: Sequence[np.ndarray]
) -> np.ndarray:
    """Of a chain's plots, from some of its `in_plot`. The chain may have had other parameters."""
    fixed, k = Chain(chain.plots, parameters, chain.intensity, chain.rng), parameters.k
    samples = len(seen) * len(FLATTENING)
    mix = _Mix(
        power=np.resize(FLATTENING, WIDE).astype(f32),
        clumps=np.zeros(k * WIDE, f32),
        log_constant=np.full(WIDE, np.inf, f32),
        log_weight=np.zeros(samples),
        terms=np.full((k + 1, len(FLATTENING), REMEMBERED), np.nan),
    )
    scores, cells = np.empty(len(chain.intensity)), chain.plots.cells
    room = zero_rows(k, samples=BLOCK * samples)["samples"]
    for first in range(0, len(scores), 16 * BLOCK):
        stretch = slice(first, first + 16 * BLOCK)
        states, own = np.stack([each[stretch] for each in seen]), scores[stretch]
        _score(cells, fixed.way, fixed.state, first, states, mix, room, fixed.randoms, own)
    return scores


@kernel
def _score(
    cells: Records,
    way: Any,
    state: State,
    first: int,
    seen: np.ndarray,
    mix: _Mix,
    room: np.ndarray,
    randoms: Randoms,
    scores: np.ndarray,
) -> None:
    """Of the plots from `first` on."""
    complete_phi(cells, state)
    samples, lanes = len(mix.log_weight), width(load(room, 0))
    sizes = np.empty(len(room), np.float32)
    for start in range(0, len(scores), BLOCK):
        plots = min(BLOCK, len(scores) - start)
        intensity, n = room[: plots * samples], sizes[: plots * samples]
        _set_shapes(state, seen, start, mix, intensity, n)
        draw_gammas(randoms, intensity.view(np.float32), lanes, len(state.tables))
        draw_gammas(randoms, n, 1, 1)
        for plot in range(start, start + plots):
            own = slice((plot - start) * samples, (plot - start + 1) * samples)
            _set_mix(state, seen, plot, mix)
            scores[plot] = _mean_weight(cells, way, state, mix, first + plot, room[own], n[own])


@apart
def _set_shapes(
    state: State, seen: np.ndarray, start: int, mix: _Mix, theta: np.ndarray, n: np.ndarray
) -> None:
    samples = len(mix.log_weight)
    for plot in range(len(n) // samples):
        for i in range(samples):
            row, whole = plot * samples + i, f32(0)
            for k in range(len(state.tables)):
                clumps = seen[i // len(FLATTENING), start + plot, k] * mix.power[i]
                theta[row].lanes[k] = state.alpha[0].lanes[k] + clumps
                whole += clumps
            n[row] = state.prior_of_n[0] + whole


@apart
def _set_mix(state: State, seen: np.ndarray, plot: int, mix: _Mix) -> None:
    communities = len(state.tables)
    for i in range(len(mix.log_weight)):
        turn, all_clumps, constant = i % len(FLATTENING), 0, 0.0
        for k in range(communities):
            clumps = int(seen[i // len(FLATTENING), plot, k])
            mix.clumps[k * WIDE + i] = clumps * mix.power[turn]
            constant += _remembered_term(state, mix, k, turn, clumps)
            all_clumps += clumps
        mix.log_constant[i] = constant + _remembered_term(state, mix, communities, turn, all_clumps)


@borrowing
def _remembered_term(state: State, mix: _Mix, k: int, turn: int, clumps: int) -> float:
    if clumps >= REMEMBERED:
        return _term(state, k, mix.power[turn], clumps)
    if np.isnan(mix.terms[k, turn, clumps]):
        mix.terms[k, turn, clumps] = _term(state, k, mix.power[turn], clumps)
    return mix.terms[k, turn, clumps]


@apart
def _term(state: State, k: int, power: float, clumps: int) -> float:
    """Of the constant: a community's, or after the last of them, that of N."""
    steps = clumps * power
    if k < len(state.tables):
        return _log_rising(state.alpha[0].lanes[k], steps)
    shape, rate = state.prior_of_n[0], state.prior_of_n[0] / state.prior_of_n[1]
    rising = _log_rising(shape, steps) - _log_rising(total(load(state.alpha, 0)), steps)
    return rising - (shape * np.log1p(power / rate) + steps * np.log(rate + power))


@borrowing
def _log_rising(x: float, steps: float) -> float:
    return math.lgamma(np.float64(x) + steps) - math.lgamma(np.float64(x))


@apart
def _mean_weight(
    cells: Records,
    way: Any,
    state: State,
    mix: _Mix,
    plot: int,
    intensity: np.ndarray,
    n: np.ndarray,
) -> float:
    """`intensity` and `n` come as the gamma variates of theta and N."""
    samples, rate = len(n), state.prior_of_n[0] / state.prior_of_n[1]
    surveyed = load(state.live, 0) - load(state.phi, len(state.by_species) + cells.gap[plot])
    for i in range(samples):
        n[i] /= rate + mix.power[i]
        own = load(intensity, i) * (n[i] / total(load(intensity, i)))
        store(intensity, i, own)
        store(state.scratch, 0, quick_log(own))
        tilts = load_wide(mix.power, 0) * -n[i] - load_wide(mix.log_constant, 0)
        for k in range(len(state.tables)):
            tilts = multiply_add(load_wide(mix.clumps, k * WIDE), state.scratch[0].lanes[k], tilts)
        most = highest(tilts)
        density = most + np.log(total(quick_exp(np.maximum(tilts - most, -60))) / f32(samples))
        mix.log_weight[i] = -total(own * surveyed) - density
    for cell in range(cells.starts[plot], cells.starts[plot + 1]):
        phi = load(state.phi, cells.species[cell])
        for i in range(samples):
            expected = np.float64(total(load(intensity, i) * phi))
            mix.log_weight[i] += way.log_odds(cells, cell, expected)
    return _log_mean(mix.log_weight)


@borrowing
def _log_mean(logs: np.ndarray) -> float:
    most, whole = -np.inf, 0.0
    for value in logs:
        most = max(most, value)
    for value in logs:
        whole += np.exp(f32(value - most))
    return most + np.log(whole / len(logs))
