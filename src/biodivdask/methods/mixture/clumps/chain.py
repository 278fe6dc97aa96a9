"""One chain of the clump model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...compiled.randoms import Randoms
from ...compiled.rows import zero_rows
from .model import Parameters, Records, Survey
from .state import State
from .sweeps import LEAST_PHI, sweep

FIRST_BETA = 0.1
SETTLING = 8  # sweeps of the plots alone, when nothing is known of them


class Plots:
    """A survey laid out for chains, which can share it."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.cells = survey, Records.of(survey.tally)


class Start(NamedTuple):
    parameters: Parameters
    intensity: np.ndarray  # (plot, community): the clumps that are expected


class Chain:
    def __init__(
        self,
        plots: Plots,
        start: Parameters,
        intensity: np.ndarray | None,
        rng: np.random.Generator,
        prior: str = "learned",
    ) -> None:
        self.plots, self.rng, self.prior, self.randoms = plots, rng, prior, Randoms.of(rng)
        tally = plots.survey.tally
        (count, species), gaps = tally.counts.shape, tally.unsurveyed.shape[0]
        self.k = k = start.k
        self.state = State(
            **zero_rows(
                k,
                intensity=count,
                in_plot=count,
                phi=species + gaps,
                log_phi=species + gaps,
                exposure=species + gaps,
                alpha=1,
                live=1,
                scratch=1,
            ),
            clumps=np.ones(len(plots.cells.value), np.int32),
            hidden=np.zeros(count, np.int32),
            totals=np.zeros(count, np.int32),
            of_species=np.zeros((species + gaps, k), np.int64),
            tables=np.zeros(k, np.int64),
            by_species=np.zeros(species),
            prior_of_n=np.zeros(2),
            beta=np.array([FIRST_BETA if prior == "learned" else 1.0]),
        )
        self._live("live")[:] = 1
        self.intensity, self.in_plot = self._live("intensity"), self._live("in_plot")
        self.clumps, self._phi = self.state.clumps, self._live("phi")[:species]
        self.intensity[:] = start.clumps[1] / k if intensity is None else intensity.clip(1e-10)
        self.set_parameters(start if prior == "learned" else start._replace(alpha=np.ones(k)))
        if intensity is None:
            self.advance(SETTLING, learning=False)

    def _live(self, name: str) -> np.ndarray:
        return getattr(self.state, name)["lanes"][:, : self.k]

    def set_parameters(self, parameters: Parameters) -> None:
        self._phi[:] = np.maximum(parameters.phi.T, LEAST_PHI)
        self._live("alpha")[:] = parameters.alpha
        self.state.prior_of_n[:] = parameters.clumps
        way, shape = self.plots.survey.way, float(parameters.shape)
        self.way = way.of(self.plots.cells, parameters.size, shape)

    def parameters(self) -> Parameters:
        size, shape = self.way.sizes()
        phi, alpha = self._phi.T.copy(), self._live("alpha")[0].copy()
        return Parameters(phi, alpha, self.state.prior_of_n.copy(), size, np.array(shape))

    def clump_table(self) -> sparse.csr_array:
        cells, shape = self.plots.cells, self.plots.survey.tally.counts.shape
        return sparse.csr_array((self.clumps, (cells.plot, cells.species)), shape)

    def advance(self, sweeps: int, learning: bool = True) -> None:
        """Without `learning`, the parameters stay as they are."""
        cells, priors = self.plots.cells, self.prior == "learned"
        sweep(cells, self.way, self.state, self.randoms, self.rng, sweeps, learning, priors)

    def draws(self, count: int, spacing: int) -> Iterator[Parameters]:
        for _ in range(count):
            self.advance(spacing)
            yield self.parameters()
