"""Climbing to the nearest maximum: EM with Nesterov momentum, over the non-zero cells.

A plot with unsurveyed species is conditioned on the rest. If those have probability q and n
individuals, each step expects n / q times its probability of each unsurveyed species.
"""

from typing import Any, NamedTuple

import numpy as np

from ...compiled.kernels import inlined, kernel
from ...compiled.lanes import f32, load, multiply_add, store, total
from ...compiled.rows import zero_rows
from ..model import Mixture
from ..tally import PackedTally

CHECK_EVERY = 10  # steps; the logarithms cost about as much as one step
QUIET_CHECKS = 6  # a share that is rising from near zero takes this long to show
MOST_MOMENTUM = 0.97
BLOCK = 32  # plots whose cells stay in the first-level cache between passes
LEAST_SURVEYED = 1e-4  # of a community; float32 cannot subtract more finely from 1
TINY = f32(1e-30)  # keeps the unused lanes from dividing zero by zero


class Smoothing(NamedTuple):
    """Individuals added to each community in each plot, and to each species in each community."""

    theta: float
    phi: float


class Peak(NamedTuple):
    mixture: Mixture
    log_likelihood: float  # from float32 shares: good for comparing, not for reporting
    converged: bool


class _Gaps(NamedTuple):
    of_plot: np.ndarray
    plot_totals: np.ndarray
    starts: np.ndarray
    species: np.ndarray
    hidden: np.ndarray  # by gap, the share of each community that was not surveyed
    exposure: np.ndarray  # by gap, the sum over its plots of theta n / q


def climb(
    cells: PackedTally,
    start: Mixture,
    smoothing: Smoothing,
    steps: int,
    tolerance: float = 0,
    fixed_phi: bool = False,
) -> Peak:
    """Take `steps` steps, or stop once the likelihood has stayed level to within `tolerance`."""
    plots, species, k = len(start.theta), len(start.phi), start.k
    gap_count = len(cells.gap_starts) - 1
    rows = zero_rows(
        k,
        theta=plots,
        phi=species,
        last_theta=plots,
        last_phi=species,
        phi_gradient=species,
        pseudocounts=2,
        hidden=gap_count,
        exposure=gap_count,
    )
    rows["theta"]["lanes"][:, :k] = rows["last_theta"]["lanes"][:, :k] = start.theta
    rows["phi"]["lanes"][:, :k] = rows["last_phi"]["lanes"][:, :k] = start.phi
    rows["pseudocounts"]["lanes"][:, :k] = [[smoothing.theta], [smoothing.phi]]
    gaps = _Gaps(
        cells.gap,
        cells.plot_totals,
        cells.gap_starts,
        cells.gap_species,
        rows["hidden"],
        rows["exposure"],
    )
    reached, converged = _climb(
        cells.by_plot,
        gaps,
        rows["theta"],
        rows["phi"],
        rows["last_theta"],
        rows["last_phi"],
        rows["phi_gradient"],
        rows["pseudocounts"],
        steps,
        float(tolerance),
        fixed_phi,
    )
    mixture = Mixture(rows["theta"]["lanes"][:, :k], rows["phi"]["lanes"][:, :k])
    return Peak(mixture, reached, converged)


@kernel
def _climb(
    cells: Any,
    gaps: _Gaps,
    theta: np.ndarray,
    phi: np.ndarray,
    last_theta: np.ndarray,
    last_phi: np.ndarray,
    phi_gradient: np.ndarray,
    pseudocounts: np.ndarray,
    steps: int,
    tolerance: float,
    fixed_phi: bool,
) -> tuple[float, bool]:
    ratio = np.empty(len(cells[2]), np.float32)
    reached, level, quiet_checks, run_up = -np.inf, -np.inf, 0, 0
    for step in range(steps + 1):
        _sum_hidden(gaps, phi)
        if step == steps or (tolerance > 0 and step % CHECK_EVERY == 0):
            before, reached = reached, _log_likelihood(cells, gaps, theta, phi, ratio)
            quiet_checks += 1
            if not abs(reached - level) < tolerance:
                level, quiet_checks = reached, 0
            if step == steps or quiet_checks == QUIET_CHECKS:
                break
            if reached < before - tolerance:
                run_up = 0
        momentum = f32(min(run_up / (run_up + 3), MOST_MOMENTUM))
        run_up += 1
        _update_theta(
            cells, gaps, theta, last_theta, phi, phi_gradient, ratio, pseudocounts, momentum
        )
        if not fixed_phi:
            _add_unsurveyed(gaps, phi_gradient)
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
def _log_likelihood(cells: Any, gaps: _Gaps, theta: Any, phi: Any, probability: Any) -> float:
    _probabilities(cells, theta, phi, 0, len(theta), probability)
    counts, result = cells[2], 0.0
    for cell in range(len(counts)):
        result += counts[cell] * np.float64(np.log(probability[cell]))
    for plot in range(len(theta)):
        if gaps.of_plot[plot]:
            result -= gaps.plot_totals[plot] * np.log(np.float64(_surveyed(gaps, theta, plot)))
    return result


@inlined
def _surveyed(gaps: _Gaps, theta: Any, plot: int) -> float:
    unseen = load(gaps.hidden, gaps.of_plot[plot])
    return total(load(theta, plot) * np.maximum(unseen * -1 + 1, LEAST_SURVEYED))


@inlined
def _sum_hidden(gaps: _Gaps, phi: Any) -> None:
    for gap in range(1, len(gaps.hidden)):
        hidden = load(gaps.hidden, 0)
        store(gaps.exposure, gap, hidden)
        for entry in range(gaps.starts[gap], gaps.starts[gap + 1]):
            hidden = hidden + load(phi, gaps.species[entry])
        store(gaps.hidden, gap, hidden)


@inlined
def _add_unsurveyed(gaps: _Gaps, phi_gradient: Any) -> None:
    for gap in range(1, len(gaps.hidden)):
        for entry in range(gaps.starts[gap], gaps.starts[gap + 1]):
            row = gaps.species[entry]
            store(phi_gradient, row, load(phi_gradient, row) + load(gaps.exposure, gap))


@inlined
def _extrapolate(shares: Any, last: Any, row: int, momentum: float) -> Any:
    """Repeat part of the last step's proportional change, which keeps shares positive."""
    growth = np.minimum(shares / (load(last, row) + TINY), 3)
    store(last, row, shares)
    return shares * multiply_add(growth, momentum, 1 - momentum)


@inlined
def _update_theta(
    cells: Any,
    gaps: _Gaps,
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
            if gaps.of_plot[plot]:
                gap = gaps.of_plot[plot]
                weight = gaps.plot_totals[plot] / _surveyed(gaps, theta, plot)
                gradient = multiply_add(load(gaps.hidden, gap), weight, gradient)
                store(gaps.exposure, gap, multiply_add(shares, weight, load(gaps.exposure, gap)))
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
