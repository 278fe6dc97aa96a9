"""What the groups do to a function, alone and in pairs, beside the covariates."""

from itertools import combinations

import numpy as np
from scipy.special import stdtrit

from ..labels import indicators
from ..tree.validation import Arrays
from .covariates import parameters_of
from .data import GroupData, motifs_among, richness_term
from .regression import Regression

LEAST_CONTRAST = 1e-4  # a sum of squares, where one plot's is about 1


def group_effects(data: GroupData, group: np.ndarray) -> Arrays:
    """Each group's effect, and each pair's interaction, with their intervals.

    An effect compares plots with and without the group, whose other species are as many and in the
    same groups. An interaction is how much greater it is where the second group is present.
    """
    contrasts, sigma, functions = _Contrasts(data, group), group.max() + 1, len(data.values)
    effect = np.stack([contrasts.of([g]) for g in range(sigma)], axis=-1)
    interaction = np.full((3, functions, sigma, sigma), np.nan)
    for first, second in combinations(range(sigma), 2):
        both = contrasts.of([first, second])
        interaction[..., first, second] = interaction[..., second, first] = both
    arrays = {"adjusted": contrasts.adjusted}
    for name, (estimate, low, high) in ("effect", effect), ("interaction", interaction):
        arrays |= {name: estimate, f"{name}_low": low, f"{name}_high": high}
    return arrays


class _Contrasts:
    def __init__(self, data: GroupData, group: np.ndarray) -> None:
        self.data, observed = data, data.tree.unaveraged.observed
        self.held = (data.presence @ indicators(group)).toarray()  # species of each group
        self.values = observed - observed.mean(axis=1, keepdims=True)
        motif = motifs_among(self.held > 0)
        regression = Regression([indicators(motif), *data.other_causes], data.weights)
        coefficients = regression.coefficients(self.values)
        residuals = self.values - regression.fitted(coefficients)
        of_covariates = [False, *(True for _ in data.covariate_terms), False]
        covariates = regression.fitted(coefficients * np.repeat(of_covariates, regression.widths))
        self.adjusted = observed - (covariates - covariates.mean(axis=1, keepdims=True))
        # Residuals are smaller than errors by what was fitted. A lone plot has none of its own.
        rows = np.bincount(motif, data.weights).round()[motif]
        taken = data.weights.mean() * parameters_of(data.other_causes)
        kept = data.freedom / (data.freedom + taken)
        self.errors = residuals / np.sqrt(kept * (1 - 1 / np.maximum(rows, 2)))
        self.is_lone = rows == 1
        pooled = np.square(self.errors[:, ~self.is_lone]).sum(axis=1) / max((rows > 1).sum(), 1)
        self.pooled_variance = np.where(self.is_lone.all(), np.nan, pooled)

    def of(self, groups: list[int]) -> np.ndarray:
        """The estimate and its 95% interval, by function. NaN if no plots can be compared."""
        data, holds = self.data, self.held > 0
        together = np.prod(holds[:, groups], axis=1, dtype=float)
        other_species = np.diff(data.presence.indptr) - self.held[:, groups].sum(axis=1)
        same_others = motifs_among(np.delete(holds, groups, axis=1))
        terms = [indicators(same_others), richness_term(other_species), *data.covariate_terms]
        if len(groups) > 1:
            terms += [indicators(np.where(holds[:, g], 0, -1)) for g in groups]
        [contrast] = Regression(terms, data.weights).residuals(together[None])
        if (squares := (data.weights * contrast**2).sum()) < LEAST_CONTRAST:
            return np.full((3, len(self.values)), np.nan)
        weights = data.weights * contrast / squares
        estimate = (self.values * weights).sum(axis=1)
        by_unit = np.array([np.bincount(data.unit, weights * each) for each in self.errors])
        lone = np.square(np.bincount(data.row, weights * self.is_lone)).sum()
        error = np.sqrt(np.square(by_unit).sum(axis=1) + lone * self.pooled_variance)
        # Satterthwaite's degrees of freedom: few, if the estimate rests on a few units.
        influence = np.square(np.bincount(data.unit, np.abs(weights)))
        half = stdtrit(influence.sum() ** 2 / np.square(influence).sum(), 0.975) * error
        return np.array([estimate, estimate - half, estimate + half])
