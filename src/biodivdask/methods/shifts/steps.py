"""Abrupt shifts, told from a trend, seasons and a slow wander.

The shares are turned into a few factors, and each is

    level + trend + seasons + wander + a step at each shift + noise

The wander is a Gaussian process. Its size and speed, the steps' sizes and the noise are summed out,
for each factor apart, so a shift must fit better than any wander would.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import linalg, ndimage
from scipy.special import gammaln, logsumexp, softmax

from ..regression.fields import matern
from .series import Found

MOST_FACTORS = 6
WANDERS = np.append(0, np.geomspace(0.1, 300, 7))  # variances, in units of the noise's
LOG_PRIOR_OF_WANDER = np.log([5, *[1] * 7])  # many series have none
STEPS = (1e-3, 2.0, 6.0, 20.0)  # standard deviations, likewise; the first is as good as none
ODDS = 0.25  # of each further shift, before seeing the data
DITHER = 0.01  # of a share: the least noise, or else the steps of rounding would be shifts
OUTLYING = 3  # standard deviations from the running median
NEARBY = 0.03  # of the series, over which the noise is taken to be steady
TEMPER = 0.75  # the dates' likelihood is flattened so, since real noise has heavy tails


def factors_of(shares: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The mixes of communities that change most over the series, against their short-term noise."""
    count, k = shares.shape
    centred = (shares - shares.mean(axis=0)) @ linalg.helmert(k).T
    centred += np.random.default_rng(0).normal(0, DITHER, centred.shape)
    moves = np.diff(centred, axis=0) / np.sqrt(noise[1:] + noise[:-1])[:, None]
    spread, doubt = moves.T @ moves / count, (k - 1) / count
    spread += np.eye(k - 1) * (doubt * spread.diagonal().mean())
    return centred @ linalg.eigh(centred.T @ centred, spread)[1][:, -MOST_FACTORS:]


def local_noise(factors: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Shares are steadier while one community has nearly all."""
    moves = (np.diff(factors, axis=0) ** 2).mean(axis=1) / (noise[1:] + noise[:-1])
    moves = np.minimum(np.append(moves[0], moves) / moves.mean(), 4)
    local = ndimage.gaussian_filter1d(moves, max(NEARBY * len(noise), 3))
    return noise / np.median(noise) * (local / local.mean() + 0.2) / 1.2


def without_outliers(factors: np.ndarray, noise: np.ndarray) -> np.ndarray:
    usual = ndimage.median_filter(factors, (5, 1), mode="mirror")
    limit = OUTLYING * np.sqrt(((factors - usual) ** 2 / noise[:, None]).mean(0) * noise[:, None])
    return factors.clip(usual - limit, usual + limit)


class Wander:
    """One speed of wander at each of its sizes, with the terms projected out."""

    def __init__(self, correlation: np.ndarray, noise: np.ndarray, terms: np.ndarray) -> None:
        scale = 1 / np.sqrt(noise)
        spectrum, waves = np.linalg.eigh(scale[:, None] * correlation * scale)
        self.waves = waves.T * scale
        self.weights = 1 / (1 + WANDERS[:, None] * spectrum.clip(0))
        weighted = (self.waves @ terms).T * self.weights[:, None]
        root = np.linalg.cholesky(weighted @ self.waves @ terms)
        self._explaining = np.linalg.solve(root, weighted)
        self.log_spread = 2 * np.log(np.linalg.diagonal(root)).sum(1) - np.log(self.weights).sum(1)
        self.steps = self.waves[:, :0:-1].cumsum(axis=1)[:, ::-1].copy()  # a column for each gap

    def squares(self, columns: np.ndarray) -> np.ndarray:
        return self.weights @ columns**2 - ((self._explaining @ columns) ** 2).sum(axis=1)

    def with_steps(self, columns: np.ndarray) -> np.ndarray:
        """Their products, by size, gap and column."""
        explained = self._explaining.mT @ (self._explaining @ columns)
        return self.steps.T @ (self.weights[..., None] * columns - explained)


class Products(NamedTuple):
    """Of a series' factors, by wander first."""

    with_steps: np.ndarray
    squares: np.ndarray


class Evidence:
    """The log-probability of a series, given the gaps at which it shifts."""

    def __init__(self, times: np.ndarray, noise: np.ndarray, seasons: np.ndarray) -> None:
        times = (times - times[0]) / (times[-1] - times[0])
        terms = linalg.orth(np.column_stack([np.ones(len(times)), times, seasons]), 1e-3)
        apart, fastest = np.abs(times[:, None] - times), 2 * np.median(np.diff(times))
        rough = [matern(apart / reach, 0) for reach in np.geomspace(fastest, 2, 5)]
        smooth = [matern(apart / reach, 1) for reach in np.geomspace(fastest, 0.5, 4)]
        self._wanders = [Wander(each, noise, terms) for each in (*rough, *smooth)]
        self._noise, self._freedom = noise, len(times) - terms.shape[1]
        self._squares = np.concatenate([each.squares(each.steps) for each in self._wanders])
        self._log_spread = np.concatenate(
            [each.log_spread - 2 * LOG_PRIOR_OF_WANDER for each in self._wanders]
        )
        self._by_gap: dict[int, np.ndarray] = {}

    def products(self, factors: np.ndarray) -> Products:
        factors = without_outliers(factors, self._noise)
        turned = [(each, each.waves @ factors) for each in self._wanders]
        return Products(
            np.concatenate([each.with_steps(own) for each, own in turned]),
            np.concatenate([each.squares(own) for each, own in turned]),
        )

    def without_shifts(self, series: Products) -> float:
        return float(self._summed(self._log_spread[:, None], series.squares).sum())

    def with_one_more(self, series: Products, gaps: list[int]) -> np.ndarray:
        """By the gap of the further shift."""
        among = np.zeros((len(self._squares), len(gaps), self._squares.shape[1]))
        for row, gap in enumerate(gaps):
            among[:, row] = self._with_step(gap)
        by_size = []
        for size in STEPS:
            root = np.linalg.cholesky(among[..., gaps] + np.eye(len(gaps)) / size**2)
            inverse = np.linalg.inv(root)
            steps, factors = inverse @ among, inverse @ series.with_steps[:, gaps]
            own = (self._squares - (steps**2).sum(axis=1) + 1 / size**2)[..., None]
            squares = series.squares - (factors**2).sum(axis=1)
            squares = squares[:, None] - (series.with_steps - steps.mT @ factors) ** 2 / own
            spread = self._log_spread + 2 * np.log(size * np.linalg.diagonal(root)).sum(axis=1)
            by_size.append(self._summed(spread[:, None, None] + np.log(own * size**2), squares))
        return (logsumexp(by_size, axis=0) - np.log(len(STEPS))).sum(axis=1)

    def _summed(self, log_spread: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """Over the wanders and the noise. A factor that does not vary says nothing."""
        return logsumexp(-(log_spread + self._freedom * np.log(squares.clip(0) + 1e-6)) / 2, axis=0)

    def _with_step(self, gap: int) -> np.ndarray:
        if gap not in self._by_gap:
            own = [each.with_steps(each.steps[:, [gap]]) for each in self._wanders]
            self._by_gap[gap] = np.concatenate(own)[..., 0]
        return self._by_gap[gap]


def find_steps(
    times: np.ndarray,
    shares: np.ndarray,
    noise: np.ndarray,
    seasons: np.ndarray,
    most: int,
    shortest: int,
    other_shares: Iterable[np.ndarray] = (),
) -> Found:
    """The support is a log-probability. The dates' chances are also over the `other_shares`."""
    gaps = len(times) - 1
    if shares.shape[1] == 1:
        return Found(np.zeros(1), np.zeros(0, int), np.zeros((0, gaps)))
    factors = factors_of(shares, noise)
    evidence = Evidence(times, local_noise(factors, noise), seasons)
    series = evidence.products(factors)

    def scores(own: Products, others: list[int]) -> np.ndarray:
        """Of one more shift, wherever it leaves long enough regimes."""
        nearest = np.abs(np.arange(gaps)[:, None] - [-1, gaps, *others]).min(axis=1)
        return np.where(nearest >= shortest, evidence.with_one_more(own, others), -np.inf)

    found: list[list[int]] = [[]]
    support = [evidence.without_shifts(series)]
    while len(found) <= most and np.isfinite((added := scores(series, found[-1])).max()):
        at, leeway = [*found[-1], int(added.argmax())], 0.0
        for shift in range(len(at)):  # each moves to its best, given the others
            own = scores(series, at[:shift] + at[shift + 1 :])
            at[shift], leeway = int(own.argmax()), leeway + logsumexp(own) - own.max()
        ways = gammaln(gaps + 1) - gammaln(len(at) + 1) - gammaln(gaps - len(at) + 1)
        support.append(own.max() + leeway - ways + len(at) * np.log(ODDS))
        found.append(sorted(at))
    at = found[int(np.argmax(support))]
    chances = np.zeros((len(at), gaps))
    others = [evidence.products(factors_of(own, noise)) for own in other_shares] if at else []
    for shift, row in enumerate(chances):
        after, before = [-1, *at][shift], [*at, gaps][shift + 1]
        for draw in series, *others:
            own = scores(draw, at[:shift] + at[shift + 1 :])[after + 1 : before]
            row[after + 1 : before] += softmax(TEMPER * own) / (1 + len(others))
    medians, order = (chances.cumsum(axis=1) < 0.5).sum(axis=1), np.arange(len(at))
    in_order = np.maximum.accumulate(medians - order) + order
    return Found(support - logsumexp(support), in_order, chances)
