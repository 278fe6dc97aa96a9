"""The shards of the paper's model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....methods.mixture.maximum.fit import fit
from ....methods.mixture.model import Mixture, Observed
from ....methods.mixture.posterior.folding import fold_in
from ....methods.mixture.posterior.sampler import PRIORS, run_chains, sweep_work
from ....methods.mixture.tally import Tally

FOLDING_SWEEPS = 280


def maximum(observed: Observed, k: int, replicate: int, seed: int) -> dict[str, Any]:
    return fit(observed, k, replicate, seed)._asdict()


def chains(
    observed: Observed, start: Mixture, prior: str, sweeps: int | None, seeds: list[int]
) -> dict[str, np.ndarray]:
    return run_chains(observed.tally, start, PRIORS[prior], sweeps, np.random.default_rng(seeds))


def fold(
    shared: tuple[Observed, Mapping[str, np.ndarray]], first: int, end: int, seeds: list[int]
) -> dict[str, np.ndarray]:
    observed, draws = shared
    rng = np.random.default_rng(seeds)
    return fold_in(observed.rows(slice(first, end)), draws["phi"], draws["alpha"], rng)


def sweep_seconds(tally: Tally, k: int) -> float:
    return 2.7e-9 * sweep_work(tally, k) * (1 + 16 / k)
