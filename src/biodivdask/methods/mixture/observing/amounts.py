"""Cover, biomass and basal area: a clump is a gamma mass, with a mean for each species.

A cell is then a Tweedie variate. Densities are of the log of an amount, so they have no unit.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ...compiled.kernels import apart, borrowing
from ...compiled.randoms import Randoms, uniform
from ..clumps.model import Parameters, Records
from .series import LONGEST, Series, draw_term, log_sum
from .sizes import draw_log_sizes, mean_where_present, size_bounds

# Unbounded, the shape would run off to fit the few values that cover classes take.
LEAST_SHAPE, MOST_SHAPE = 0.05, 2.0
SHAPE_CHANCE = 0.25  # of a step in a sweep; it costs a small table more than the rest


class Amounts(NamedTuple):
    log_size: np.ndarray
    bounds: np.ndarray  # of that
    shape: np.ndarray  # the shape, and its log
    log_value: np.ndarray  # by cell
    series: Series
    cells_with: np.ndarray  # scratch, by number of clumps

    @classmethod
    def of(cls, cells: Records, size: np.ndarray, shape: float) -> Amounts:
        bounds, t = np.log(size_bounds(cells)), np.arange(1, LONGEST + 1)
        return cls(
            log_size=np.log(size, dtype=float),
            bounds=bounds,
            shape=np.array([shape, np.log(shape)], float),
            log_value=np.log(cells.value),
            series=Series.of(-gammaln(t + 1) - gammaln(t * shape)),
            cells_with=np.zeros(LONGEST + 1),
        )

    @staticmethod
    def first_sizes(cells: Records) -> np.ndarray:
        return mean_where_present(cells) / 2

    @staticmethod
    def parameters(species: int) -> int:
        return species + 1

    def sizes(self) -> tuple[np.ndarray, float]:
        return np.exp(self.log_size), self.shape[0]

    def draw_clumps(
        self, cells: Records, cell: int, expected: float, randoms: Randoms, rng: np.random.Generator
    ) -> int:
        x, mode = _terms(self, cells, cell, expected)
        return draw_term(self.series, x, mode, uniform(randoms))

    def log_odds(self, cells: Records, cell: int, expected: float) -> float:
        x, mode = _terms(self, cells, cell, expected)
        sizes = np.exp(self.log_value[cell] - self.log_size[cells.species[cell]])
        return log_sum(self.series, x, mode) - self.shape[0] * sizes

    def learn(
        self, cells: Records, clumps: np.ndarray, by_species: np.ndarray, rng: np.random.Generator
    ) -> None:
        draw_log_sizes(self, self.log_size, self.bounds, cells.species_totals, by_species, rng)
        if rng.random() < SHAPE_CHANCE:
            _draw_shape(self, cells, clumps, rng)

    def log_chance_of_total(
        self, log_size: float, total: float, clumps: float
    ) -> tuple[float, float]:
        shape = self.shape[0]
        return -shape * (clumps * log_size + total * np.exp(-log_size)), shape * clumps

    @staticmethod
    def values(
        parameters: Parameters, species: np.ndarray, clumps: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return rng.gamma(clumps * parameters.shape, parameters.size[species] / parameters.shape)


@borrowing
def _terms(way: Amounts, cells: Records, cell: int, expected: float) -> tuple[float, float]:
    """The x of the cell's series, and its mode where that is large."""
    shape, log_shape = way.shape[0], way.shape[1]
    log_sizes = way.log_value[cell] - way.log_size[cells.species[cell]]
    x = max(expected * np.exp(shape * (log_sizes + log_shape)), 1e-300)
    if x < 30:
        return x, 1.0
    return x, np.exp((np.log(x) - shape * log_shape) / (1 + shape))


@apart
def _draw_shape(way: Amounts, cells: Records, clumps: np.ndarray, rng: np.random.Generator) -> None:
    """A Metropolis step, under a prior that is flat in the log."""
    old = way.shape[0]
    new = old * np.exp(2 * rng.standard_normal() / np.sqrt(len(clumps)))
    if not LEAST_SHAPE <= new <= MOST_SHAPE:
        return
    slope, all_clumps, most = 0.0, 0, 0
    for cell in range(len(clumps)):
        t = clumps[cell]
        slope += t * (way.log_value[cell] - way.log_size[cells.species[cell]])
        way.cells_with[t] += 1
        all_clumps, most = all_clumps + t, max(most, t)
    for s in range(len(way.log_size)):
        slope -= cells.species_totals[s] * np.exp(-way.log_size[s])
    log_odds = (new - old) * slope + all_clumps * (new * np.log(new) - old * np.log(old))
    for t in range(1, most + 1):
        log_odds += way.cells_with[t] * (math.lgamma(t * old) - math.lgamma(t * new))
        way.cells_with[t] = 0
    if rng.standard_exponential() > -log_odds:
        way.shape[0], way.shape[1] = new, np.log(new)
        constants = way.series.log_constants
        for t in range(1, LONGEST + 1):
            constants[t] = -math.lgamma(t + 1) - math.lgamma(t * new)
            way.series.ratios[t - 1] = np.exp(constants[t] - constants[t - 1])
