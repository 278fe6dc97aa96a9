"""One trial of the tree: draw plots and their function from known groups, and search."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from ..selection.choosing import select
from ..selection.covariates import Covariates
from ..selection.data import GroupData
from ..tree.assemblages import Assemblages, means_by
from ..tree.model import Level, MotifModel
from ..tree.partitions import jaccard
from ..tree.repeats import TreeData
from ..tree.tree import Scores, Tree, grow
from ..tree.validation import arrays_of, occurring
from .data import bounded_noise, simulate_function


class Experiment(NamedTuple):
    species: int
    fewest_species: int
    plots: int
    means: tuple[float, float]
    error: float
    true_sigma: int
    splits: list[tuple[int, int]]  # of the real data's tree: a group, and how many leave it


EXPERIMENTS = {
    "microbial": Experiment(6, 1, 63, (0.4, 1.4), 0.08, 3, [(0, 1), (0, 2), (2, 1), (0, 1)]),
    "grassland": Experiment(
        16, 2, 2048, (50, 550), 0.17, 4,
        [(0, 1), (0, 2), (0, 7), (0, 3), (3, 4), (4, 1), (5, 2), (3, 1), (0, 1), (5, 1), (0, 1),
         (2, 1), (3, 1), (4, 1)],
    ),
}  # fmt: skip


class TrueGroups(Protocol):
    @property
    def content(self) -> object:
        """All that its draws depend on, for a hash."""

    def draw(self, rng: np.random.Generator, **case: Any) -> tuple[MotifModel, np.ndarray]: ...


@dataclass(frozen=True)
class Virtual:
    """The paper's virtual experiments."""

    experiment: Experiment

    @property
    def content(self) -> object:
        return self.experiment

    @property
    def mixtures(self) -> np.ndarray:
        every = np.arange(2**self.experiment.species)
        return every[np.bitwise_count(every) >= self.experiment.fewest_species]

    def structure(self, sigma: int) -> np.ndarray:
        group = np.zeros(self.experiment.species, int)
        for new, (parent, leaving) in enumerate(self.experiment.splits[: sigma - 1], 1):
            group[np.flatnonzero(group == parent)[:leaving]] = new
        return group

    def draw(self, rng: np.random.Generator, **case: Any) -> tuple[MotifModel, np.ndarray]:
        # Ties go by the species' order, which must say nothing of their groups.
        group = rng.permutation(self.structure(case["true_sigma"]))
        mixtures = rng.choice(self.mixtures, case["plots"], replace=False)
        bits = (mixtures[:, None] >> np.arange(len(group))) & 1
        presence = sparse.csr_array(bits.astype(bool))
        function = simulate_function(presence, group, case["error"], rng, self.experiment.means)
        return MotifModel(Assemblages(presence), function[None], np.ones(1)), group


@dataclass(frozen=True)
class FittedTree:
    """A run's own compositions, with its motifs' means and the scatter about them."""

    model: MotifModel
    group: np.ndarray

    @property
    def content(self) -> object:
        return self.model.content, self.group

    def draw(self, rng: np.random.Generator, **case: Any) -> tuple[MotifModel, np.ndarray]:
        model, rows = self.model, self.model.assemblages.plots
        motif, values = model.assemblages.motif_of_plot(self.group), model.centred
        means = means_by(motif, values)[:, motif]
        freedom = max(rows - motif.max() - 1, 1)
        scatter = np.sqrt(np.square(values - means).sum(axis=1, keepdims=True) / freedom)
        plots = rng.permutation(rows)[np.arange(case["plots"]) % rows]
        drawn = means[:, plots] + scatter * bounded_noise((len(values), len(plots)), rng)
        observed = np.ascontiguousarray(model.from_mean_scale(drawn + model.centre))
        return replace(model.of_plots(plots), observed=observed), self.group


def tree_trial(
    truth: TrueGroups, depth: int, rng: np.random.Generator, **case: Any
) -> dict[str, Any]:
    model, group = truth.draw(rng, **case)
    sigma, seen = group.max() + 1, occurring(model.assemblages.presence)
    second, largest = np.argsort(np.bincount(group), kind="stable")[-2:]
    merged = np.where(group == second, largest, group)[seen]
    every_species = len(merged) == len(group)
    model, group = model.of_species(seen), group[seen]
    tree = grow(model, np.zeros(len(group), int), sigma, depth)
    at_truth, before = (tree.groups[min(level, tree.depth) - 1] for level in (sigma, sigma - 1))
    known = Tree(model)
    known.add(Level(model, group))
    scores = arrays_of(tree, depth, seen)
    plots = model.assemblages.plots
    data = GroupData(
        TreeData(model, np.arange(plots), False, tree.groups[0]), Covariates.none(plots)
    )
    selected = select(data, depth, seed=int(rng.integers(2**32)))
    return {
        **{name: scores[name] for name in Scores._fields},
        "chosen_sigma": tree.chosen,
        "chosen_exact": every_species and jaccard(group, tree.groups[tree.chosen - 1]) == 1,
        "selected_sigma": selected.max() + 1,
        "selected_exact": every_species and selected.min() >= 0 and jaccard(group, selected) == 1,
        "jaccard": jaccard(group, at_truth),
        "jaccard_merged": jaccard(merged, before),
        "recovered": every_species and jaccard(group, at_truth) == 1,
        "r2_of_truth": known.scores[0].r2,
    }
