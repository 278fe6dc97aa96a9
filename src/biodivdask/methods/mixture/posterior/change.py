"""Change in the communities' shares between two surveys of the same places.

Posterior means are pulled towards the prior, by less where there are more individuals, so their
difference shows change wherever plots only gained trees. Here change is a linear function of the
change in species proportions: the weighted least-squares solution of `change @ phi`. It has no
prior, and its expectation is zero whenever the proportions' is.

Where species were not surveyed, proportions are theta phi / q, and the division is undone to first
order about the pair's pooled counts. Given those, unchanged plots still have no expected change.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ..tally import Tally

ROUNDING = 1e-9


class PairedCounts(NamedTuple):
    counts: sparse.csr_array  # NaN where a species was not surveyed
    pair: np.ndarray  # of each plot: its place or bin

    def by_pair(self, pairs: int, used: np.ndarray | None = None) -> sparse.csr_array:
        """The matrix that averages each pair's plots, or those of them that are `used`."""
        weights = np.ones(len(self.pair)) if used is None else used.astype(float)
        shares = weights / np.bincount(self.pair, weights, pairs).clip(1)[self.pair]
        plots = np.arange(len(self.pair))
        return sparse.csr_array((shares, (self.pair, plots)), (pairs, len(plots)))


class Differences(NamedTuple):
    proportions: sparse.csr_array  # (pair, species): after minus before
    values: list[sparse.csr_array]  # before and after: the mean of a pair's plots
    pooled: sparse.csr_array  # the counts of both
    gap: np.ndarray
    unsurveyed: sparse.csr_array
    comparable: np.ndarray

    def by_gap(self, pairs: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Masks of those pairs that are compared on the same species, and of the species."""
        for gap in np.unique(self.gap[pairs]):
            yield self.gap[pairs] == gap, self.unsurveyed[[gap]].toarray()[0] == 0


class Estimate(NamedTuple):
    by_pair: np.ndarray  # whose mean is the region's change
    by_draw: np.ndarray  # the region's change, under each draw of phi

    def summarised(self, holds: np.ndarray) -> dict[str, np.ndarray]:
        """`holds` is by pair and community. A pair that never held one has only noise for it."""
        holding = holds.sum(axis=0)
        by_pair = np.where(np.abs(self.by_pair) < ROUNDING, 0, self.by_pair)
        pairs, change, margin = len(by_pair), by_pair.mean(axis=0), np.nan
        if pairs > 1:
            variance = by_pair.var(axis=0, ddof=1) / pairs + self.by_draw.var(axis=0)
            margin = special.stdtrit(pairs - 1, 0.975) * np.sqrt(variance)
        return {
            "pair_change": by_pair,
            "change": change,
            "change_low": change - margin,
            "change_high": change + margin,
            "declining": (holds & (by_pair < 0)).sum(axis=0) / np.where(holding, holding, np.nan),
            "holding": holding,
        }


def differences(before: PairedCounts, after: PairedCounts, pairs: int) -> Differences:
    """A pair is compared on the species that all its plots surveyed."""
    tallies = [Tally.of(survey.counts) for survey in (before, after)]
    lacking = sparse.csr_array((pairs, before.counts.shape[1]))
    for survey, tally in zip((before, after), tallies, strict=True):
        lacking += survey.by_pair(pairs) @ tally.unsurveyed[tally.gap]
    lacking.data[:] = 1
    means, values, pooled = [], [], sparse.csr_array(lacking.shape)
    for survey, tally in zip((before, after), tallies, strict=True):
        counts = tally.counts - tally.counts * lacking[survey.pair]
        totals = counts.sum(axis=1)
        pooled += (survey.by_pair(pairs) > 0) @ counts
        proportions = sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ counts
        means.append(survey.by_pair(pairs, totals > 0) @ proportions)
        values.append(survey.by_pair(pairs) @ counts)
    lacking.data[:] = np.nan
    _, gap, unsurveyed = Tally.of(lacking)
    comparable = (means[0].sum(axis=1) > 0) & (means[1].sum(axis=1) > 0)
    return Differences(means[1] - means[0], values, pooled, gap, unsurveyed, comparable)


def change_of_proportions(
    changed: Differences, pairs: np.ndarray, theta: np.ndarray, phi: np.ndarray
) -> Estimate:
    """`theta` is by survey, pair and community, and `phi` by draw."""
    phi, theta = with_mean_first(phi), theta[:, pairs].mean(axis=(0, 1))
    by_pair, by_draw = np.empty((len(pairs), len(theta))), np.zeros(phi.shape[:2])
    for alike, surveyed in changed.by_gap(pairs):
        rows = pairs[alike]
        by_pair[alike], totals = _unmixed(
            changed.proportions[rows][:, surveyed],
            changed.pooled[rows][:, surveyed],
            phi[..., surveyed],
            theta,
        )
        by_draw += totals / len(pairs)
    return Estimate(by_pair, by_draw[1:])


def with_mean_first(phi: np.ndarray) -> np.ndarray:
    return np.concatenate([phi.mean(axis=0, dtype=float)[None], phi])


def unmixing(phi: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """For each phi, from species to communities by least squares, for mixtures like `theta`."""
    weighted = phi / (theta @ phi[0])
    return np.linalg.pinv(weighted @ phi.mT, hermitian=True) @ weighted


def _unmixed(
    changes: sparse.csr_array, pooled: sparse.csr_array, phi: np.ndarray, theta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's change under the first phi, and the sum of their changes under each."""
    inverse = unmixing(phi, theta)  # gives theta / q
    own = (pooled @ inverse[0].T).clip(ROUNDING * pooled.sum(axis=1)[:, None])
    own /= own.sum(axis=1, keepdims=True)
    changes = sparse.diags_array(own @ phi[0].sum(axis=1)) @ changes
    rescaling = changes @ inverse.sum(axis=1).T  # zero if every species was surveyed
    by_pair = changes @ inverse[0].T - own * rescaling[:, :1]
    return by_pair, inverse @ changes.sum(axis=0) - rescaling.T @ own
