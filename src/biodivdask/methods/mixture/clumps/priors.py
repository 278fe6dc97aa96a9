"""Learning the priors of theta, phi and N from the clumps, with those three summed out.

Each concentration has an exponential prior of mean 1, as under the model `independent`.
"""

import math

import numpy as np

from ...compiled.kernels import apart, helper
from ...compiled.lanes import load, store, total
from .state import State

LEAST_CONCENTRATION = 1e-4
USUAL_CLUMPS = 1000  # the mean of the exponential prior of a plot's mean N


@apart
def _proposed(value: float, information: float, rng: np.random.Generator) -> float:
    return value * np.exp(2 * rng.standard_normal() / np.sqrt(1 + information))


@apart
def draw_beta(state: State, rng: np.random.Generator) -> None:
    old, species = state.beta[0], len(state.by_species)
    new = max(_proposed(old, species * len(state.tables) / 4, rng), LEAST_CONCENTRATION)
    log_odds, each = np.log(new / old) + old - new, math.lgamma(old) - math.lgamma(new)
    for k in range(len(state.tables)):
        size = 0
        for s in range(species):
            clumps = state.of_species[s, k]
            if clumps:
                log_odds += math.lgamma(new + clumps) - math.lgamma(old + clumps) + each
                size += clumps
        log_odds += math.lgamma(species * new) - math.lgamma(species * new + size)
        log_odds -= math.lgamma(species * old) - math.lgamma(species * old + size)
    if rng.standard_exponential() > -log_odds:
        state.beta[0] = new


@helper
def draw_priors_of_plots(state: State, rng: np.random.Generator, with_alpha: bool) -> None:
    most = 0
    for clumps in state.totals:
        most = max(most, clumps)
    plots_with = np.zeros(most + 1)
    for clumps in state.totals:
        plots_with[clumps] += 1
    if with_alpha:
        _draw_alpha(state, plots_with, rng)
    _draw_prior_of_n(state, plots_with, rng)


@apart
def _log_rising(plots_with: np.ndarray, new: float, old: float) -> float:
    """The change in the sum over plots of log Gamma(x + clumps) / Gamma(x)."""
    change, plots = 0.0, 0.0
    for clumps in range(len(plots_with) - 1, 0, -1):
        plots += plots_with[clumps]
        change += plots * np.log((new + clumps - 1) / (old + clumps - 1))
    return change


@apart
def _draw_alpha(state: State, plots_with: np.ndarray, rng: np.random.Generator) -> None:
    """Given the tables, its shares are Dirichlet, and its sum takes a Metropolis step."""
    old, tables, k = np.float64(total(load(state.alpha, 0))), 0, len(state.tables)
    for count in state.tables:
        tables += count
    new = _proposed(old, (tables - len(state.in_plot)) / 2, rng)
    log_odds = (tables + k) * np.log(new / old) + old - new - _log_rising(plots_with, new, old)
    whole = new if rng.standard_exponential() > -log_odds else old
    for c in range(k):
        state.scratch[0].lanes[c] = rng.standard_gamma(1.0 + state.tables[c])
    weights = load(state.scratch, 0)
    alpha = np.maximum(weights * (whole / total(weights)), LEAST_CONCENTRATION)
    store(state.alpha, 0, alpha * load(state.live, 0))


@apart
def _draw_prior_of_n(state: State, plots_with: np.ndarray, rng: np.random.Generator) -> None:
    """A plot's clumps are negative binomial. It is 1 / shape that has the exponential prior."""
    plots, clumps = len(state.in_plot), 0.0
    for number in range(len(plots_with)):
        clumps += number * plots_with[number]
    for moved in range(2):
        old_shape, old_mean = shape, mean = state.prior_of_n[0], state.prior_of_n[1]
        if moved == 0:
            shape = _proposed(shape, plots / 16, rng)
        else:
            mean = _proposed(mean, 1 / (1 / clumps + 1 / (plots * shape)), rng)
        log_odds = _log_rest(shape, mean, plots, clumps) + _log_rising(plots_with, shape, old_shape)
        if rng.standard_exponential() > _log_rest(old_shape, old_mean, plots, clumps) - log_odds:
            state.prior_of_n[0], state.prior_of_n[1] = shape, mean


@apart
def _log_rest(shape: float, mean: float, plots: int, clumps: float) -> float:
    prior = np.log(mean / shape) - 1 / shape - mean / USUAL_CLUMPS
    return prior - plots * shape * np.log1p(mean / shape) - clumps * np.log1p(shape / mean)
