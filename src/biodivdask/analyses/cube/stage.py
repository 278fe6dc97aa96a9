"""Trees of communities for every replicate and K, as the part `cube`."""

from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from ...engine.plan import Plan, Stage, Step
from ...engine.resources import Resources
from ...engine.runner import Runner
from ...engine.shards import Shard
from ...methods.selection.data import GroupData
from ...methods.tree.partitions import adjusted_rand
from ...progress import Progress
from ...store.schema import Parts
from ...store.shards import Results
from ..communities.fits import by_size
from ..communities.queries import ESTIMATE, best_fit, best_labels, has_intervals
from ..communities.stage import CommunitiesStage
from ..communities.variables import COMMUNITIES
from ..groups.selection import Selected, Selection
from ..groups.stage import GroupsStage
from ..groups.variables import GROUPS, SCORES
from .settings import Cube
from .shards import of_communities, trees_cost, trees_shard
from .variables import CUBE

TREES = "trees of communities"


class _OfFit(NamedTuple):
    shard: Shard
    order: np.ndarray  # of the fit's communities in the shard
    leading: np.ndarray  # for each species, the community that holds most of its individuals


class CubeStage(Stage):
    name = CUBE.name
    settings: Cube

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        settings = plan.section(Cube)
        communities, groups = plan.stage(CommunitiesStage), plan.stage(GroupsStage)
        return cls(communities, groups, settings) if settings and communities and groups else None

    def __init__(self, communities: CommunitiesStage, groups: GroupsStage, settings: Cube) -> None:
        groups.usable.require_folds("run the two methods apart")
        self.communities, self.groups, self.settings = communities, groups, settings

    def steps(self, results: Results) -> list[Step]:
        if any(step.left for step in self.communities.steps(results)):
            ks = self.communities.likely_ks(results) * self.communities.settings.replicates
            return [Step(TREES, [trees_cost(self.groups.tree_data, k) for k in ks])]
        # With nothing left to compute, running the stage only reads its shards.
        idle = Runner(results, Resources(), Progress(False))
        run = xr.DataTree.from_dict(self.communities.run(idle, {}, None))
        shards = [self._of_fit(run, *labels).shard for labels in _fitted(run)]
        selecting, _ = self._selection(run)[0].so_far(results)
        return [Step.of(TREES, shards, results), *selecting]

    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        fits, species_groups = done[COMMUNITIES.name], done[GROUPS.name]["group"].values[0]
        run = xr.DataTree.from_dict(done)
        by_fit = {labels: self._of_fit(run, *labels) for labels in _fitted(run)}
        runner.compute(self.groups.tree_data, [each.shard for each in by_fit.values()], TREES)

        ks, load = fits["K"].values.tolist(), runner.results.load
        replicates, depth = fits.sizes["replicate"], max(ks[-1], len(species_groups))
        shape = replicates, depth, len(ks)
        values: dict[str, Any] = {name: np.full(shape, np.nan) for name in [*SCORES, "agreement"]}
        values["group"] = np.zeros((*shape, ks[-1]), np.int16)
        values["paper_sigma"] = np.zeros((replicates, len(ks)), int)
        for (replicate, k), (shard, order, leading) in by_fit.items():
            column = ks.index(k)
            for name in SCORES:
                values[name][replicate, :k, column] = load(shard.name, name)
            values["group"][replicate, :k, column][:, order] = load(shard.name, "group")
            values["paper_sigma"][replicate, column] = load(shard.name, "paper_sigma")
            values["agreement"][replicate, : len(species_groups), column] = [
                adjusted_rand(group, leading) for group in species_groups
            ]
        selection, order = self._selection(run)
        if not (selected := selection.run(runner)):
            best = best_labels(fits)
            shard = by_fit[best["replicate"], best["K"]].shard
            selected = Selected(
                load(shard.name, "group")[load(shard.name, "paper_sigma") - 1] - 1, []
            )
        values |= selected.values(depth)
        values["selected_group"] = np.zeros(ks[-1], np.int16)
        values["selected_group"][order] = selected.group + 1
        coords = {name: fits[name].values for name in ("replicate", "K", "community")}
        return {CUBE.name: CUBE.build(values, coords | {"sigma": np.arange(1, depth + 1)})}

    def _of_fit(self, run: xr.DataTree, replicate: int, k: int) -> _OfFit:
        groups = self.groups
        theta, abundance, order = _estimate(run, replicate, k)
        leading = abundance.argmax(axis=0)[groups.usable.is_usable_species]
        present, seed = self._present(theta), groups.settings.seed
        shard = trees_shard(groups.tree_data, groups.data_hash, present, replicate, seed)
        return _OfFit(shard, order, leading)

    def _present(self, theta: np.ndarray) -> np.ndarray:
        return theta[self.groups.usable.is_usable_plot] > self.settings.min_share

    def _selection(self, run: xr.DataTree) -> tuple[Selection, np.ndarray]:
        """Among the communities of the estimate at the selected K; and their order in it."""
        best, groups = best_labels(COMMUNITIES.of(run)), self.groups
        theta, _, order = _estimate(run, best["replicate"], best["K"])
        plots = of_communities(groups.tree_data, self._present(theta))
        data = GroupData(plots, groups.usable.group_data.covariates)
        settings = groups.settings.model_copy(update={"max_groups": None})
        return Selection(data, settings, "communities"), order


def _fitted(run: xr.DataTree) -> list[tuple[int, int]]:
    """Each replicate and K."""
    fits = COMMUNITIES.of(run)
    return list(product(fits["replicate"].values.tolist(), fits["K"].values.tolist()))


def _estimate(
    run: xr.DataTree, replicate: int, k: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In the order of `by_size`: theta, each community's abundance of each species, and that order.

    The posterior stands in for the best replicate, as it does in the tables and figures.
    """
    fits = COMMUNITIES.of(run)
    theta, phi, order = by_size(fits, replicate, k)
    share = fits["share"].sel(replicate=replicate, K=k).values[order]
    is_best = replicate == best_labels(fits, k)["replicate"]
    if is_best and has_intervals(best := best_fit(run, k)):
        theta, phi, share = (best[name].isel(community=order).values for name in ESTIMATE)
    return theta, share[:, None] * phi, order
