"""What a worker runs for the shifts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...methods.mixture.posterior.unshrinking import Unshrunk
from ...methods.regression.means import as_shares
from ...methods.shifts.segments import find_segments
from ...methods.shifts.series import Found, Surveys, seasons
from ...methods.shifts.steps import find_steps

DRAWS = 8  # of phi


class Timeline(NamedTuple):
    kept: np.ndarray  # of all plots, those that have a time; the rest is of these
    surveys: Surveys
    place: np.ndarray
    totals: np.ndarray
    period: float | None
    most: int
    shortest: int


def in_run(shared: tuple[Unshrunk, Timeline], method: str) -> dict[str, Any]:
    """LDATS works on point estimates."""
    every, line = shared
    plots = every.rows(line.kept)
    if method == "ldats":
        return by_segments(plots.theta, line)
    few = plots._replace(phi=plots.phi[:: len(plots.phi) // DRAWS][:DRAWS])
    series = [plots.unmixed, *(plots.unmixed + each for each in few.errors("theta_unmixed"))]
    return by_steps(plots.shares, line, series)


def by_steps(
    shares: np.ndarray, line: Timeline, searched: Sequence[np.ndarray] = ()
) -> dict[str, Any]:
    """The shifts are those of the first of the `searched`, and their dates those of them all."""
    surveys = line.surveys
    means = surveys.means_apart_from(line.place, shares)
    first, *others = [surveys.means_apart_from(line.place, own) for own in searched] or [means]
    cycle = seasons(surveys.middle, line.period, 2 if len(means) >= 24 else 1)
    noise = surveys.noise(line.totals)
    found = find_steps(surveys.middle, first, noise, cycle, line.most, line.shortest, others)
    return _arrays(found, means) | {"probability": np.exp(found.support)}


def by_segments(shares: np.ndarray, line: Timeline) -> dict[str, Any]:
    surveys, means = line.surveys, line.surveys.means(shares)
    terms = np.column_stack([np.ones(len(means)), seasons(surveys.middle, line.period, 1)])
    found, best = find_segments(means * surveys.plots[:, None], terms, line.most, line.shortest)
    return _arrays(found, means) | {"criterion": -2 * found.support, "log_likelihood": best}


def _arrays(found: Found, means: np.ndarray) -> dict[str, Any]:
    regimes = [own.mean(axis=0) for own in np.split(means, found.gaps + 1)]
    return {
        "gaps": found.gaps,
        "chance": np.pad(found.chances, [(0, 0), (0, 1)]),
        "regime_share": as_shares(np.array(regimes)),
        "survey_share": as_shares(means),
    }
