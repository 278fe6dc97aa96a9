"""Surveys drawn from a fit, and how they compare with the real one."""

import numpy as np
from scipy import sparse

from ..posterior.pooling import interval
from ..posterior.unshrinking import draw_species
from .model import Observing, Parameters, Survey

STATISTICS = ("total", "plots", "where_present")


def draw_intensity(parameters: Parameters, plots: int, rng: np.random.Generator) -> np.ndarray:
    shape, mean = parameters.clumps
    return rng.dirichlet(parameters.alpha, plots) * rng.gamma(shape, mean / shape, (plots, 1))


def draw_survey(
    way: type[Observing], parameters: Parameters, intensity: np.ndarray, rng: np.random.Generator
) -> sparse.csr_array:
    """Some plots may be empty."""
    table = draw_species(rng.poisson(intensity), parameters.phi, rng)
    values = way.values(parameters, table.indices, table.data, rng)
    return sparse.csr_array((values, table.indices, table.indptr), table.shape)


def simulated_statistics(survey: Survey, draws: Parameters, rng: np.random.Generator) -> np.ndarray:
    """By draw, statistic and species: of as many new plots, with the same gaps."""
    tally = survey.tally
    unsurveyed, simulated = tally.unsurveyed[tally.gap], []
    for draw in map(draws.at, range(len(draws.phi))):
        values = draw_survey(survey.way, draw, draw_intensity(draw, len(tally.gap), rng), rng)
        simulated.append(statistics(values - values * unsurveyed))
    return np.array(simulated)


def check(survey: Survey, simulated: np.ndarray) -> dict[str, np.ndarray]:
    """By statistic and species."""
    low, high = np.apply_along_axis(_ends, 0, simulated)
    totals, plots, _ = simulated.mean(axis=0)
    return {
        "observed": statistics(survey.tally.counts),
        "simulated": _with_ratio(totals, plots),
        "simulated_low": low,
        "simulated_high": high,
    }


def statistics(values: sparse.csr_array) -> np.ndarray:
    return _with_ratio(values.sum(axis=0), (values > 0).sum(axis=0))


def _with_ratio(totals: np.ndarray, plots: np.ndarray) -> np.ndarray:
    return np.array([totals, plots, totals / np.where(plots > 0, plots, np.nan)])


def _ends(values: np.ndarray) -> np.ndarray:
    """A survey that lacks a species has no abundance where present."""
    known = values[np.isfinite(values)]
    return interval(known, 0) if len(known) else np.full(2, np.nan)
