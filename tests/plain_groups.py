"""The equations of Jaillard et al. (2018) in plain NumPy, recomputing everything."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

TIE = 1e-10


@dataclass
class Plain:
    presence: np.ndarray  # (plot, species)
    functions: np.ndarray  # (function, plot)
    weights: np.ndarray
    model: str = "species"
    mean: str = "arithmetic"

    def estimate(self, group, plots, peers):
        """For each of these compositions, from the fitted plots that `peers` allows it."""
        member = np.eye(group.max() + 1)[group]
        ours, theirs = plots @ member > 0, self.presence @ member > 0
        alike = (ours * 1.0 @ ~theirs.T + ~ours * 1.0 @ theirs.T == 0) & peers
        if self.model == "species":
            holds, counted = self.presence * 1.0, plots
        else:
            holds, counted = np.ones((len(self.presence), 1)), plots.any(axis=1, keepdims=True)
        values = np.log(self.functions) if self.mean == "geometric" else self.functions
        with np.errstate(invalid="ignore"):
            means = alike @ (holds * values[:, :, None]) / (alike @ holds)
            usable = counted & (alike @ holds > 0)
            means = np.where(usable, means, 0).sum(axis=2) / usable.sum(axis=1)
        return np.exp(means) if self.mean == "geometric" else means

    def modelled(self, group):
        return self.estimate(group, self.presence, True)

    def predicted(self, group):
        return self.estimate(group, self.presence, ~np.eye(len(self.presence), dtype=bool))

    def unexplained(self, estimate, plots=slice(None)):
        observed = self.functions[:, plots]
        if observed.size == 0 or np.ptp(observed, axis=1).min() == 0:
            return np.nan
        error = np.mean((estimate[:, plots] - observed) ** 2, axis=1)
        return np.average(error / observed.var(axis=1), weights=self.weights)

    def best(self, partitions):
        costs = np.array([self.unexplained(self.modelled(group)) for group in partitions])
        first = np.flatnonzero(costs <= costs.min() + TIE)[0]
        return partitions[first], costs[first]

    def divided(self, group):
        new, splits = group.max() + 1, []
        for old in np.flatnonzero(np.bincount(group) > 1):
            split, cost = group, np.inf
            while len(staying := np.flatnonzero(split == old)) > 1:
                moves = [np.where(np.arange(len(group)) == s, new, split) for s in staying]
                move, lower = self.best(moves)
                if lower >= cost - TIE:
                    break
                split, cost = move, lower
            splits.append(split)
        return self.best(splits)[0]

    def merged(self, group):
        merges = [np.where(group == b, a, group) for a, b in combinations(np.unique(group), 2)]
        return self.best(merges)[0]

    def tree(self, start, depth):
        levels = [start]
        while len(set(levels[0])) > 1:
            levels.insert(0, self.merged(levels[0]))
        while len(levels) < depth:
            levels.append(self.divided(levels[-1]))
        return levels[:depth]

    def scores(self, levels):
        n = len(self.presence)
        there, back = (np.log, np.exp) if self.mean == "geometric" else (np.array, np.array)
        values = there(self.functions)
        total = values.sum(axis=1, keepdims=True)
        kept_modelled, kept_predicted = back(total / n), back((total - values) / (n - 1))
        for group in levels:
            modelled, predicted = self.modelled(group), self.predicted(group)
            can = ~np.isnan(predicted[0])
            kept_modelled = np.where(can, modelled, kept_modelled)
            kept_predicted = np.where(can, predicted, kept_predicted)
            m = len({frozenset(group[plot]) for plot in self.presence})
            mse = np.mean((kept_modelled - self.functions) ** 2, axis=1)
            log_mse = np.log(np.maximum(mse, TIE * self.functions.var(axis=1)))
            penalty = 2 * m + 2 * m * (m + 1) / (n - m + 1)
            yield {
                "r2": 1 - self.unexplained(modelled),
                "efficiency": 1 - self.unexplained(predicted, can),
                "predicting_ratio": can.mean(),
                "motifs": m,
                "r2_tree": 1 - self.unexplained(kept_modelled),
                "efficiency_tree": 1 - self.unexplained(kept_predicted),
                "aicc_tree": n * np.average(log_mse, weights=self.weights) + penalty,
                "modelled": kept_modelled,
                "predicted": kept_predicted,
            }

    def predict(self, levels, plots):
        predicted = np.nan
        for group in levels:
            own = self.estimate(group, plots, True)
            predicted = np.where(np.isnan(own), predicted, own)
        return predicted


def same_partition(first, second):
    return np.array_equal(first[:, None] == first, second[:, None] == second)
