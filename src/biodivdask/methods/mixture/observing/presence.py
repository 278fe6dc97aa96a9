"""Presence: a species is seen if it has any clump, so with probability 1 - exp(-L)."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ...compiled.randoms import Randoms, uniform
from ..clumps.model import Parameters, Records
from .series import LONGEST, Series, draw_term


class Presence(NamedTuple):
    ones: np.ndarray  # by species
    poisson: Series

    @classmethod
    def of(cls, cells: Records, size: np.ndarray, shape: float) -> Presence:
        return cls(cls.first_sizes(cells), Series.of(-gammaln(np.arange(1, LONGEST + 1) + 1)))

    @staticmethod
    def first_sizes(cells: Records) -> np.ndarray:
        return np.ones(len(cells.species_totals))

    @staticmethod
    def parameters(species: int) -> int:
        return 0

    def sizes(self) -> tuple[np.ndarray, float]:
        return self.ones, 1.0

    def draw_clumps(
        self, cells: Records, cell: int, expected: float, randoms: Randoms, rng: np.random.Generator
    ) -> int:
        return draw_term(self.poisson, expected, expected, uniform(randoms))

    def log_odds(self, cells: Records, cell: int, expected: float) -> float:
        return np.log(-np.expm1(-expected)) + expected

    def learn(
        self, cells: Records, clumps: np.ndarray, by_species: np.ndarray, rng: np.random.Generator
    ) -> None:
        """It has no parameters."""

    @staticmethod
    def values(
        parameters: Parameters, species: np.ndarray, clumps: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return np.minimum(clumps, 1)
