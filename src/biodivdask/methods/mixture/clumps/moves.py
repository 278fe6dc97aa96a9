"""Merging two communities, and founding one on the species that meet more than the fit expects."""

import numpy as np

from ..maximum.moves import closest_pairs
from ..model import Mixture
from .chain import Chain, Start

POWER_STEPS = 8
RARE = 5  # clumps; a species with few more says little of who meets whom


def merged(start: Start, rng: np.random.Generator) -> Start:
    """Mostly of a pair that differs little, or of which one is nearly empty."""
    parameters, intensity = start
    mixture = Mixture.from_weights(intensity, parameters.phi.T)
    pairs = closest_pairs(intensity.sum(axis=1), mixture, parameters.k)
    kept, dropped = pairs[(rng.geometric(min(3 / parameters.k, 0.5)) - 1) % len(pairs)]

    def joined(rows: np.ndarray) -> np.ndarray:
        rows = rows.copy()
        rows[kept] += rows[dropped]
        return np.delete(rows, dropped, axis=0)

    clumps = joined(parameters.phi * intensity.sum(axis=0, dtype=float)[:, None])
    phi = clumps / clumps.sum(axis=1, keepdims=True)
    fewer = parameters._replace(phi=phi, alpha=joined(parameters.alpha))
    return Start(fewer, joined(intensity.T).T)


def unexplained(chain: Chain, rng: np.random.Generator) -> np.ndarray:
    """The composition of a community that the chain seems to lack.

    If it lacked none, the cells' clumps would differ from their expectations independently. So
    the leading eigenvectors of the residuals' covariance name species that meet too often. A few
    steps of the power method give a random blend of those.
    """
    phi, clumps = chain.parameters().phi, chain.clump_table().astype(np.float32)
    totals = clumps.sum(axis=0)
    scale = np.sqrt(totals + RARE)

    def covariance_times(vector: np.ndarray) -> np.ndarray:
        """Less its diagonal. Not `@` on dense arrays: BLAS results vary with its thread count."""
        expected = np.einsum("pk,k->p", chain.intensity, np.einsum("ks,s->k", phi, vector))
        by_plot = clumps @ vector - expected
        by_community = np.einsum("p,pk->k", by_plot, chain.intensity)
        return by_plot @ clumps - np.einsum("k,ks->s", by_community, phi) - totals * vector

    direction = rng.standard_normal(len(totals), np.float32)
    for _ in range(POWER_STEPS):
        direction = covariance_times(direction / scale) / scale
        direction /= np.abs(direction).max() + 1e-30
    community = np.maximum(direction, 0) * scale + 1e-3 * totals / scale.mean()
    return community / community.sum()


def founded(start: Start, community: np.ndarray) -> Start:
    """With one more community, of the average size."""
    parameters, intensity = start
    room = parameters.k / (parameters.k + 1)
    alpha = np.append(parameters.alpha, parameters.alpha.mean()) * room
    more = parameters._replace(phi=np.vstack([parameters.phi, community]), alpha=alpha)
    return Start(more, np.column_stack([intensity, intensity.mean(axis=1)]) * room)
