"""A linear mixed model of shares, fitted by restricted maximum likelihood (REML).

    shares = design @ coefficients + what plots share unseen + noise

All communities have the same ratios of variances, so the same weights, and their coefficients add
up as their shares do. Variances are in units of the noise.
"""

import copy
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse

from ..labels import indicators
from .fields import VARIANCE, Blocks, Smooth

TINY = 1e-12
FLAT = 1e-9  # the precision of a coefficient's prior; it settles a category that is held out whole


class Unseen(NamedTuple):
    """What plots share. Their groups may be many, since those need no columns."""

    group: np.ndarray  # of each plot, from 0
    others: Sequence[Blocks | Smooth] = ()


class Mixed:
    def __init__(self, design: np.ndarray, unseen: Unseen, shares: np.ndarray) -> None:
        """The design has full rank, and a constant."""
        self.unseen, self.terms = unseen, design.shape[1]
        own = [sparse.csr_array(design), *(each.columns for each in unseen.others)]
        ends = np.cumsum([each.shape[1] for each in own])
        self.spans = list(map(slice, ends[:-1], ends[1:], strict=True))  # of the others' columns
        self.is_grouped = 0 < int(unseen.group.max()) < len(shares) - 1
        self._take(sparse.hstack(own, format="csr"), indicators(unseen.group), shares)

    def _take(
        self, columns: sparse.csr_array, groups: sparse.csr_array, shares: np.ndarray
    ) -> None:
        self.columns, self.groups, self.shares = columns, groups, shares
        self.sizes = groups.sum(axis=0)
        both = sparse.hstack([columns, sparse.csr_array(shares)], format="csr")
        self._products, self._by_group = (both.T @ both).toarray(), groups.T @ both
        self.products = lru_cache(2)(self._products_within_groups)

    def without(self, plots: np.ndarray) -> Mixed:
        fewer = copy.copy(self)
        fewer._take(self.columns[~plots], self.groups[~plots], self.shares[~plots])
        return fewer

    def _products_within_groups(self, variance: float) -> np.ndarray:
        """Of the columns and the shares, by the inverse covariance of the groups and the noise."""
        if not variance:
            return self._products
        pull = sparse.diags_array(variance / (1 + variance * self.sizes))
        return self._products - (self._by_group.T @ pull @ self._by_group).toarray()

    def fit(self) -> Solution:
        start = [-1.0] * self.is_grouped + [x for each in self.unseen.others for x in each.start]
        if not start:
            return Solution(self, np.zeros(0))
        bounds = [VARIANCE] * self.is_grouped
        bounds += [ends for each in self.unseen.others for ends in each.bounds]
        scale = np.sqrt(len(self.shares))  # the deviance's slope, which sets the first step

        def deviance(parameters: np.ndarray) -> float:
            return Solution(self, parameters).deviance() / scale

        options = {"eps": 1e-4, "ftol": 0, "gtol": 0.05 / scale, "maxiter": 25, "maxls": 8}
        best = optimize.minimize(deviance, start, method="L-BFGS-B", bounds=bounds, options=options)
        return Solution(self, best.x)


class Solution:
    """The model at these parameters. `found` has the coefficients, and then the others' normals."""

    def __init__(self, model: Mixed, parameters: np.ndarray) -> None:
        self.model, self.parameters, self.terms = model, parameters, model.terms
        others = model.unseen.others
        ends = np.cumsum([model.is_grouped, *(len(each.start) for each in others)])
        of_groups, *self.of_others, _ = np.split(parameters, ends)
        self._log_variances = [*of_groups, *(own[0] for own in self.of_others)]
        self.group_variance = float(np.exp(of_groups).sum())
        self._roots = [each.root(own) for each, own in zip(others, self.of_others, strict=True)]
        products = model.products(self.group_variance).copy()
        for span, root in zip(model.spans, self._roots, strict=True):
            products[span] = root.T @ products[span]
            products[:, span] = products[:, span] @ root
        width = model.columns.shape[1]
        products[range(width), range(width)] += np.where(np.arange(width) < self.terms, FLAT, 1)
        self._factor = linalg.cho_factor(products[:width, :width], check_finite=False)
        self.found = linalg.cho_solve(self._factor, products[:width, width:], check_finite=False)
        explained = (self.found * products[:width, width:]).sum(axis=0)
        self.squares = np.maximum(products.diagonal()[width:] - explained, TINY)

    def deviance(self) -> float:
        """With a weak prior against a variance of 0, which few groups often give by chance."""
        plots, communities = self.model.shares.shape
        spread = 2 * np.log(self._factor[0].diagonal()).sum()
        spread += np.log1p(self.group_variance * self.model.sizes).sum()
        each = (plots - self.terms) * np.log(self.squares).mean() + spread
        return each - sum(self._log_variances) / max(communities - 1, 1)

    @cached_property
    def inverse(self) -> np.ndarray:
        """The covariance of `found`."""
        return linalg.cho_solve(self._factor, np.eye(len(self.found)))

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """From rows like those of `found`, to weights of the model's columns."""
        weights = values.copy()
        for span, root in zip(self.model.spans, self._roots, strict=True):
            weights[span] = root @ values[span]
        return weights

    def found_for(self, values: np.ndarray) -> np.ndarray:
        """What `found` would be, were these the shares."""
        products = self.model.columns.T @ self.without_groups(values)
        for span, root in zip(self.model.spans, self._roots, strict=True):
            products[span] = root.T @ products[span]
        return self.inverse @ products

    def without_groups(self, values: np.ndarray) -> np.ndarray:
        """By plot, less what its group seems to add."""
        groups, variance = self.model.groups, self.group_variance
        pull = variance / (1 + variance * self.model.sizes)
        return values - groups @ (pull[:, None] * (groups.T @ values))
