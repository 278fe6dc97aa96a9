"""From plots to one series of mean shares."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..labels import indicators

FOLLOWED = 0.05  # of the series
HARMONICS = np.array([1, 2])


class Surveys(NamedTuple):
    """The plots of one time are a survey. Where times are very many, so are neighbouring ones."""

    of_plot: np.ndarray
    first: np.ndarray  # by survey, like the last time
    last: np.ndarray

    @classmethod
    def of(cls, times: np.ndarray, most: int) -> Surveys:
        distinct, rank = np.unique(times, return_inverse=True)
        survey = np.arange(len(distinct)) * min(most, len(distinct)) // len(distinct)
        starts = np.flatnonzero(np.diff(survey, prepend=-1))
        return cls(survey[rank], distinct[starts], distinct[np.append(starts[1:], 0) - 1])

    @property
    def middle(self) -> np.ndarray:
        return (self.first + self.last) / 2

    @property
    def plots(self) -> np.ndarray:
        return np.bincount(self.of_plot)

    def means(self, values: np.ndarray) -> np.ndarray:
        return indicators(self.of_plot).T @ values / self.plots[:, None]

    def noise(self, totals: np.ndarray) -> np.ndarray:
        """Relative variances of the means. Half of a usual plot's is taken to go by its total."""
        return self.means((1 + np.median(totals) / totals)[:, None] / 2)[:, 0] / self.plots

    def means_apart_from(self, place: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Each place is compared with itself, so one that joins or drops out is no shift.

        That needs places that were followed for a while. Where all are replaced at once, the
        series goes on from where it was.
        """
        spans = np.zeros(place.max() + 1)
        earliest = np.full(len(spans), np.inf)
        np.minimum.at(earliest, place, times := self.middle[self.of_plot])
        np.maximum.at(spans, place, times - earliest[place])
        if np.median(spans[place]) <= FOLLOWED * np.ptp(times):
            return self.means(shares)
        places, surveys = indicators(place), indicators(self.of_plot)
        averaging = sparse.diags_array(1 / np.bincount(place)) @ places.T
        within = surveys.T @ surveys - (surveys.T @ places) @ (averaging @ surveys)
        moves = np.diff(np.eye(surveys.shape[1]), axis=0)
        settled = within.toarray() + 1e-6 * (moves.T @ moves + 1 / len(moves))
        levels = np.linalg.solve(settled, surveys.T @ (shares - places @ (averaging @ shares)))
        return levels + (shares - surveys @ levels).mean(axis=0)


def seasons(times: np.ndarray, period: float | None, harmonics: int) -> np.ndarray:
    """A column for each sine and cosine."""
    if period is None:
        return np.empty((len(times), 0))
    angles = 2 * np.pi * (times / period % 1)[:, None] * HARMONICS[:harmonics]
    return np.hstack([np.sin(angles), np.cos(angles)])


class Found(NamedTuple):
    """A gap is the one after the survey of its number."""

    support: np.ndarray  # for each number of shifts from 0; the highest is selected
    gaps: np.ndarray  # of the selected shifts, in order
    chances: np.ndarray  # by shift and gap
