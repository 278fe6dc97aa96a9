"""The mixed model against textbook tests and plain dense algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import softmax

from biodivdask.methods.regression.inference import Inference
from biodivdask.methods.regression.layout import Layout
from biodivdask.methods.regression.means import as_shares, group_means
from biodivdask.methods.regression.mixed import Mixed
from biodivdask.methods.regression.surface import expected_shares

from .drivers import scattered, smooth


def layout_of(plots, place=None, blocks=(), points=None, times=None):
    nothing = np.empty((plots, 0))
    return Layout(
        np.arange(plots) if place is None else place,
        np.array(blocks, int).reshape(-1, plots).T,
        nothing if points is None else points,
        nothing if times is None else times[:, None],
    )


def fitted(x, shares, layout):
    unseen, cluster = layout.unseen()
    solution = Mixed(np.column_stack([np.ones(len(x)), x]), unseen, shares).fit()
    return solution, Inference(solution, cluster)


def test_two_even_categories_get_students_test():
    rng, x = np.random.default_rng(0), np.repeat([0.0, 1.0], 12)
    first = rng.normal(0.5 + 0.08 * x, 0.1)
    _, inference = fitted(x, np.column_stack([first, 1 - first]), layout_of(24))
    expected = stats.ttest_ind(first[12:], first[:12])
    low, high = expected.confidence_interval()
    value, margin, _ = inference.contrasts(np.array([[0, 1.0]]))
    assert_allclose([value[0, 0], margin[0, 0]], [(low + high) / 2, (high - low) / 2], rtol=0.03)
    assert inference.p_value(np.array([False, True])) == pytest.approx(expected.pvalue, rel=0.15)


def test_pairs_get_the_paired_test():
    rng, x, pair = np.random.default_rng(1), np.tile([0.0, 1.0], 15), np.arange(30) // 2
    first = rng.normal(0.5, 0.2, 15)[pair] + rng.normal(0.03 * x, 0.03)
    _, inference = fitted(x, np.column_stack([first, 1 - first]), layout_of(30, pair))
    low, high = stats.ttest_rel(first[1::2], first[::2]).confidence_interval()
    value, margin, _ = inference.contrasts(np.array([[0, 1.0]]))
    assert_allclose([value[0, 0], margin[0, 0]], [(low + high) / 2, (high - low) / 2], rtol=0.06)


def test_coefficients_are_those_of_generalised_least_squares():
    rng, place, block = np.random.default_rng(2), np.arange(60) // 2, np.arange(60) % 4
    points, x = rng.random((30, 2))[place], rng.normal(size=60)
    shares = scattered(softmax(smooth(points, 0.3, 3, rng), axis=1), 5, rng)
    solution, inference = fitted(x, shares, layout_of(60, place, [block], points))
    of_places, of_blocks, of_field, reach, smoothness = solution.parameters
    ranges = cdist(points, points) / np.exp(reach)
    covariance = np.eye(60) + np.exp(of_field) * (1 + smoothness * ranges) * np.exp(-ranges)
    covariance += np.exp(of_places) * (place[:, None] == place)
    covariance += np.exp(of_blocks) * (block[:, None] == block)
    design = np.column_stack([np.ones(60), x])
    weighted = np.linalg.solve(covariance, design).T
    expected = np.linalg.solve(weighted @ design, weighted @ shares)
    assert_allclose(inference.coefficients, expected, atol=1e-6)


def null_survey(kind, rng):
    """A covariate that is as patchy as the shares, and has nothing to do with them."""
    plots, visit = 120, np.arange(120) % 15
    place, points, times = np.arange(plots) // 15, rng.random((plots, 2)), np.arange(plots) / plots
    if kind == "rare category":
        return np.arange(plots) < 4, np.zeros((plots, 3)), layout_of(plots)
    if kind == "few places":
        return rng.normal(size=8)[place], rng.normal(size=(8, 3))[place], layout_of(plots, place)
    if kind == "four blocks":
        block = np.arange(plots) // 30
        return block % 2, rng.normal(size=(4, 3))[block], layout_of(plots, blocks=[block])
    if kind == "own trends":
        trends = (visit[:, None] - 7) / 7 * rng.normal(size=(8, 3))[place]
        return visit, trends, layout_of(plots, place)
    if kind == "blocks":
        layout = layout_of(plots, blocks=[place])
        return rng.normal(size=8)[place], rng.normal(size=(8, 3))[place], layout
    where = points if kind == "space" else times[:, None]
    layout = layout_of(plots, points=points) if kind == "space" else layout_of(plots, times=times)
    return smooth(where, 0.15, 1, rng)[:, 0], 1.5 * smooth(where, 0.15, 3, rng), layout


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["rare category", "few places", "own trends", "blocks", "four blocks", "space", "time"]
)
def test_a_covariate_without_effect_seldom_passes(kind):
    passes = naive = 0
    for seed in range(100):
        x, logits, layout = null_survey(kind, rng := np.random.default_rng([seed, 21]))
        shares = scattered(softmax(logits, axis=1), 3, rng)
        passes += fitted(x, shares, layout)[1].p_value(np.array([False, True])) < 0.05
        naive += stats.pearsonr(x * 1.0, shares[:, 0]).pvalue < 0.05
    assert passes <= 8
    assert naive > 15 or kind == "rare category"


@pytest.mark.slow
def test_a_maps_intervals_cover_the_field():
    covered = []
    for seed in range(20):
        rng = np.random.default_rng([seed, 22])
        points = rng.random((250, 2))
        means = softmax(smooth(points, 0.2, 3, rng), axis=1)
        unseen, _ = layout_of(150, points=points[:150]).unseen()
        solution = Mixed(np.ones((150, 1)), unseen, scattered(means[:150], 3, rng)).fit()
        errors = [np.zeros((150, 3))] * 2
        _, low, high = expected_shares(solution, np.ones((100, 1)), points[150:], errors)
        covered.append(((low <= means[150:]) & (means[150:] <= high)).mean())
    assert 0.92 <= np.mean(covered) <= 0.99


def test_group_means_cover_with_repeat_visits():
    rng, place = np.random.default_rng(3), np.arange(24_000) // 4
    shares = scattered(rng.dirichlet([2, 1, 1], 6000)[place], 10, rng)
    _, low, high = group_means(shares, place // 15, place, [np.zeros(shares.shape)] * 2)
    true = [0.5, 0.25, 0.25]
    assert 0.93 <= ((low <= true) & (true <= high)).mean() <= 0.97


@given(st.integers(0, 2**32 - 1), st.integers(1, 6))
def test_the_nearest_shares(seed, k):
    rng = np.random.default_rng(seed)
    values, others = rng.normal(size=(1, k)), rng.dirichlet(np.ones(k), 50)
    shares = as_shares(values)
    assert shares.min() >= 0 and shares.sum() == pytest.approx(1)
    assert cdist(values, shares) <= cdist(values, others).min() + 1e-12
    assert_allclose(as_shares(others), others, atol=1e-12)
