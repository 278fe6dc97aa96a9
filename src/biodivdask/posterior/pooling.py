"""Giving all draws the same labels, and pooling only the chains that found one solution."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..communities.align import match
from .diagnostics import rhat_and_ess

KEPT = 192  # draws that later plots are folded into
APART = 0.005  # the least Bray-Curtis distance between two solutions' versions of a community
COMMON = 0.01  # shares of phi; the diagnostics of smaller ones are mostly noise
MOST_RHAT = 1.1
INTERVAL = (0.025, 0.975)


def interval(draws: np.ndarray, axis: Any) -> np.ndarray:
    """With this rule, a new draw falls inside 95% of the time however few there are."""
    return np.quantile(draws, INTERVAL, axis=axis, method="weibull")


def has_mixed(reference: np.ndarray, start: dict[str, np.ndarray]) -> bool:
    pooled = pool(reference, [start])
    return not np.any(pooled["rhat"][pooled["phi"] > COMMON] > MOST_RHAT)


def pool(reference: np.ndarray, starts: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Summarise the solution of the first start's chains, in the order of `reference`."""
    phi, alpha = (np.concatenate([start[name] for start in starts]) for name in ("phi", "alpha"))
    for at in np.ndindex(phi.shape[:2]):
        order, _ = match(reference, phi[at])
        phi[at], alpha[at] = phi[at][order], alpha[at][order]
    pooled = _one_solution(phi, first=len(starts[0]["phi"]))
    phi, alpha = phi[pooled], alpha[pooled]
    communities = phi.transpose(2, 0, 1, 3)
    low, high = np.stack([interval(draws, (0, 1)) for draws in communities], axis=1)
    rhat, ess = np.stack([rhat_and_ess(draws) for draws in communities], axis=1)
    kept = np.unravel_index(
        np.linspace(0, alpha[..., 0].size - 1, KEPT, dtype=int), alpha.shape[:2]
    )
    mean = phi.mean(axis=(0, 1), dtype=float)
    return {
        "phi": mean,
        "agreement": 1 - np.abs(mean - reference).sum(axis=1) / 2,
        "phi_low": low,
        "phi_high": high,
        "rhat": rhat,
        "ess": ess,
        "alpha": alpha.mean(axis=(0, 1), dtype=float),
        "phi_draws": phi[kept],
        "alpha_draws": alpha[kept],
        "chains": np.array(len(pooled)),
        "pooled_chains": np.array(pooled.sum()),
    }


def _one_solution(phi: np.ndarray, first: int) -> np.ndarray:
    """The chains near the most central of the `first`, allowing for how far chains wander."""
    means = phi.mean(axis=1)
    distance = np.array([np.abs(means - mean).sum(axis=2) / 2 for mean in means[:first]])
    wandering = [np.abs(draws - draws.mean(axis=0)).sum(axis=2).mean(axis=0) / 2 for draws in phi]
    centre = distance[:, :first].sum(axis=(1, 2)).argmin()
    return (distance[centre] <= APART + 2 * np.median(wandering, axis=0)).all(axis=1)
