"""Trees of communities for every replicate and K, as the `cube` group."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from ..execution.shards import Runner, Shard, digest
from ..groups.assemblages import Assemblages
from ..groups.partitions import adjusted_rand
from ..groups.survey import Survey
from ..groups.tree import Scores, Tree, grow
from ..groups.validation import Arrays, arrays_of, held_out_tree, occurring
from ..store import schema
from ..study import Cube
from . import costs
from .communities import by_size
from .groups import GroupsStage
from .shuffles import permutation_test


class CubeStage:
    def __init__(self, groups: GroupsStage, settings: Cube) -> None:
        groups.selection.require_folds("run the two methods apart")
        self.groups, self.settings = groups, settings
        self.basis = digest(groups.basis, groups.settings.seed, settings.min_share)

    def run(self, runner: Runner, fits: xr.Dataset, species_tree: xr.Dataset) -> xr.Dataset:
        replicates, ks = fits["replicate"].values, fits["K"].values
        shares, shards, orders, leading = fits["share"].values, {}, {}, {}
        for at in np.ndindex(shares.shape[:2]):
            theta, phi, orders[at] = by_size(fits, at[0], ks[at[1]])
            leading[at] = (shares[at][orders[at], None] * phi).argmax(axis=0)
            present = theta[self.groups.selection.plots] > self.settings.min_share
            shards[at] = self._shard(present, at[0])
        runner.compute(_trees, self.groups.survey, shards.values(), "trees of communities")

        species_groups = species_tree["group"].values[0]
        depth = max(ks[-1], len(species_groups))
        shape = len(replicates), depth, len(ks)
        scores = [*Scores._fields, "heldout_efficiency"]
        values: dict[str, Any] = {name: np.full(shape, np.nan) for name in [*scores, "agreement"]}
        values["group"] = np.zeros((*shape, ks[-1]), np.int16)
        values["paper_sigma"] = np.zeros(shares.shape[:2], int)
        for (row, column), shard in shards.items():
            k, at = ks[column], (row, column)
            for name in scores:
                values[name][row, :k, column] = runner.results.load(shard.name, name)
            values["group"][row, :k, column][:, orders[at]] = runner.results.load(
                shard.name, "group"
            )
            values["paper_sigma"][at] = runner.results.load(shard.name, "paper_sigma")
            values["agreement"][row, : len(species_groups), column] = [
                adjusted_rand(group, leading[at][self.groups.selection.species])
                for group in species_groups
            ]
        column = ks.tolist().index(int(fits["selected_K"]))
        values |= self._test(runner, shards[int(fits["best_replicate"][column]), column])
        coords = {name: fits[name].values for name in ("replicate", "K", "community")}
        return schema.build(schema.CUBE, values, {**coords, "sigma": np.arange(1, depth + 1)}, {})

    def _shard(self, present: np.ndarray, replicate: int) -> Shard:
        k, packed = present.shape[1], np.packbits(present, axis=1)
        return Shard(
            f"cube-K{k}-r{replicate}-{digest(self.basis, packed)}",
            {"packed": packed, "k": k, "split": replicate, "seed": self.groups.settings.seed},
            costs.of_cube_trees(self.groups.survey, k),
            f"K = {k}, replicate {replicate}",
        )

    def _test(self, runner: Runner, shard: Shard) -> dict[str, Any]:
        survey = _of_communities(
            self.groups.survey, shard.arguments["packed"], shard.arguments["k"]
        )
        survey, tree, _ = _whole_tree(survey)
        settings = self.groups.settings.model_copy(update={"max_groups": None})
        return permutation_test(runner, survey, tree, settings)


def _of_communities(species: Survey, packed: np.ndarray, k: int) -> Survey:
    presence = sparse.csr_array(np.unpackbits(packed, axis=1, count=k).astype(bool))
    plots = replace(species.plots, assemblages=Assemblages(presence))
    return Survey(plots, species.location, averaged=False, start=np.zeros(k, int))


def _whole_tree(survey: Survey) -> tuple[Survey, Tree, np.ndarray]:
    seen = occurring(survey.plots.assemblages.presence)
    survey = replace(survey, plots=survey.plots.of_species(seen), start=survey.start[seen])
    return survey, grow(survey.model, survey.start, len(seen), len(seen)), seen


def _trees(species: Survey, packed: np.ndarray, k: int, split: int, seed: int) -> Arrays:
    """One on all the plots, and one that predicts those that the species' subsample leaves out."""
    survey = _of_communities(species, packed, k)
    _, tree, seen = _whole_tree(survey)
    subsample = held_out_tree(survey.model, survey.start, species.held_out(split, seed), k)
    return {
        **arrays_of(tree, k, seen),
        "paper_sigma": np.array(tree.chosen),
        "heldout_efficiency": subsample["heldout_efficiency"],
    }
