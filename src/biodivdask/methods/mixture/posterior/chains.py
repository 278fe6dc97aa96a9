"""Gibbs chains, side by side in vector lanes.

Most plots are sampled individual by individual, with theta integrated out. Deep plots draw theta
and share out whole cells, so their cost does not go by individuals.

A plot with unsurveyed species has q^-n in its likelihood, for the probability q of its n
individuals' species. With theta as normalised gamma variates g, that is an integral over a
variable t ~ Gamma(n, sum of g Q), where Q is the surveyed share of each community. Given t, g
still integrates out, and only divides each community's weight by Q + 1/t. 1/t is the `slack`.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse

from ...compiled.randoms import Randoms
from ...compiled.rows import padded
from ..model import Mixture
from ..tally import Tally
from .assignments import (
    LANES,
    Individuals,
    Vectors,
    reassign_cells,
    reassign_individuals,
)
from .concentration import count_tables, draw_concentration, log_gamma

DEEP = 50  # individuals a cell, above which a plot goes by cells
FEW_DEEP = 5000  # individuals in all such plots, up to which that costs more than it saves
EXACT_COUNT = 2**23  # individuals that float32 can safely count one at a time
LEAST_PHI = 1e-20  # keeps float32 clear of denormals


def deep_plots(counts: sparse.csr_array) -> np.ndarray:
    totals = counts.sum(axis=1)
    deep = totals > DEEP * np.diff(counts.indptr)
    return deep & (totals[deep].sum() > FEW_DEEP)


def _ones(rows: int) -> np.ndarray:
    return padded(np.ones((rows, LANES), np.float32))


class Chains:
    """Arrays have the chain as their last axis. Any lanes past `chains` run idle."""

    def __init__(self, tally: Tally, start: Mixture, chains: int, rng: np.random.Generator) -> None:
        self.tally, self.chains, self.rng = tally, chains, rng
        (plots, species), k = tally.counts.shape, start.k
        self._randoms = Randoms.of(rng)
        self.totals = tally.counts.sum(axis=1)
        deep = deep_plots(tally.counts)
        # The plots that need theta at every sweep, and the deep ones among them.
        self._explicit = np.flatnonzero(deep | (tally.gap > 0))
        self._deep = deep[self._explicit]
        cells = tally.counts[deep]
        self._cells = cells.indptr.astype(np.int64), cells.indices.astype(np.int64), cells.data
        self._log_slack = np.zeros((plots, chains))
        self._vectors = Vectors(
            in_plot=_ones(plots * k),
            of_species=_ones(species * k),
            phi=_ones(species * k),
            alpha=_ones(k),
            surveyed=_ones(tally.unsurveyed.shape[0] * k),
            slack=_ones(plots),
            weight=_ones(k),
            cumulative=_ones(k),
        )
        self.in_plot = self._live(self._vectors.in_plot, k)
        self.of_species = np.zeros((species, k, chains))
        self.set_parameters(start.phi[..., None], np.full((k, 1), 1 / k))
        self._individuals = self._first_individuals(start, deep)
        starts = self._individuals.starts
        ends = np.searchsorted(starts, np.arange(EXACT_COUNT, starts[-1], EXACT_COUNT))
        self._blocks = list(pairwise([0, *ends.tolist(), plots]))
        self._reassign_deep(np.repeat(start.theta[deep][..., None].astype(float), chains, axis=2))
        self.draw_theta(self._explicit)

    def _live(self, vectors: np.ndarray, k: int) -> np.ndarray:
        return vectors["lanes"].reshape(-1, k, LANES)[..., : self.chains]

    def _first_individuals(self, start: Mixture, deep: np.ndarray) -> Individuals:
        """Every lane starts from the same draw."""
        cells = self.tally.counts.tocoo()
        plot, species = (np.repeat(i, cells.data * ~deep[cells.row]) for i in cells.coords)
        community = np.empty(len(plot), np.uint8)
        for first in range(0, len(plot), 100_000):
            block = slice(first, first + 100_000)
            weights = start.theta[plot[block]] * start.phi[species[block]] + LEAST_PHI
            cumulative = weights.cumsum(axis=1, dtype=float)
            target = self.rng.random((len(weights), 1)) * cumulative[:, -1:]
            community[block] = (cumulative < target).sum(axis=1)
        place = plot.astype(np.int64) * start.k + community
        self._vectors.in_plot["lanes"] = np.bincount(place, minlength=start.theta.size)[:, None]
        starts = np.append(0, np.cumsum(self.totals * ~deep))
        return Individuals(starts, species.astype(np.uint32), community[:, None].repeat(LANES, 1))

    def set_parameters(self, phi: np.ndarray, alpha: np.ndarray) -> None:
        k = len(alpha)
        phi = np.broadcast_to(np.maximum(phi, LEAST_PHI, dtype=float), self.of_species.shape)
        self.phi = np.ascontiguousarray(phi / phi.sum(axis=0))
        self.alpha = np.broadcast_to(alpha, (k, self.chains)).astype(float, order="C")
        self._surveyed = self.tally.surveyed(self.phi)
        self._live(self._vectors.phi, k)[:] = self.phi
        self._live(self._vectors.alpha, k)[:] = self.alpha
        self._live(self._vectors.surveyed, k)[:] = self._surveyed

    def sweep_plots(self) -> np.ndarray:
        """Reassign everyone under the present phi. Gives, by gap, the sum of theta n / q."""
        self.of_species[:] = 0
        gap = self.tally.gap
        for first, end in self._blocks:
            self._vectors.of_species["lanes"] = 0
            reassign_individuals(self._individuals, self._vectors, gap, first, end, self._randoms)
            self.of_species += self._live(self._vectors.of_species, len(self.alpha))
        exposure = np.zeros_like(self._surveyed)
        if len(self._explicit):
            theta, density = self.draw_theta(self._explicit)
            self._reassign_deep(theta[self._deep])
            np.add.at(exposure, self.tally.gap[self._explicit], theta * density[:, None])
        return exposure

    def draw_theta(self, plots: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """theta, and the expected individuals of all species, surveyed or not. Renews the slack."""
        surveyed = self._surveyed[self.tally.gap[plots]]
        theta = self.rng.standard_gamma(self.in_plot[plots] + self.alpha)
        theta /= surveyed + np.exp(self._log_slack[plots])[:, None]
        theta /= theta.sum(axis=1, keepdims=True)
        return theta, self._renew_slack(plots, (theta * surveyed).sum(axis=1))

    def _renew_slack(self, plots: np.ndarray | slice, surveyed: np.ndarray | float) -> np.ndarray:
        totals = self.totals[plots][:, None]
        density = self.rng.standard_gamma(totals, (len(totals), self.chains)) / surveyed
        slack = log_gamma(self.rng, self.alpha.sum(axis=0), density.shape) - np.log(density)
        self._log_slack[plots] = slack
        self._vectors.slack["lanes"][plots, : self.chains] = np.exp(slack.clip(-60, 30))
        return density

    def _reassign_deep(self, theta: np.ndarray) -> None:
        if len(theta):
            in_plot = np.zeros_like(theta)
            reassign_cells(self.rng, self._cells, theta, self.phi, in_plot, self.of_species)
            self.in_plot[self._explicit[self._deep]] = in_plot

    def draw_alpha(self) -> np.ndarray:
        complete, partial = np.flatnonzero(self.tally.gap == 0), self.tally.gap > 0
        self._renew_slack(complete, 1.0)
        slack, surveyed = self._log_slack, self._surveyed[self.tally.gap[partial]]
        exposure = np.logaddexp(0, -slack[complete]).sum(axis=0)
        exposure = exposure + np.logaddexp(0, np.log(surveyed) - slack[partial, None]).sum(axis=0)
        in_plot = self._vectors.in_plot["lanes"].reshape(len(slack), -1, LANES)
        return draw_concentration(self.rng, count_tables(self.rng, in_plot, self.alpha), exposure)
