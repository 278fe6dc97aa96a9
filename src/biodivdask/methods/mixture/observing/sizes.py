"""Learning each species' size of clump, shrunk towards the sizes of the others."""

from typing import Protocol

import numpy as np

from ...compiled.kernels import apart, in_kernels
from ..clumps.model import Records

# Bounds the clumps of a species' average cell, so that time goes by cells and not by individuals.
MOST_CLUMPS = 100
LARGEST = 10  # times a species' total; a few cells say little against any size above theirs
PRIOR_VARIANCE = 0.1  # between species, with the weight of two


class Sized(Protocol):
    @in_kernels
    def log_chance_of_total(
        self, log_size: float, total: float, clumps: float
    ) -> tuple[float, float]:
        """Of a species' total, given its clumps and up to a constant; and roughly its curvature."""


def mean_where_present(cells: Records) -> np.ndarray:
    """For a species that is absent, the median of all the cells."""
    plots = np.bincount(cells.species, minlength=len(cells.species_totals))
    means = cells.species_totals / plots.clip(1)
    return means if plots.all() else np.where(plots > 0, means, np.median(cells.value))


def size_bounds(cells: Records) -> np.ndarray:
    """The least and the most, by species."""
    means = mean_where_present(cells)
    return np.array([means / MOST_CLUMPS, LARGEST * np.maximum(cells.species_totals, means)])


@apart
def draw_log_sizes(
    way: Sized,
    log_size: np.ndarray,
    bounds: np.ndarray,
    totals: np.ndarray,
    clumps: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """A Metropolis step for each species, under a normal prior whose moments are drawn too."""
    species, mean, squares = len(log_size), 0.0, 0.0
    for s in range(species):
        # The chain may have begun on other plots.
        log_size[s] = min(max(log_size[s], bounds[0, s]), bounds[1, s])
        mean += log_size[s] / species
    for value in log_size:
        squares += (value - mean) ** 2
    variance = (2 * PRIOR_VARIANCE + squares) / (2 * rng.standard_gamma((1 + species) / 2))
    centre = mean + rng.standard_normal() * np.sqrt(variance / species)
    for s in range(species):
        old, information = way.log_chance_of_total(log_size[s], totals[s], clumps[s])
        proposal = log_size[s] + 2 * rng.standard_normal() / np.sqrt(information + 1 / variance)
        if not bounds[0, s] <= proposal <= bounds[1, s]:
            continue
        new, _ = way.log_chance_of_total(proposal, totals[s], clumps[s])
        prior = ((log_size[s] - centre) ** 2 - (proposal - centre) ** 2) / (2 * variance)
        if rng.standard_exponential() > old - new - prior:
            log_size[s] = proposal
