"""Repeating the search on a subsample, and predicting the plots that it never saw."""

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from ..labels import indicators
from ..tree.assemblages import means_by
from ..tree.tree import grow
from ..tree.validation import Arrays, heldout_efficiency, occurring
from .data import GroupData, motifs_of
from .placing import UNPLACED
from .predictor import Predicted, best_prediction, predict
from .search import best_sigma, ladder, memberships

_SEARCHING = 4


def held_out_groups(data: GroupData, number: int, sigma: int, seed: int, by_paper: bool) -> Arrays:
    """`sigma` is the most groups that it may use."""
    held_out = data.tree.held_out(number, seed)
    known, rng = ~held_out, np.random.default_rng([seed, _SEARCHING, number])
    subsample, observed = data.of_plots(known), data.tree.unaveraged.observed
    group, membership = _by_paper(subsample, sigma) if by_paper else _search(subsample, sigma, rng)

    def predicted(terms: list[sparse.csr_array]) -> Predicted:
        return predict(terms, observed[:, known], subsample.cluster, known)

    def efficiency(prediction: Predicted) -> np.ndarray:
        """On the same rows as the paper's tree and the baselines."""
        _, row = np.unique(data.tree.row[held_out], return_inverse=True)
        means = means_by(row, prediction.mean)
        return heldout_efficiency(data.tree.model, data.tree.rows_of(held_out), means)

    covariates = data.covariates.to_predict(known)
    motifs = [indicators(motifs_of(data.presence, group))] if group.max() > 0 else []
    best = best_prediction(
        data.presence, group, covariates, observed[:, known], subsample.cluster, known
    )
    covered = (best.low <= observed[:, held_out]) & (observed[:, held_out] <= best.high)
    return {
        "heldout_covariates": efficiency(predicted(covariates)) if covariates else np.array(np.nan),
        "heldout_groups": efficiency(predicted(covariates + motifs)),
        "heldout_predictor": efficiency(best),
        "heldout_coverage": np.array(covered.mean()),
        "prediction": best.mean,
        "membership": membership,
    }


def _search(data: GroupData, sigma: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    rungs = ladder(data, sigma, rng)
    return rungs[best_sigma(rungs) - 1].group, memberships(rungs[-1], rng)


def _by_paper(data: GroupData, sigma: int) -> tuple[np.ndarray, np.ndarray]:
    seen, group = occurring(data.presence), np.full(len(data.tree.start), UNPLACED)
    tree = grow(data.tree.model.of_species(seen), data.tree.start[seen], sigma, sigma)
    group[seen] = tree.groups[-1]
    return group, indicators(group).toarray()


def certainty(group: np.ndarray, memberships: list[np.ndarray]) -> np.ndarray:
    """Each species' chance of being in its group, as the mean over subsamples that placed it."""
    selected = indicators(group).toarray()
    chance, placed = np.zeros((2, len(group)))
    for membership in memberships:
        ours, theirs = linear_sum_assignment(selected.T @ membership, maximize=True)
        chance += (selected[:, ours] * membership[:, theirs]).sum(axis=1)
        placed += membership.any(axis=1) & (group >= 0)
    return np.divide(chance, placed, out=np.full(len(group), np.nan), where=placed > 0)
