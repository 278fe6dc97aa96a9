"""Giving all draws the same labels, and pooling only the chains that found one solution."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..align import match
from .diagnostics import INTERVAL, rhat

DRAWS = 64  # kept from each chain, however long it runs
KEPT = 192  # draws that later plots are folded into
APART = 0.005  # the least Bray-Curtis distance between two solutions' versions of a community
COMMON = 0.01  # shares of phi; the diagnostics of smaller ones are mostly noise
MOST_RHAT = 1.1


def interval(draws: np.ndarray, axis: Any) -> np.ndarray:
    """With this rule, a new draw falls inside 95% of the time however few there are."""
    return np.quantile(draws, INTERVAL, axis=axis, method="weibull")


class Pooled(NamedTuple):
    """Draws by chain and time, of the chains that found one solution."""

    draws: dict[str, np.ndarray]  # phi, alpha, and any of the model's own
    chains: int  # that were run

    @property
    def phi(self) -> np.ndarray:
        return self.draws["phi"]

    def kept(self) -> dict[str, np.ndarray]:
        """The draws that plots are folded into."""
        shape = self.phi.shape[:2]
        at = np.unravel_index(np.linspace(0, math.prod(shape) - 1, KEPT, dtype=int), shape)
        return {name: draws[at] for name, draws in self.draws.items()}

    def mean(self, name: str) -> np.ndarray:
        return self.draws[name].mean(axis=(0, 1), dtype=float)

    def phi_interval(self) -> np.ndarray:
        by_community = self.phi.transpose(2, 0, 1, 3)  # one at a time, to spare memory
        return np.stack([interval(draws, (0, 1)) for draws in by_community], axis=1)


def has_mixed(reference: np.ndarray, start: dict[str, np.ndarray]) -> bool:
    pooled = pool(reference, [start])
    common = pooled.phi[:, :, pooled.mean("phi") > COMMON]
    return not np.any(rhat(common) > MOST_RHAT)


def pool(reference: np.ndarray, starts: Sequence[dict[str, np.ndarray]]) -> Pooled:
    """The solution of the first start's chains, with its communities in the reference's order."""
    draws = {name: np.concatenate([start[name] for start in starts]) for name in starts[0]}
    phi, alpha = draws["phi"], draws["alpha"]
    for at in np.ndindex(phi.shape[:2]):
        order, _ = match(reference, phi[at])
        phi[at], alpha[at] = phi[at][order], alpha[at][order]
    alike = _one_solution(phi, first=len(starts[0]["phi"]))
    return Pooled({name: values[alike] for name, values in draws.items()}, chains=len(phi))


def _one_solution(phi: np.ndarray, first: int) -> np.ndarray:
    """The chains near the most central of the `first`, allowing for how far chains wander."""
    means = phi.mean(axis=1)
    distance = np.array([np.abs(means - mean).sum(axis=2) / 2 for mean in means[:first]])
    wandering = [np.abs(draws - draws.mean(axis=0)).sum(axis=2).mean(axis=0) / 2 for draws in phi]
    centre = distance[:, :first].sum(axis=(1, 2)).argmin()
    return (distance[centre] <= APART + 2 * np.median(wandering, axis=0)).all(axis=1)
