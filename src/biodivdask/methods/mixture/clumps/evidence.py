"""A plot's probability, with its theta, N and clumps summed out by importance sampling.

Given n, a plot's clumps by community, its intensity g = N theta has the prior's density times
exp(n . log g - N) over a constant. A short chain gives likely n, and the proposal is an even mix
of those distributions. Each is flattened, since a chain's n knows more than the data does.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...compiled.kernels import apart, borrowing, kernel
from ...compiled.lanes import f32, load, quick_log, store, total, zero_rows
from ...compiled.randoms import Randoms, draw_gammas
from .chain import Chain, Plots
from .model import Parameters, Records, Survey
from .state import State

BLOCK = 2048  # plots whose states are held at once
FLATTENING = (0.75, 0.2)  # powers, in turn


class _Mix(NamedTuple):
    """Of one plot, by sample."""

    clumps: np.ndarray  # in lanes: n times the power
    intensity: np.ndarray  # in lanes
    power: np.ndarray
    log_constant: np.ndarray
    log_weight: np.ndarray
    scratch: np.ndarray


def log_probabilities(
    survey: Survey, parameters: Parameters, samples: int, rng: np.random.Generator
) -> np.ndarray:
    scores, k = np.empty(len(survey.tally.gap)), parameters.k
    power = np.resize(FLATTENING, samples)
    lanes = zero_rows(k, clumps=samples, intensity=samples)
    mix = _Mix(lanes["clumps"], lanes["intensity"], power, *np.zeros((3, samples)))
    for first in range(0, len(scores), BLOCK):
        block = slice(first, first + BLOCK)
        chain = Chain(Plots(survey.rows(block)), parameters, None, rng)
        states = []
        for _ in range(samples // 2):
            chain.advance(2, learning=False)
            states += [chain.state.in_plot["lanes"].copy()] * 2
        by_plot = np.stack(states, axis=1).view(chain.state.in_plot.dtype).ravel()
        cells = chain.plots.cells
        _score(cells, chain.way, chain.state, by_plot, mix, chain.randoms, rng, scores[block])
    return scores


@kernel
def _score(
    cells: Records,
    way: Any,
    state: State,
    states: np.ndarray,
    mix: _Mix,
    randoms: Randoms,
    rng: np.random.Generator,
    scores: np.ndarray,
) -> None:
    live, samples = load(state.live, 0), len(mix.power)
    for plot in range(len(scores)):
        for i in range(samples):
            store(mix.clumps, i, load(states, plot * samples + i) * mix.power[i])
        draw_gammas(randoms, mix.clumps, load(state.alpha, 0) - (live - 1) * 100, mix.intensity)
        _finish_draws(state, mix, rng)
        scores[plot] = _mean_weight(cells, way, state, mix, plot)


@apart
def _finish_draws(state: State, mix: _Mix, rng: np.random.Generator) -> None:
    """Scale each theta by a draw of N, and work out its distribution's constant."""
    shape, rate = state.prior_of_n[0], state.prior_of_n[0] / state.prior_of_n[1]
    whole = np.float64(total(load(state.alpha, 0)))
    for i in range(len(mix.power)):
        clumps, power = np.float64(total(load(mix.clumps, i))), mix.power[i]
        n = rng.standard_gamma(shape + clumps) / (rate + power)
        weights = load(mix.intensity, i) * load(state.live, 0)
        store(mix.intensity, i, weights * (f32(n) / total(weights)))
        constant = _log_rising(shape, clumps) - _log_rising(whole, clumps)
        for k in range(len(state.identity)):
            if mix.clumps[i].lanes[k]:
                constant += _log_rising(state.alpha[0].lanes[k], mix.clumps[i].lanes[k])
        mix.log_constant[i] = (
            constant - shape * np.log1p(power / rate) - clumps * np.log(rate + power)
        )


@borrowing
def _log_rising(x: float, steps: float) -> float:
    return math.lgamma(np.float64(x) + steps) - math.lgamma(np.float64(x))


@apart
def _mean_weight(cells: Records, way: Any, state: State, mix: _Mix, plot: int) -> float:
    samples = len(mix.power)
    surveyed = load(state.live, 0) - load(state.phi, len(state.by_species) + cells.gap[plot])
    for i in range(samples):
        intensity = load(mix.intensity, i)
        log_intensity, n = quick_log(intensity), total(intensity)
        for j in range(samples):
            tilt = total(load(mix.clumps, j) * log_intensity) - mix.power[j] * n
            mix.scratch[j] = tilt - mix.log_constant[j]
        mix.log_weight[i] = -total(intensity * surveyed) - _log_mean(mix.scratch)
    for cell in range(cells.starts[plot], cells.starts[plot + 1]):
        phi = load(state.phi, cells.species[cell])
        for i in range(samples):
            expected = np.float64(total(load(mix.intensity, i) * phi))
            mix.log_weight[i] += way.log_odds(cells, cell, expected)
    return _log_mean(mix.log_weight)


@borrowing
def _log_mean(logs: np.ndarray) -> float:
    highest, whole = -np.inf, 0.0
    for value in logs:
        highest = max(highest, value)
    for value in logs:
        whole += np.exp(f32(value - highest))
    return highest + np.log(whole / len(logs))
