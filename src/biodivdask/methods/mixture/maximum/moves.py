"""Adding a community where the fit is worst, and merging those that differ least."""

from typing import Any

import numpy as np

from ...compiled.kernels import kernel
from ...compiled.lanes import load, store, total
from ...compiled.logarithms import x_log_x
from ...compiled.rows import padded
from ..model import Mixture
from ..tally import PackedTally

BLUR = 0.4


def add_community(cells: PackedTally, mixture: Mixture, rng: np.random.Generator) -> Mixture:
    """Found a community on a species, drawn in proportion to what that would gain."""
    theta, phi = mixture
    gains = _founding_gains(cells.by_plot, cells.plot_totals, padded(theta), padded(phi)) + 1e-9
    founder = rng.choice(len(gains), p=gains / gains.sum())
    starts, plots, counts = cells.by_species
    present = slice(starts[founder], starts[founder + 1])
    share = np.zeros_like(cells.plot_totals)
    share[plots[present]] = counts[present] / cells.plot_totals[plots[present]]
    companions = cells.counts.T @ share**2 + 1e-6
    community = 0.2 * companions / companions.sum()
    community[founder] += 0.8
    return Mixture.from_weights(
        np.column_stack([theta, share + 0.01]), np.column_stack([phi, community])
    )


def closest_pairs(plot_totals: np.ndarray, mixture: Mixture, among: int) -> np.ndarray:
    """Pairs of the first `among` communities, by what merging them would lose before any refit."""
    sizes = mixture.sizes(plot_totals)
    by_plot, by_species = mixture.theta * plot_totals[:, None], mixture.phi * sizes
    loss = _pooling(sizes[None, :]) - _pooling(by_species) - _pooling(by_plot)
    pairs = np.triu_indices(among, 1)
    return np.transpose(pairs)[np.argsort(loss[pairs], kind="stable")]


def merge(cells: PackedTally, mixture: Mixture, kept: int, dropped: int) -> Mixture:
    theta, phi = mixture.theta.copy(), mixture.phi * mixture.sizes(cells.plot_totals)
    for weights in theta, phi:
        weights[:, kept] += weights[:, dropped]
    return Mixture.from_weights(np.delete(theta, dropped, 1), np.delete(phi, dropped, 1))


def blur(cells: PackedTally, mixture: Mixture) -> Mixture:
    """Put a little of everything everywhere, since EM is slow to raise a share from near zero."""
    average = cells.species_totals[:, None] / cells.individuals
    return Mixture.from_weights(mixture.theta + BLUR / mixture.k, mixture.phi + BLUR * average)


def _pooling(expected: np.ndarray) -> np.ndarray:
    """For columns a and b, the sum over rows of f(a + b) - f(a) - f(b), with f = x log x."""
    k = expected.shape[1]
    sums = padded(np.zeros((k, k)))
    _add_pooling(padded(expected), sums)
    return sums["lanes"][:, :k]


@kernel
def _add_pooling(expected: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(expected)):
        b = load(expected, row)
        alone = x_log_x(b)
        for k in range(len(sums)):
            a = b * 0 + expected[row].lanes[k]
            store(sums, k, load(sums, k) + (x_log_x(a + b) - x_log_x(a) - alone))


@kernel
def _founding_gains(
    cells: Any, plot_totals: np.ndarray, theta: np.ndarray, phi: np.ndarray
) -> np.ndarray:
    """What a community of one species would add to the log-likelihood, for each species."""
    starts, species, counts = cells
    gains = np.zeros(len(phi))
    for plot in range(len(theta)):
        for cell in range(starts[plot], starts[plot + 1]):
            seen = counts[cell] / plot_totals[plot]
            fitted = total(load(theta, plot) * load(phi, species[cell]))
            if seen > fitted:
                gain = seen * np.log(seen / fitted)
                if seen < 1:
                    gain += (1 - seen) * np.log((1 - seen) / (1 - fitted))
                gains[species[cell]] += plot_totals[plot] * max(gain, 0)
    return gains
