"""Folding in: theta and the unsurveyed counts of plots, over draws of phi and alpha."""

import numpy as np

from ..communities.em import Smoothing, climb
from ..communities.model import Cells, Mixture, Tally
from .assignments import LANES
from .chains import Chains
from .pooling import INTERVAL, interval

FIRST_SWEEPS = 40
SETTLING_SWEEPS = 12  # after each change of phi
DRAWS_EACH, SWEEPS_BETWEEN = 4, 3


def fold_in(
    tally: Tally, phi: np.ndarray, alpha: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Means and intervals of theta; medians and intervals of the unsurveyed cells, row by row."""
    chains = Chains(tally, _most_likely(tally, phi.mean(axis=0).T), LANES, rng)
    plot, species = tally.unsurveyed[tally.gap].tocoo().coords
    # Each lane takes consecutive draws, which are the most alike.
    batches = np.arange(len(phi)).reshape(LANES, -1).T
    theta = np.empty((len(tally.gap), phi.shape[1], len(batches), DRAWS_EACH, LANES), np.float32)
    imputed = np.empty((len(plot), *theta.shape[2:]), np.float32)
    for batch, lanes in enumerate(batches):
        chains.set_parameters(phi[lanes].T, alpha[lanes].T)
        sweeps = SETTLING_SWEEPS if batch else FIRST_SWEEPS
        for draw in range(DRAWS_EACH):
            for _ in range(SWEEPS_BETWEEN if draw else sweeps):
                chains.sweep_plots()
            shares, density = chains.draw_theta(slice(None))
            expected = density[plot] * np.einsum("ckl,ckl->cl", shares[plot], chains.phi[species])
            theta[:, :, batch, draw] = shares
            imputed[:, batch, draw] = rng.poisson(expected.clip(max=1e15))
    theta, imputed = (d.reshape(*d.shape[:-3], len(phi) * DRAWS_EACH) for d in (theta, imputed))
    theta_low, theta_high = interval(theta, -1).astype(np.float32)
    low, high, middle = np.quantile(imputed, [*INTERVAL, 0.5], axis=-1, method="inverted_cdf")
    return {
        "theta": theta.mean(axis=-1),
        "theta_low": theta_low,
        "theta_high": theta_high,
        "imputed": middle,
        "imputed_low": low,
        "imputed_high": high,
    }


def _most_likely(tally: Tally, phi: np.ndarray) -> Mixture:
    """A start for the chains, which on a deep plot would take long to get there."""
    cells = Cells(tally)
    start = Mixture.from_communities(len(cells.order), phi)
    theta = climb(cells, start, Smoothing(1e-2, 0), 200, fixed_phi=True).mixture.theta
    return Mixture(theta[np.argsort(cells.order)], phi)
