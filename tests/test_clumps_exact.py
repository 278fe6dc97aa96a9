"""The clump model's kernels against exact distributions and numerical integration."""

import numba
import numpy as np
import pytest
from scipy import sparse, stats

from biodivdask.methods.compiled.gammas import draw_gammas
from biodivdask.methods.compiled.randoms import Randoms
from biodivdask.methods.mixture.clumps.chain import Chain, Plots
from biodivdask.methods.mixture.clumps.choice import Choice, choose, first_to_try, next_to_try
from biodivdask.methods.mixture.clumps.evidence import STATES, log_probabilities
from biodivdask.methods.mixture.clumps.model import Parameters, Survey
from biodivdask.methods.mixture.clumps.posterior import fold_in
from biodivdask.methods.mixture.clumps.replicate import FOLDS, held_out
from biodivdask.methods.mixture.observing.ways import WAYS
from biodivdask.methods.mixture.tally import Tally

from .plain_clumps import ONE_QUICK, chances_of_clumps, integrated, log_chance

NAN = np.nan
KOLMOGOROV = 1.95  # over the root of the draws: the gap between two CDFs, once in 1,000


@numba.njit
def gammas(randoms, values, stride, columns):
    draw_gammas(randoms, values, stride, columns)


def test_gammas_have_their_distribution_from_tiny_shapes_to_huge():
    draws, shapes = 100_000, [0.002, 0.05, 0.5, 1, 2.3, 40.3, 10_000.3, 1_000_000.3]
    rows = np.tile(np.float32([*shapes, -1]), (draws, 1))
    gammas(Randoms.of(np.random.default_rng(0)), rows.ravel(), 9, 8)
    out, padding = rows[:, :8], rows[:, 8]
    assert (out > 0).all()
    assert (padding == -1).all()
    for shape, drawn in zip(shapes, out.T, strict=True):
        at = stats.gamma.ppf(np.linspace(0.001, 0.999, 500), shape).clip(1e-12)
        below = np.searchsorted(np.sort(drawn), at) / draws
        assert abs(below - stats.gamma.cdf(at, shape)).max() < KOLMOGOROV / draws**0.5, shape
    ranks = stats.rankdata(out, axis=0)
    with_next_row = np.corrcoef(np.c_[ranks[1:], ranks[:-1]].T)
    assert abs(with_next_row - np.eye(16)).max() < 4.5 / draws**0.5


def survey_of(model, plots, copies):
    values = np.repeat(np.array(plots, float), copies, axis=0)
    return Survey(Tally.of(sparse.csr_array(values)), WAYS[model])


# The model, a cell's value, the clumps that it expects, and a clump's size and shape.
CELLS = [
    *(
        ("clumped", count, 2.5, 3, 1)
        for count in (1, 2, 9, 10, 16, 17, 18, 33, 34, 49, 50, 51, 400)
    ),
    ("clumped", 6, 4, 1.01, 1),
    ("clumped", 30, 0.01, 20, 1),
    ("clumped", 300, 90, 2, 1),
    ("clumped", 10_000_000, 3, 1e5, 1),
    ("clumped", 10_000_000, 80, 1e5, 1),
    *(("presence", 1, expected, 1, 1) for expected in (1e-4, 0.3, 1.9, 2.1, 29, 31, 400)),
    ("amounts", 0.001, 0.5, 3, 0.7),
    ("amounts", 7.5, 2, 3, 0.7),
    ("amounts", 7.5e6, 2, 3e6, 2),
    ("amounts", 40.5, 6, 3, 0.05),
    ("amounts", 250.5, 0.1, 3, 1.5),
    ("amounts", 300.5, 100, 3, 1),
    ("amounts", 300.5, 100, 3, 0.1),
]


def one_cell(expected, size, shape):
    """One community of one species, with next to no doubt of N."""
    phi, clumps = np.ones((1, 1), np.float32), np.array([1e8, expected])
    return Parameters(phi, np.ones(1), clumps, np.array([size], float), np.array(shape, float))


@pytest.mark.parametrize(("model", "value", "expected", "size", "shape"), CELLS)
def test_a_cells_clumps_have_their_distribution(model, value, expected, size, shape):
    draws, rng = 20_000, np.random.default_rng(0)
    plots, intensity = Plots(survey_of(model, [[value]], draws)), np.full((draws, 1), expected)
    chain = Chain(plots, one_cell(expected, size, shape), intensity, rng)
    chain.advance(1, learning=False)
    exact = chances_of_clumps(model, value, expected, size, shape)
    drawn = np.bincount(chain.clumps, minlength=len(exact)) / draws
    assert drawn[0] == 0
    assert abs(np.cumsum(drawn - exact)).max() < KOLMOGOROV / draws**0.5


@pytest.mark.parametrize(("model", "value", "expected", "size", "shape"), CELLS)
def test_a_cell_has_its_probability(model, value, expected, size, shape):
    survey, parameters = survey_of(model, [[value]], 20), one_cell(expected, size, shape)
    found = log_probabilities(survey, parameters, STATES, np.random.default_rng(0))
    exact = log_chance(model, value, expected, size, shape, most=2000)
    assert found.mean() == pytest.approx(exact, abs=0.005)


PLOTS = {
    "complete": [[5, 1, 0, 0], [0, 0, 1, 0], [2, 0, 0, 9], [20, 3, 1, 2]],
    "unsurveyed": [[NAN, 1, 0, 0], [3, 0, NAN, NAN], [0, NAN, 2, 7], [4, 0, 1, 0]],
}


@pytest.fixture(scope="module", params=ONE_QUICK)
def model(request):
    return request.param


@pytest.fixture(scope="module", params=[(0.15, 0.4), (2.5, 1.2)], ids=["pure", "mixed"])
def parameters(request, model):
    return Parameters(
        phi=np.array([[0.6, 0.3, 0.08, 0.02], [0.05, 0.15, 0.3, 0.5]], np.float32),
        alpha=np.array(request.param),
        clumps=np.array([3.0, 5.0]),
        size=np.ones(4) if model == "presence" else np.array([4, 1.2, 2, 7]),
        shape=np.array(0.7 if model == "amounts" else 1.0),
    )


@pytest.fixture(scope="module", params=PLOTS)
def plots(request, model):
    counts = np.array(PLOTS[request.param])
    return {"clumped": counts, "presence": np.sign(counts), "amounts": 0.83 * counts}[model]


def test_a_plot_has_the_integrated_probability(model, parameters, plots):
    copies, rng = 600, np.random.default_rng(0)
    found = log_probabilities(survey_of(model, plots, copies), parameters, STATES, rng)
    exact = np.array([integrated(model, plot, parameters)[0] for plot in plots])
    errors = found.reshape(-1, copies) - exact[:, None]
    np.testing.assert_allclose(errors.mean(axis=1), 0, atol=0.025)
    assert errors.std(axis=1).max() < 0.2


def test_a_folded_plot_has_the_integrated_mean_and_interval(model, parameters, plots):
    copies, rng = 60, np.random.default_rng(0)
    folded = fold_in(survey_of(model, plots, copies), Parameters.stacked([parameters] * 192), rng)
    for number, plot in enumerate(plots):
        _, weights, intensity = integrated(model, plot, parameters)
        abundance = intensity * (parameters.phi @ parameters.size)
        share = abundance[:, 0] / abundance.sum(axis=1)
        own = slice(number * copies, (number + 1) * copies)
        assert folded["theta"][own, 0].mean() == pytest.approx(weights @ share, abs=0.01)
        order = np.argsort(share)
        nodes = weights[order].reshape(60, -1).sum(axis=1)
        ends = np.interp([0.025, 0.975], nodes.cumsum() - nodes / 2, share[order][::60])
        found = [folded[name][own, 0].mean() for name in ("theta_low", "theta_high")]
        np.testing.assert_allclose(found, ends, atol=0.025)


def test_a_simulated_cell_has_the_mean_and_variance_of_its_clumps(model):
    size, shape = (1, 1) if model == "presence" else (3, 0.7)
    rng, species = np.random.default_rng(0), np.zeros(200_000, int)
    values = WAYS[model].values(one_cell(2, size, shape), species, rng.poisson(2, 200_000), rng)
    seen, q = -np.expm1(-2), 1.9038  # the q of clumps of 3
    exact = {
        "presence": (seen, seen * (1 - seen)),
        "clumped": stats.nbinom.stats(2 / q, np.exp(-q)),
        "amounts": (2 * size, 2 * size**2 * (1 + 1 / shape)),
    }
    assert (values.mean(), values.var()) == pytest.approx(exact[model], rel=0.02)
    assert (values > 0).mean() == pytest.approx(seen, abs=0.003)


def test_each_round_of_replicates_holds_out_every_place_once_and_whole():
    place = np.random.default_rng(0).permutation(np.arange(69) // 3)
    held = np.array([held_out(place, replicate, seed=0) for replicate in range(2 * FOLDS)])
    assert (held.reshape(2, FOLDS, -1).sum(axis=1) == 1).all()
    assert not any(set(place[plots]) & set(place[~plots]) for plots in held)
    assert not np.array_equal(held[:FOLDS], held[FOLDS:])


def test_k_is_the_smallest_within_the_error_of_the_paired_differences():
    rng = np.random.default_rng(0)
    by_plot, noise = rng.normal(-40, 10, (1, 400)), rng.normal(size=(1, 400))
    noise -= noise.mean()
    scores = {2: by_plot - 0.3 + noise, 3: by_plot - 0.1 + noise, 4: by_plot, 5: by_plot - 1}
    choice = choose(scores, np.arange(400))
    np.testing.assert_allclose(choice.shortfall, [0.3, 0.1, 0, 1], atol=1e-9)
    assert choice.error[0] == pytest.approx(1.5 * stats.sem(noise, axis=None))
    assert choice.selected == 3
    visits = {k: np.tile(score, 9) for k, score in scores.items()}
    assert choose(visits, np.arange(3600)).selected == 4
    np.testing.assert_allclose(choose(visits, np.arange(3600) % 400).error, choice.error, atol=1e-9)


@pytest.mark.parametrize(("last_gain", "selected"), [(0.5, 48), (2, 64)])
def test_past_32_communities_a_sure_but_tiny_gain_is_not_enough(last_gain, selected):
    noise = np.random.default_rng(0).normal(0, 0.1, (4, 1, 400))
    means = {1: 0, 32: 48, 48: 50, 64: 50 + last_gain}
    scores = {k: mean + own for (k, mean), own in zip(means.items(), noise, strict=True)}
    assert choose(scores, np.arange(400)).selected == selected


@pytest.mark.parametrize("most", [1, 3, 10, 250])
def test_the_automatic_range_finds_where_the_score_levels_off(most):
    for true_k in range(1, 100):
        ks, more = [], first_to_try(most)
        while more:
            assert not set(more) & set(ks)
            ks = sorted(ks + more)
            choice = Choice(ks, min(true_k, ks[-1]) - np.minimum(ks, true_k), np.zeros(len(ks)))
            more = next_to_try(choice, most)
        assert min(true_k, most) <= choice.selected <= min(true_k * 8 / 7, most)
        assert choice.selected < ks[-1] or ks[-1] == most
        assert len(ks) <= 4 + 2 * np.log2(true_k)
