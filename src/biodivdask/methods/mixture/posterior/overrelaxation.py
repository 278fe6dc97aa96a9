"""Moving phi to the far side of its conditional distribution, rather than drawing it afresh.

phi and the assignments hold each other back, so fresh draws make a slow random walk. A reflection
(Adler 1981) leaves the same posterior, but keeps the chain moving one way for longer.

A Dirichlet's shares are normalised gamma variates, whose cube roots are nearly normal (Marsaglia
and Tsang 2000). The root is reflected as if it were normal, and a Metropolis test makes it exact.
"""

import numpy as np

from ...compiled.kernels import inlined, kernel

REFLECTION = -0.7  # with the root before; any stronger, and the ends of intervals mix worse
LEAST_SHAPE = 4.0  # below which the distribution is too skewed to reflect


@kernel
def overrelax(rng: np.random.Generator, shares: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Weights in proportion to the next shares. The first axis is Dirichlet(shape)."""
    weights = np.empty_like(shape)
    for c in range(shape.shape[1]):
        for chain in range(shape.shape[2]):
            # The sum of the gamma variates is independent of their shares.
            size = rng.standard_gamma(shape[:, c, chain].sum())
            for s in range(len(shape)):
                at = s, c, chain
                if shape[at] < LEAST_SHAPE:
                    weights[at] = rng.standard_gamma(shape[at])
                else:
                    weights[at] = _reflected(rng, shares[at] * size, shape[at])
    return weights


@inlined
def _reflected(rng: np.random.Generator, gamma: float, shape: float) -> float:
    centre = shape - 1 / 3
    spread, root = 1 / np.sqrt(9 * centre), np.cbrt(gamma / centre)
    old = (root - 1) / spread
    new = REFLECTION * old + np.sqrt(1 - REFLECTION**2) * rng.standard_normal()
    proposal = centre * (1 + spread * new) ** 3
    if proposal <= 0:
        return gamma
    odds = (new**2 - old**2) / 2 + centre * np.log(proposal / gamma) + gamma - proposal
    return proposal if rng.standard_exponential() > -odds else gamma
