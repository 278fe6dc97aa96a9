"""Learning a Dirichlet prior from counts, by the auxiliary variables of Teh et al. (2006)."""

import numpy as np

from ...compiled.kernels import kernel


def log_gamma(rng: np.random.Generator, shape: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The logarithm of a gamma variate, which for a small shape would itself round to zero."""
    return np.log(rng.standard_gamma(shape + 1, size)) - rng.standard_exponential(size) / shape


def draw_concentration(
    rng: np.random.Generator, tables: np.ndarray, exposure: np.ndarray
) -> np.ndarray:
    """Under an exponential prior of mean 1."""
    return rng.standard_gamma(1 + tables) / (1 + exposure)


@kernel
def count_tables(rng: np.random.Generator, counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """For counts by row, community and chain: the tables of a Chinese restaurant, over all rows.

    After j guests the next opens one with chance a / (a + j). Skipping ahead at the present
    chance and thinning takes time by tables, not by guests.
    """
    tables = np.zeros(prior.shape)
    for row in range(len(counts)):
        for c in range(prior.shape[0]):
            for chain in range(prior.shape[1]):
                guests, a, seated = counts[row, c, chain], prior[c, chain], 1.0
                tables[c, chain] += guests > 0
                while seated < guests:
                    skipped = np.floor(rng.standard_exponential() / np.log1p(a / seated))
                    if seated + skipped < guests:
                        tables[c, chain] += rng.random() * (a + seated + skipped) < a + seated
                    seated += skipped + 1
    return tables
