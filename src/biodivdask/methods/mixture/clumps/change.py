"""Change in each community's share of all that a region holds.

A plot's own proportions will not do where clumps differ in size: with few clumps they lean towards
shares of clumps, so a plot that only gains some seems to change. A region's totals have no such
lean, whether its clumps grow in number or in size.
"""

import numpy as np
from scipy import sparse

from ..posterior.change import Differences, Estimate, unmixing, with_mean_first
from .model import Parameters

EFFORTS = np.geomspace(1 / 16, 16, 33)  # times the clumps of the fitted plots
MOST_PLOTS = 200  # whose mixtures stand for a survey's


def change_of_totals(
    changed: Differences, pairs: np.ndarray, theta: np.ndarray, draws: Parameters, presence: bool
) -> Estimate:
    """`theta` is by survey, pair and community."""
    phi = with_mean_first(_of_species_seen(draws) if presence else draws.composition())
    theta, fit = theta[:, pairs], draws.mean()
    amounts, totals = np.empty(theta.shape), np.zeros((2, *phi.shape[:2]))
    for alike, surveyed in changed.by_gap(pairs):
        inverse = unmixing(phi[..., surveyed], theta.mean(axis=(0, 1)))
        for survey, values in enumerate(changed.values):
            own = values[pairs[alike]][:, surveyed]
            if presence:
                own = _at_fitted_effort(own, theta[survey, alike], fit.phi[:, surveyed], fit.clumps)
            amounts[survey, alike] = own @ inverse[0].T
            totals[survey] += inverse @ own.sum(axis=0)
    before, after = totals / totals.sum(axis=2, keepdims=True)
    # What each pair holds beyond the region's mixture, in units of its survey's mean plot.
    wholes = amounts.sum(axis=2, keepdims=True)
    excess = (amounts - wholes * (before[0] + after[0]) / 2) / wholes.mean(axis=1, keepdims=True)
    return Estimate(excess[1] - excess[0], (after - before)[1:])


def _chance_seen(share: np.ndarray, shape: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Of a species with this share of a plot's clumps, whose number is gamma."""
    return -np.expm1(-shape * np.log1p(share * mean / shape))


def _of_species_seen(draws: Parameters) -> np.ndarray:
    """phi as shares of the species seen, which is what presence measures."""
    seen = _chance_seen(draws.phi, *draws.clumps.T[..., None, None])
    return seen / seen.sum(axis=2, keepdims=True)


def _at_fitted_effort(
    seen: sparse.csr_array, theta: np.ndarray, phi: np.ndarray, clumps: np.ndarray
) -> sparse.csr_array:
    """More effort adds rare species and no common ones, so a survey's richness is allowed for."""
    shares, (shape, mean) = theta[:: len(theta) // MOST_PLOTS + 1] @ phi, clumps

    def chances(effort: float) -> np.ndarray:
        return _chance_seen(shares, shape, effort * mean).mean(axis=0)

    richness = [chances(effort).sum() for effort in EFFORTS]
    effort = np.interp(seen.sum() / len(theta), richness, EFFORTS)
    return seen @ sparse.diags_array(chances(1) / chances(effort))
