"""Rank-normalised R-hat and tail ESS (Vehtari et al. 2021), of draws by chain and time."""

from collections.abc import Callable
from typing import Any

import numpy as np

INTERVAL = (0.025, 0.975)


def rhat(draws: np.ndarray) -> np.ndarray:
    """A lone chain is compared with itself, half against half."""
    if len(draws) == 1:
        draws = np.stack(np.split(draws[0], 2))
    return _of_those_that_vary(_arviz().rhat, draws, method="rank")


def tail_ess(draws: np.ndarray) -> np.ndarray:
    """Of whichever end of the interval is known less well."""
    return _of_those_that_vary(_arviz().ess, draws, method="tail", prob=INTERVAL)


def _of_those_that_vary(
    diagnostic: Callable[..., np.ndarray], draws: np.ndarray, **options: Any
) -> np.ndarray:
    values, varying = np.full(draws.shape[2:], np.nan), np.ptp(draws, axis=(0, 1)) > 0
    if varying.any():
        values[varying] = diagnostic(draws[:, :, varying], chain_axis=0, draw_axis=1, **options)
    return values


def _arviz() -> Any:
    from arviz_stats.base import array_stats  # with scipy.stats, which is slow to import

    return array_stats
