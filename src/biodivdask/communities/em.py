"""Climbing to the nearest maximum: EM with Nesterov momentum, over the non-zero cells."""

from typing import Any, NamedTuple

import numpy as np

from ..compiled.kernels import inlined, kernel
from ..compiled.lanes import f32, load, multiply_add, padded, store, total
from .model import Cells, Mixture

CHECK_EVERY = 10  # steps; the logarithms cost about as much as one step
QUIET_CHECKS = 6  # a share that is rising from near zero takes this long to show
MOST_MOMENTUM = 0.97
BLOCK = 32  # plots whose cells stay in the first-level cache between passes
TINY = f32(1e-30)  # keeps the unused lanes from dividing zero by zero


class Smoothing(NamedTuple):
    """Individuals added to each community in each plot, and to each species in each community."""

    theta: float
    phi: float


class Peak(NamedTuple):
    mixture: Mixture
    log_likelihood: float  # from float32 shares: good for comparing, not for reporting
    converged: bool


def climb(
    cells: Cells, start: Mixture, smoothing: Smoothing, steps: int, tolerance: float = 0
) -> Peak:
    """Take `steps` steps, or stop once the likelihood has stayed level to within `tolerance`."""
    theta, phi = padded(start.theta), padded(start.phi)
    scratch = padded(start.theta), padded(start.phi), padded(np.zeros_like(start.phi))
    pseudocounts = padded(np.outer(smoothing, np.ones(start.k)))
    reached, converged = _climb(
        cells.by_plot, theta, phi, *scratch, pseudocounts, steps, float(tolerance)
    )
    mixture = Mixture(theta["lanes"][:, : start.k], phi["lanes"][:, : start.k])
    return Peak(mixture, reached, converged)


@kernel
def _climb(
    cells: Any,
    theta: np.ndarray,
    phi: np.ndarray,
    last_theta: np.ndarray,
    last_phi: np.ndarray,
    phi_gradient: np.ndarray,
    pseudocounts: np.ndarray,
    steps: int,
    tolerance: float,
) -> tuple[float, bool]:
    ratio = np.empty(len(cells[2]), np.float32)
    reached, level, quiet_checks, run_up = -np.inf, -np.inf, 0, 0
    for step in range(steps + 1):
        if step == steps or (tolerance > 0 and step % CHECK_EVERY == 0):
            before, reached = reached, _log_likelihood(cells, theta, phi, ratio)
            quiet_checks += 1
            if not abs(reached - level) < tolerance:
                level, quiet_checks = reached, 0
            if step == steps or quiet_checks == QUIET_CHECKS:
                break
            if reached < before - tolerance:
                run_up = 0
        momentum = f32(min(run_up / (run_up + 3), MOST_MOMENTUM))
        run_up += 1
        _update_theta(cells, theta, last_theta, phi, phi_gradient, ratio, pseudocounts, momentum)
        _update_phi(phi, last_phi, phi_gradient, pseudocounts, momentum)
    return reached, quiet_checks == QUIET_CHECKS


@inlined
def _probabilities(cells: Any, theta: Any, phi: Any, first: int, end: int, out: Any) -> None:
    starts, species, _ = cells
    for plot in range(first, end):
        shares = load(theta, plot)
        for cell in range(starts[plot], starts[plot + 1]):
            out[cell] = total(shares * load(phi, species[cell]))


@inlined
def _log_likelihood(cells: Any, theta: Any, phi: Any, probability: Any) -> float:
    _probabilities(cells, theta, phi, 0, len(theta), probability)
    counts, result = cells[2], 0.0
    for cell in range(len(counts)):
        result += counts[cell] * np.float64(np.log(probability[cell]))
    return result


@inlined
def _extrapolate(shares: Any, last: Any, row: int, momentum: float) -> Any:
    """Repeat part of the last step's proportional change, which keeps shares positive."""
    growth = np.minimum(shares / (load(last, row) + TINY), 3)
    store(last, row, shares)
    return shares * multiply_add(growth, momentum, 1 - momentum)


@inlined
def _update_theta(
    cells: Any,
    theta: Any,
    last_theta: Any,
    phi: Any,
    phi_gradient: Any,
    ratio: Any,
    pseudocounts: Any,
    momentum: float,
) -> None:
    """One step for theta, which also gathers phi's gradient."""
    starts, species, counts = cells
    pseudocount = load(pseudocounts, 0)
    for first in range(0, len(theta), BLOCK):
        end = min(first + BLOCK, len(theta))
        _probabilities(cells, theta, phi, first, end, ratio)
        for cell in range(starts[first], starts[end]):
            ratio[cell] = counts[cell] / ratio[cell]
        for plot in range(first, end):
            shares = load(theta, plot)
            gradient = shares * 0
            for cell in range(starts[plot], starts[plot + 1]):
                row, weight = species[cell], ratio[cell]
                gradient = multiply_add(load(phi, row), weight, gradient)
                store(phi_gradient, row, multiply_add(shares, weight, load(phi_gradient, row)))
            store(theta, plot, multiply_add(shares, gradient, pseudocount))
        for plot in range(first, end):
            expected = load(theta, plot)
            ahead = _extrapolate(expected * (f32(1) / total(expected)), last_theta, plot, momentum)
            store(theta, plot, ahead * (f32(1) / total(ahead)))


@inlined
def _update_phi(phi: Any, last_phi: Any, gradient: Any, pseudocounts: Any, momentum: float) -> None:
    pseudocount = load(pseudocounts, 1)
    zero = pseudocount * 0
    sizes = sums = zero + TINY
    for row in range(len(phi)):
        expected = multiply_add(load(phi, row), load(gradient, row), pseudocount)
        store(phi, row, expected)
        store(gradient, row, zero)
        sizes = sizes + expected
    for row in range(len(phi)):
        ahead = _extrapolate(load(phi, row) / sizes, last_phi, row, momentum)
        store(phi, row, ahead)
        sums = sums + ahead
    for row in range(len(phi)):
        store(phi, row, load(phi, row) / sums)
