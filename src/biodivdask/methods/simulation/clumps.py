"""One trial of the clump model: draw a survey from a run's fit, and fit that."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..mixture.align import match
from ..mixture.clumps.model import Parameters, Survey
from ..mixture.clumps.replicate import fit, heldout_scores
from ..mixture.clumps.simulate import draw_intensity, draw_survey
from ..mixture.observing.ways import WAYS
from ..mixture.tally import Tally


@dataclass(frozen=True)
class FittedClumps:
    parameters: Parameters
    model: str

    @property
    def content(self) -> object:
        return self.parameters, self.model

    @property
    def k(self) -> int:
        return self.parameters.k

    def draw(self, plots: int, rng: np.random.Generator) -> Survey:
        """Of plots that are not empty."""
        way, intensity = WAYS[self.model], draw_intensity(self.parameters, 2 * plots + 20, rng)
        values = draw_survey(way, self.parameters, intensity, rng)
        occupied = np.flatnonzero(values.sum(axis=1))
        return Survey(Tally.of(values[np.resize(occupied, plots)]), way)


def clump_trial(truth: FittedClumps, k: int, seeds: list[int], plots: int) -> dict[str, Any]:
    """A run scores each of its plots in some fold. One fit scores as many new ones instead."""
    rng = np.random.default_rng([*seeds, plots])
    survey, new = truth.draw(plots, rng), truth.draw(plots, rng)
    fitted = fit(survey, np.arange(plots), k, seeds[-1], seeds[0], "learned")
    by_plot = heldout_scores(new, survey, fitted.trained, rng)
    true_phi = truth.parameters.composition()
    return {
        "log_likelihood": fitted.log_likelihood,
        "aic": survey.aic(np.array(fitted.log_likelihood), np.array(k)),
        "heldout": by_plot.mean(),
        "by_plot": by_plot,
        "similarity": match(true_phi, fitted.phi)[1].min() if k >= truth.k else np.nan,
    }
