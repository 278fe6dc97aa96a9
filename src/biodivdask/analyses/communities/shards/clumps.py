"""The shards of the clump models."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ....methods.mixture.clumps import posterior, simulate
from ....methods.mixture.clumps.model import Parameters, Survey
from ....methods.mixture.clumps.replicate import fit
from ....methods.mixture.tally import Tally

FOLDING_SWEEPS = 2400
Arrays = Mapping[str, np.ndarray]


class Placed(NamedTuple):
    survey: Survey
    place: np.ndarray  # of each plot; a place is held out whole

    @property
    def content(self) -> object:
        return self.survey.content, self.place


def search(placed: Placed, k: int, number: int, prior: str, seed: int) -> dict[str, Any]:
    return fit(placed.survey, placed.place, k, number, seed, prior).arrays()


def chains(
    placed: Placed, start: Arrays, prior: str, sweeps: int | None, seeds: list[int]
) -> Arrays:
    rng = np.random.default_rng(seeds)
    return posterior.run_chains(placed.survey, Parameters.from_arrays(start), prior, sweeps, rng)


def surveys(placed: Placed, draws: Arrays, seeds: list[int]) -> Arrays:
    rng = np.random.default_rng(seeds)
    simulated = simulate.simulated_statistics(placed.survey, Parameters.from_arrays(draws), rng)
    return {"simulated": simulated}


def fold(shared: tuple[Survey, Arrays], first: int, end: int, seeds: list[int]) -> Arrays:
    survey, draws = shared
    rng = np.random.default_rng(seeds)
    return posterior.fold_in(survey.rows(slice(first, end)), Parameters.from_arrays(draws), rng)


def sweep_seconds(tally: Tally, k: int) -> float:
    """Fitted to simulated forests on the machine of docs/benchmarks.md."""
    return 4e-8 * (tally.counts.nnz + 1000) * (k + 20) / 30
