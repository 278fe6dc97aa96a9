"""Counts: a clump is a logarithmic number of individuals, with a parameter q for each species.

A cell that expects L clumps is then negative binomial, with size L / q and odds exp(q) - 1.
As q goes to 0, every clump is one individual, which is the paper's model.
"""

import math
from typing import NamedTuple

import numpy as np

from ...compiled.kernels import apart, borrowing
from ...compiled.lanes import count_below, f32, indicator, load
from ...compiled.randoms import Randoms, uniforms
from ...compiled.rows import padded
from ..clumps.model import Parameters, Records
from .sizes import draw_log_sizes, mean_where_present, size_bounds

AT_ONCE, ONE_BY_ONE = 8, 48  # individuals of a cell, after its first
MULTIPLIED = 16  # individuals, up to which a product is quicker than the gamma function
LEAST_EXCESS = 1e-3  # of a clump's mean size over 1
# The prior is normal in the log of that excess. Were it in log q, the mean size would be infinite.
_FIRST, _STEP = -8.0, 0.01
_LOG_EXCESS = _FIRST + _STEP * np.arange(5000)
_Q = np.geomspace(1e-4, 50, 20_000)
_LOG_Q = np.interp(_LOG_EXCESS, np.log(np.expm1(_Q) / _Q - 1), np.log(_Q))


def _log_excess(size: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(size - 1.0, LEAST_EXCESS))


def _q_of(size: np.ndarray) -> np.ndarray:
    return np.exp(np.interp(_log_excess(size), _LOG_EXCESS, _LOG_Q))


class Clumped(NamedTuple):
    log_excess: np.ndarray
    bounds: np.ndarray  # of that
    inverse_q: np.ndarray
    log_p: np.ndarray  # p is 1 - exp(-q)
    seated: np.ndarray  # rows of 1, 2, 3...

    @classmethod
    def of(cls, cells: Records, size: np.ndarray, shape: float) -> Clumped:
        q, bounds = _q_of(size), _log_excess(size_bounds(cells))
        seated = padded(np.arange(1, ONE_BY_ONE + 1).reshape(-1, AT_ONCE))
        return cls(_log_excess(size), bounds, 1 / q, np.log(-np.expm1(-q)), seated)

    @staticmethod
    def first_sizes(cells: Records) -> np.ndarray:
        return np.maximum(mean_where_present(cells) / 2, 1.1)

    @staticmethod
    def parameters(species: int) -> int:
        return species

    def sizes(self) -> tuple[np.ndarray, float]:
        return 1 + np.exp(self.log_excess), 1.0

    def draw_clumps(
        self, cells: Records, cell: int, expected: float, randoms: Randoms, rng: np.random.Generator
    ) -> int:
        """Tables of a Chinese restaurant: after i guests, the next opens one at odds a to i."""
        count, a = cells.value[cell], f32(expected * self.inverse_q[cells.species[cell]])
        clumps = 1
        for row in range(ONE_BY_ONE // AT_ONCE):
            if count <= 1 + row * AT_ONCE:
                return clumps
            seated = load(self.seated, row)
            tickets = uniforms(randoms, seated) * (seated + a)
            clumps += count_below(tickets, indicator(seated, "<", count, a))
        return clumps + _later_tables(count, a, rng) if count > 1 + ONE_BY_ONE else clumps

    def log_odds(self, cells: Records, cell: int, expected: float) -> float:
        count, species = cells.value[cell], cells.species[cell]
        a = ways = expected * self.inverse_q[species]
        if count > MULTIPLIED:
            log_ways = math.lgamma(a + count) - math.lgamma(a) - math.lgamma(count + 1)
        else:
            for i in range(1, int(count)):
                ways *= (a + i) / (i + 1)
            log_ways = np.log(ways)
        return log_ways + count * self.log_p[species]

    def learn(
        self, cells: Records, clumps: np.ndarray, by_species: np.ndarray, rng: np.random.Generator
    ) -> None:
        draw_log_sizes(self, self.log_excess, self.bounds, cells.species_totals, by_species, rng)
        for s in range(len(self.log_excess)):
            q = np.exp(_log_q(self.log_excess[s]))
            self.inverse_q[s], self.log_p[s] = 1 / q, np.log(-np.expm1(-q))

    def log_chance_of_total(
        self, log_size: float, total: float, clumps: float
    ) -> tuple[float, float]:
        log_q = _log_q(log_size)
        chance = total * np.log(-np.expm1(-np.exp(log_q))) - clumps * log_q
        return chance, clumps * (1 - clumps / max(total, 1)) / (1 + np.log1p(total / (clumps + 1)))

    @staticmethod
    def values(
        parameters: Parameters, species: np.ndarray, clumps: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        p = -np.expm1(-_q_of(parameters.size))
        individuals = rng.logseries(np.repeat(p[species], clumps))
        return np.bincount(np.repeat(np.arange(len(clumps)), clumps), individuals, len(clumps))


@borrowing
def _log_q(log_excess: float) -> float:
    place = (log_excess - _FIRST) / _STEP
    below = int(place)
    return _LOG_Q[below] + (place - below) * (_LOG_Q[below + 1] - _LOG_Q[below])


@apart
def _later_tables(count: float, a: float, rng: np.random.Generator) -> int:
    """A binomial with their mean and variance, since a cell can hold millions."""
    guests, first = count - 1 - ONE_BY_ONE, a + ONE_BY_ONE + 0.5
    mean = a * np.log1p(guests / first)
    squared_chances = a * a * guests / (first * (first + guests))
    trials = min(max(np.ceil(mean * mean / squared_chances), 1), guests)
    return rng.binomial(int(trials), min(mean / trials, 1.0))
