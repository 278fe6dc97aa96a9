"""Sharing what a plot holds among its communities.

theta is pulled towards the prior, which gives every community a little of every plot, wherever it
lies. Summed over a state, that is a large area. What a plot really holds has no such pull, except
through species that several communities share, and least squares takes that out of a region's sum.
"""

import numpy as np
from scipy import sparse

from .posterior.change import unmixing

CELLS_AT_ONCE = 50_000
STEPS, RAKINGS = 3, 50
RARE = 0.01  # of a region; an absent community can get half of that, through shared species
LEAST = 1e-6


def attributed(values: sparse.csr_array, theta: np.ndarray, phi: np.ndarray) -> np.ndarray:
    """By plot and community. A species goes to the communities that are likely to give it."""
    plot, species = values.tocoo().coords
    by_species, expected = np.ascontiguousarray(phi.T), np.empty(values.nnz)
    for first in range(0, values.nnz, CELLS_AT_ONCE):
        cells = slice(first, first + CELLS_AT_ONCE)
        expected[cells] = np.einsum("ck,ck->c", theta[plot[cells]], by_species[species[cells]])
    relative = values.data / np.where(expected > 0, expected, np.inf)
    return theta * (sparse.csr_array((relative, (plot, species)), values.shape) @ by_species)


def held_shares(counts: sparse.csr_array, theta: np.ndarray, phi: np.ndarray) -> np.ndarray:
    """Each community's share of what is in each plot. An empty plot has none."""
    shares, phi = np.nan_to_num(theta.astype(float)), phi.astype(float)
    for _ in range(STEPS):
        held = attributed(counts, shares, phi)
        shares = held / np.maximum(held.sum(axis=1, keepdims=True), 1e-300)
    return shares


def unbiased_shares(
    counts: sparse.csr_array, held: np.ndarray, phi: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Of one region's plots. Their mean has no bias, but each is noisy, and may be negative."""
    mean, totals = weights @ held, counts.sum(axis=1)[:, None]
    mixture = np.maximum(mean / max(mean.sum(), LEAST), LEAST)
    inverse = unmixing(phi[None].astype(float), mixture)[0]
    return counts @ inverse.T / np.where(totals > 0, totals, 1)


def is_rare(sums: np.ndarray) -> np.ndarray:
    """Of a region's communities: those that cannot be told from absent ones."""
    return sums < RARE * sums.sum()


def raked(held: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Each community's shares scaled towards these weighted sums, and each plot's back to 1.

    A rare community is never scaled up.
    """
    scale, before = np.ones(held.shape[1]), weights @ held
    sums = np.clip(sums, LEAST * before, np.where(is_rare(before), before, np.inf))
    for _ in range(RAKINGS):
        reached = scale * ((weights / np.maximum(held @ scale, 1e-100)) @ held)
        scale *= np.divide(sums, reached, np.ones(len(scale)), where=reached > 0)
    return held * scale / np.maximum(held @ scale, 1e-100)[:, None]
