"""Repeating the search: on subsamples, and without a species."""

import numpy as np
from scipy import sparse

from .baselines import by_richness, by_ridge
from .model import TIE, MotifModel, total_squares
from .repeats import TreeData
from .tree import Scores, Tree, grow, predict_by_level

Arrays = dict[str, np.ndarray]


def arrays_of(tree: Tree, depth: int, species: np.ndarray) -> Arrays:
    """Groups from 1 and scores, for `depth` levels and a mask of the species in the tree.

    A species that is not in it has group 0, and a level past its leaves is NaN.
    """
    group = np.zeros((depth, len(species)), np.int16)
    group[: tree.depth, species] = np.array(tree.groups) + 1
    scores = np.full((len(Scores._fields), depth), np.nan)
    scores[:, : tree.depth] = np.transpose(tree.scores)
    return {
        "group": group,
        **dict(zip(Scores._fields, scores, strict=True)),
    }


def subsample(data: TreeData, number: int, depth: int, seed: int) -> Arrays:
    held_out = data.rows_of(data.held_out(number, seed))
    arrays = held_out_tree(data.model, data.start, held_out, depth)
    for name, baseline in ("heldout_richness", by_richness), ("heldout_ridge", by_ridge):
        efficiency = heldout_efficiency(data.model, held_out, baseline(data.model, ~held_out))
        # The last digits depend on the number of threads that the linear algebra had.
        arrays[name] = efficiency.round(8)
    return arrays


def occurring(presence: sparse.csr_array) -> np.ndarray:
    """The species to build a tree of. One that never occurs would make a group of nothing."""
    seen = presence.sum(axis=0) > 0
    return seen if seen.any() else np.ones_like(seen)


def held_out_tree(model: MotifModel, start: np.ndarray, held_out: np.ndarray, depth: int) -> Arrays:
    """Search without some plots, and predict them."""
    seen = occurring(model.assemblages.presence[~held_out])
    model = model.of_species(seen)
    tree = grow(model.of_plots(~held_out), start[seen], depth, depth)
    predicted = np.array([values for values, _ in predict_by_level(model, ~held_out, tree.groups)])
    predicted = np.where(np.isnan(predicted), model.from_mean_scale(tree.model.centre), predicted)
    efficiency = np.full(depth, np.nan)
    efficiency[: tree.depth] = heldout_efficiency(model, held_out, predicted)
    return {**arrays_of(tree, depth, seen), "heldout_efficiency": efficiency}


def heldout_efficiency(
    model: MotifModel, held_out: np.ndarray, predicted: np.ndarray
) -> np.ndarray:
    """Against the subsample's mean on the same plots, so that an easy fifth flatters nothing."""
    observed = model.observed[:, held_out]
    mean = model.observed[:, ~held_out].mean(axis=1, keepdims=True)
    error, of_mean = (np.square(guess - observed).sum(axis=-1) for guess in (predicted, mean))
    of_mean[of_mean < TIE * total_squares(model.observed)] = np.nan
    return np.asarray(1 - (error / of_mean) @ model.weights)


def without_species(data: TreeData, species: int, depth: int) -> Arrays:
    kept = np.arange(len(data.start)) != species
    tree = grow(data.model.of_species(kept), data.start[kept], depth, depth)
    return arrays_of(tree, depth, kept)
