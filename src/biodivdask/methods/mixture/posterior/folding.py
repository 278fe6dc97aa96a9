"""Folding in: theta and the unsurveyed counts of plots, over draws of phi and alpha."""

from collections.abc import Iterator

import numpy as np

from ..maximum.em import Smoothing, climb
from ..model import Mixture, Observed
from ..tally import PackedTally, Tally
from .assignments import LANES
from .chains import Chains
from .diagnostics import INTERVAL
from .pooling import interval
from .unshrinking import COPIES, Copy, draw_species, without_prior

FIRST_SWEEPS = 40
SETTLING_SWEEPS = 12  # after each change of phi
DRAWS_EACH, SWEEPS_BETWEEN = 4, 3
MOST_COPIED = 500  # individuals of a plot; with more, EM leans no differently


def fold_in(
    observed: Observed, phi: np.ndarray, alpha: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Means and intervals of theta; medians and intervals of the unsurveyed cells, row by row."""
    tally = observed.tally
    chains = Chains(tally, _most_likely(tally, phi.mean(axis=0).T), LANES, rng)
    plot, species = tally.unsurveyed[tally.gap].tocoo().coords
    # Each lane takes consecutive draws, which are the most alike.
    batches = np.arange(len(phi)).reshape(LANES, -1).T
    theta = np.empty((len(tally.gap), phi.shape[1], len(batches), DRAWS_EACH, LANES), np.float32)
    imputed = np.empty((len(plot), *theta.shape[2:]), np.float32)
    for batch, lanes in enumerate(batches):
        chains.set_parameters(phi[lanes].T, alpha[lanes].T)
        sweeps = FIRST_SWEEPS if batch == 0 else SETTLING_SWEEPS
        for draw in range(DRAWS_EACH):
            for _ in range(sweeps if draw == 0 else SWEEPS_BETWEEN):
                chains.sweep_plots()
            shares, density = chains.draw_theta(slice(None))
            expected = density[plot] * np.einsum("ckl,ckl->cl", shares[plot], chains.phi[species])
            theta[:, :, batch, draw] = shares
            imputed[:, batch, draw] = observed.impute(expected, rng)
    draws = len(phi) * DRAWS_EACH
    folded = summarised(theta.reshape(*theta.shape[:2], draws), imputed.reshape(len(plot), draws))
    copies = _copies(tally, theta[..., 0, :].reshape(*theta.shape[:2], -1), phi.mean(axis=0), rng)
    return folded | without_prior(tally, phi.mean(axis=0), list(copies))


def _copies(
    tally: Tally, theta: np.ndarray, phi: np.ndarray, rng: np.random.Generator
) -> Iterator[Copy]:
    """Draws are the last axis of `theta`."""
    surveyed, totals = tally.surveyed(phi.T)[tally.gap], tally.counts.sum(axis=1)
    for shares in np.moveaxis(theta[..., :: max(theta.shape[2] // COPIES, 1)], 2, 0):
        density = np.minimum(totals / (shares * surveyed).sum(axis=1), MOST_COPIED)
        yield shares, draw_species(rng.poisson(shares * density[:, None]), phi, rng)


def summarised(theta_draws: np.ndarray, imputed_draws: np.ndarray) -> dict[str, np.ndarray]:
    """Draws are the last axis."""
    in_order = np.sort(theta_draws)  # quicker than the partitions that a quantile would make
    theta_low, theta_high = interval(in_order, -1).astype(np.float32)
    low, high, middle = np.quantile(imputed_draws, [*INTERVAL, 0.5], axis=-1, method="inverted_cdf")
    return {
        "theta": theta_draws.mean(axis=-1),
        "theta_low": theta_low,
        "theta_high": theta_high,
        "imputed": middle,
        "imputed_low": low,
        "imputed_high": high,
    }


def _most_likely(tally: Tally, phi: np.ndarray) -> Mixture:
    """A start for the chains, which on a deep plot would take long to get there."""
    cells = PackedTally(tally)
    start = Mixture.from_communities(len(cells.order), phi)
    theta = climb(cells, start, Smoothing(1e-2, 0), 200, fixed_phi=True).mixture.theta
    return Mixture(theta[np.argsort(cells.order)], phi)
