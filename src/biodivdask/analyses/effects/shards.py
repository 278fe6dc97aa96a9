"""What the workers run for the effects."""

from typing import Any, NamedTuple

import numpy as np

from ...methods.mixture.posterior.unshrinking import Unshrunk
from ...methods.regression import heldout
from ...methods.regression.inference import Inference
from ...methods.regression.layout import Layout
from ...methods.regression.means import group_means, with_ends
from ...methods.regression.mixed import Mixed
from ...methods.regression.surface import expected_shares

ENDS = ("", "_low", "_high")


class Regressors(NamedTuple):
    kept: np.ndarray  # of all plots; the rest is of these
    design: np.ndarray
    layout: Layout
    seed: int

    def folds(self, layout: Layout) -> np.ndarray:
        return layout.folds(np.random.default_rng(self.seed))


class Questions(NamedTuple):
    terms: np.ndarray  # a contrast in each row
    points: np.ndarray  # likewise
    covariate: np.ndarray  # of each term
    tested: np.ndarray  # by covariate, a mask of the columns that hold it
    alone: np.ndarray  # likewise, of those that hold nothing else


def regress(shared: tuple[Unshrunk, Regressors], asked: Questions) -> dict[str, Any]:
    every, own = shared
    plots, (unseen, cluster) = every.rows(own.kept), own.layout.unseen()
    errors = [each.astype(np.float32) for each in plots.errors()]
    inference = Inference(Mixed(own.design, unseen, plots.shares).fit(), cluster, errors)
    effect, margin, p_value = inference.contrasts(asked.terms)
    everywhere = np.zeros(len(plots.shares), int)
    _, low, high = group_means(plots.shares, everywhere, own.layout.place, errors)
    moved, margins, _ = inference.contrasts(asked.points)
    curves = with_ends(plots.shares.mean(axis=0) + moved, np.hypot(margins, (high - low) / 2))
    subsets = [np.ones(own.design.shape[1], bool), *~asked.tested, *asked.alone]
    plain = [np.linalg.lstsq(own.design[:, mask], plots.shares)[0] for mask in asked.alone]
    gradients = [
        row[asked.alone[at]] @ plain[at]
        for row, at in zip(asked.terms, asked.covariate, strict=True)
    ]
    whole, *scores = heldout.explained(own.design, plots.shares, own.folds(own.layout), subsets)
    without, alone = np.reshape(scores, (2, -1))
    return {
        **_named("effect", np.clip([effect, effect - margin, effect + margin], -1, 1)),
        **_named("curve", curves),
        "effect_alone": np.clip(gradients, -1, 1),
        "community_p_value": p_value,
        "covariate_p_value": np.array(list(map(inference.p_value, asked.tested))),
        "explained": np.maximum(whole, 0) - without.clip(0),
        "explained_alone": alone,
        "explained_by_all": whole,
    }


def predict_places(
    shared: tuple[Unshrunk, Regressors], covered: np.ndarray, rows: np.ndarray, points: np.ndarray
) -> dict[str, Any]:
    """From as much of the model as the places have: `rows` may hold only the constant."""
    every, own = shared
    used = own.layout.located if points.shape[1] else np.ones(len(own.design), bool)
    layout, plots = own.layout.rows(used), every.rows(own.kept).rows(used)
    fold = own.folds(layout)
    unseen, _ = layout._replace(points=layout.points[:, : points.shape[1]]).unseen()
    solution = Mixed(own.design[used, : rows.shape[1]], unseen, plots.shares).fit()
    predicted = np.full((3, len(covered), plots.shares.shape[1]), np.nan, np.float32)
    predicted[:, covered] = expected_shares(solution, rows, points, plots.errors())
    found = {"map_score": heldout.score(plots.shares, fold, heldout.by_model(solution))}
    if points.shape[1]:
        weighting = heldout.by_inverse_distance(layout.points, plots.shares)
        found["inverse_distance_score"] = heldout.score(plots.shares, fold, weighting)
    return found | _named("predicted", predicted)


def _named(name: str, ends: Any) -> dict[str, Any]:
    return {f"{name}{end}": values for end, values in zip(ENDS, ends, strict=True)}
