"""Counts and functions drawn from the models, for studies, the demo, tests and benchmarks."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from ..tree.assemblages import Assemblages


class Forest(NamedTuple):
    counts: sparse.csr_array
    theta: np.ndarray
    phi: np.ndarray


def simulate_forest(
    plots: int = 34_174,
    species: int = 219,
    k: int = 11,
    seed: int = 0,
    unevenness: float = 3,
    clumping: float | None = None,
) -> Forest:
    """By default, the size of the paper's data: 29 trees a plot, and never fewer than 10.

    The commonest community has `unevenness` times the trees of the rarest. Each draws 85% of
    its trees from species shares of its own, and 15% from a regional pool that all share.
    """
    rng = np.random.default_rng(seed)
    regional = 1 / np.arange(1, species + 1)
    phi = 0.85 * rng.dirichlet(np.full(species, 0.04), k) + 0.15 * regional / regional.sum()
    weights = np.geomspace(unevenness, 1, k)
    theta = rng.dirichlet(0.2 * weights / weights.mean(), plots)
    trees = 10 + rng.negative_binomial(3, 3 / (3 + 19), plots)
    return Forest(draw_counts(theta, phi, trees, rng, clumping), theta, phi)


def draw_counts(
    theta: np.ndarray,
    phi: np.ndarray,
    totals: np.ndarray,
    rng: np.random.Generator,
    clumping: float | None = None,
) -> sparse.csr_array:
    """With `clumping`, a plot's shares come from a Dirichlet of that concentration about them."""
    blocks = []
    for first in range(0, len(theta), 10_000):
        shares = np.einsum("pk,ks->ps", theta[first : first + 10_000], phi)
        if clumping:
            shares = rng.standard_gamma(clumping * shares) + 1e-300
        shares /= shares.sum(axis=1, keepdims=True)
        blocks.append(sparse.csr_array(rng.multinomial(totals[first : first + 10_000], shares)))
    return sparse.vstack(blocks, format="csr")


def gradient(plots: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """theta and phi of three communities that give way to each other at an even pace.

    All share 200 species, but each has a third of them ten times as abundant as the others.
    """
    position = np.linspace(0, 2, plots)
    theta = np.maximum(1 - np.abs(position[:, None] - np.arange(3)), 0)
    own = np.digitize(np.arange(200), [67, 133]) == np.arange(3)[:, None]
    phi = np.where(own, 10, 1) * rng.uniform(0.5, 1.5, own.shape)
    return theta, phi / phi.sum(axis=1, keepdims=True)


def with_gaps(counts: sparse.csr_array, share: float, rng: np.random.Generator) -> sparse.csr_array:
    """NaN for half the species, chosen anew each time, in this share of the plots."""
    plots, species = counts.shape
    chosen = rng.permutation(plots)[: round(share * plots)]
    gaps = rng.permuted(np.tile(np.arange(species), (len(chosen), 1)), axis=1)[:, : species // 2]
    at = np.repeat(chosen, gaps.shape[1]), gaps.ravel()
    return counts + sparse.csr_array((np.full(gaps.size, np.nan), at), counts.shape)


def bounded_noise(shape: int | tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Normal, cut off at two standard deviations and scaled back to one."""
    inside = ndtr(2) - ndtr(-2)
    variance = 1 - 4 * np.exp(-2) / np.sqrt(2 * np.pi) / inside
    return ndtri(ndtr(-2) + inside * rng.random(shape)) / np.sqrt(variance)


def simulate_function(
    counts: sparse.csr_array,
    group: np.ndarray,
    error: float = 0.17,
    seed: int | np.random.Generator = 0,
    means: tuple[float, float] = (50, 550),
) -> np.ndarray:
    """The paper's virtual function: a mean at random for each motif, and a relative error."""
    rng = np.random.default_rng(seed)
    motif = Assemblages(counts > 0).motif_of_plot(group)
    relative = error * bounded_noise(len(motif), rng)
    return rng.uniform(*means, motif.max() + 1)[motif] * (1 + relative)
