"""Post-stratified totals and ratios, with their variances (Bechtold and Patterson 2005)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Figures(NamedTuple):
    """By domain, and by column of the values."""

    value: np.ndarray
    variance: np.ndarray

    def with_spread_of(self, draws: list[np.ndarray]) -> Figures:
        """Where the values themselves rest on a fit, and these come from its draws."""
        return Figures(self.value, self.variance + np.var(draws, axis=0, ddof=1))


class Domains:
    """Values come by row, per hectare of plot. A visit that has no row in a domain is 0 there."""

    def __init__(
        self,
        domain: np.ndarray,
        visit: np.ndarray,
        stratum: np.ndarray,
        visits: np.ndarray,
        hectares: np.ndarray,
        spread: np.ndarray,
    ) -> None:
        """Each has a value for each row. The first three are numbers from 0, and the rest are of
        the stratum: all its visits, its area, and the factor of its variance in that of a total."""
        self._domain = domain
        self._by_visit, first = _adding_up(domain, visit)
        self._by_stratum, of_visits = _adding_up(domain[first], stratum[first])
        first = first[of_visits]
        self._by_domain, _ = _adding_up(domain[first])
        self._visits, self._spread = visits[first, None], spread[first, None]
        self._weights = sparse.csr_array((hectares / visits, (domain, np.arange(len(domain)))))

    @property
    def plots(self) -> np.ndarray:
        return (self._by_domain @ self._by_stratum.sum(axis=1)).astype(int)

    def sums(self, values: np.ndarray) -> np.ndarray:
        return self._weights @ values

    def totals(self, values: np.ndarray) -> Figures:
        by_visit, visits = self._by_visit @ values, self._visits
        sums, squares = self._by_stratum @ by_visit, self._by_stratum @ by_visit**2
        # A lone visit shows no variance, so it is given all that it could have.
        scatter = np.where(visits > 1, squares - sums**2 / visits, squares).clip(0)
        variances = self._spread * scatter / np.maximum(visits - 1, 1)
        return Figures(self.sums(values), self._by_domain @ variances)

    def quotients(self, values: np.ndarray, wholes: np.ndarray) -> np.ndarray:
        whole = self.sums(wholes)
        return self.sums(values) / np.where(whole > 0, whole, np.nan)

    def ratios(self, values: np.ndarray, wholes: np.ndarray) -> Figures:
        ratio, whole = self.quotients(values, wholes), self.sums(wholes)
        residuals = self.totals(values - ratio[self._domain] * wholes)
        return Figures(ratio, residuals.variance / np.where(whole > 0, whole, np.nan) ** 2)


def _adding_up(*keys: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """The matrix that adds up the rows that have the same keys, and the first row of each sum."""
    joined = np.ravel_multi_index(keys, [key.max() + 1 for key in keys])
    _, first, place = np.unique(joined, return_index=True, return_inverse=True)
    return sparse.csr_array((np.ones(len(place)), (place, np.arange(len(place))))), first
