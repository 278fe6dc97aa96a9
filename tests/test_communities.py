"""The paper's model: maximum likelihood and AIC."""

import warnings
from itertools import pairwise, permutations

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import biodivdask as bd
from biodivdask.methods.simulation.data import simulate_forest

from .support import PROJECT, dataset, log_likelihood, plain_em, table_of, worst_recovery


def fit(counts, **options):
    if isinstance(counts, np.ndarray):
        counts = xr.Dataset({"counts": (("plot", "species"), counts)})
    return bd.fit_communities(counts, model="independent", progress=False, **options)


def shares(one):
    theta, phi = (one[name].dropna("community").values.astype(float) for name in ("theta", "phi"))
    return theta / theta.sum(1, keepdims=True), phi / phi.sum(1, keepdims=True)


@pytest.fixture(scope="module")
def forest():
    return simulate_forest(plots=600, species=70, k=4, seed=1)


@pytest.fixture(scope="module")
def sweep(forest):
    return fit(dataset(forest), k=range(1, 7), replicates=3)


def test_the_papers_worked_example():
    counts = np.array([[10, 80, 10], [45, 45, 10], [80, 10, 10]])
    result = fit(counts, k=[1, 2, 3], replicates=1)
    theta, phi = shares(result.sel(K=2, replicate=0))
    np.testing.assert_allclose(theta @ phi, counts / 100, atol=1e-3)
    assert result.selected_K == 2


# Each side of every vector width: 8, 16, 24, 32 and 48 lanes.
@pytest.mark.parametrize(
    "k", [1, 2, 8, 9, 16, 17, 24, *(pytest.param(k, marks=pytest.mark.slow) for k in (25, 33))]
)
def test_fits_are_maxima_with_the_likelihood_and_aic_that_they_claim(forest, k):
    result = fit(dataset(forest), k=k, replicates=1).isel(K=0, replicate=0)
    counts = forest.counts.toarray()[:, result.species.values.astype(int)]
    (plots, species), (theta, phi) = counts.shape, shares(result)
    reached = log_likelihood(counts, theta, phi)
    assert result.converged
    assert result.log_likelihood == pytest.approx(reached, abs=1e-6)
    assert result.aic == pytest.approx(-2 * reached + 2 * (plots * (k - 1) + k * (species - 1)))
    assert log_likelihood(counts, *plain_em(counts, theta + 1e-6, phi + 1e-9, 300)) < reached + 1
    np.testing.assert_allclose(result.share, counts.sum(1) @ theta / counts.sum(), atol=1e-5)


@settings(max_examples=25)
@given(
    st.integers(0, 2**31), st.integers(2, 12), st.integers(2, 12), st.sampled_from([3, 50, 10**8])
)
def test_any_counts_give_shares_between_the_null_and_the_saturated_fit(seed, plots, species, depth):
    rng = np.random.default_rng(seed)
    counts = rng.integers(depth, size=(plots, species)) * (rng.random((plots, species)) < 0.5)
    counts[0, 0] = 2
    counts = counts[counts.any(1)][:, counts.any(0)]
    k = int(rng.integers(1, min(counts.shape) + 1))
    result = fit(counts, k=k, replicates=1).isel(K=0, replicate=0)
    np.testing.assert_allclose(result.theta.sum("community", skipna=False), 1, atol=1e-5)
    np.testing.assert_allclose(result.phi.sum("species", skipna=False), 1, atol=1e-5)
    null = log_likelihood(counts, np.ones((len(counts), 1)), counts.sum(0)[None] / counts.sum())
    saturated = log_likelihood(counts, np.eye(len(counts)), counts / counts.sum(1, keepdims=True))
    slack = 1e-6 * counts.sum() + 1e-3
    assert null - slack <= result.log_likelihood <= saturated + slack


def test_aic_and_the_heldout_score_find_the_true_k(sweep):
    assert sweep.selected_K == 4
    assert sweep.heldout.mean("replicate").idxmax("K") == 4
    assert sweep.stability.sel(K=4) > 0.99


def test_heldout_individuals_do_not_leak_into_their_own_score():
    """Pure noise: with a leak, more communities would seem to predict better."""
    counts = np.random.default_rng(0).multinomial(40, np.full(30, 1 / 30), size=200)
    result = fit(counts, k=[1, 4, 12], replicates=3)
    assert (result.heldout.diff("K") < 0).all()
    assert result.heldout.sel(K=1).mean() == pytest.approx(-np.log(30), abs=0.01)
    assert result.stability.sel(K=12) < 0.9


def test_labels_agree_across_replicates_and_k(sweep):
    def distance(a, b):
        return np.abs(a - b).sum()

    best = sweep.phi.sel(replicate=sweep.best_replicate)
    for smaller, k in pairwise(range(1, 7)):
        reference = best.sel(K=k).values[:k]
        for other in [best.sel(K=smaller).values[:smaller], *sweep.phi.sel(K=k).values[:, :k]]:
            closest = min(
                distance(other, reference[list(p)]) for p in permutations(range(k), len(other))
            )
            assert distance(other, reference[: len(other)]) == pytest.approx(closest, abs=1e-5)
    assert (sweep.theta.notnull() == (sweep.community <= sweep.K)).all()
    assert (sweep.phi.notnull() == (sweep.community <= sweep.K)).all()


def test_a_fit_ignores_which_others_were_asked_for(forest, sweep):
    alone = fit(dataset(forest), k=6, replicates=2)
    among = sweep.sel(K=[6], replicate=[0, 1])
    xr.testing.assert_equal(alone[["aic", "heldout"]], among[["aic", "heldout"]])
    np.testing.assert_array_equal(np.sort(alone.theta), np.sort(among.theta))
    assert (alone.share.sel(replicate=alone.best_replicate).diff("community") <= 0).all()
    assert (fit(dataset(forest), k=6, replicates=2, seed=1).heldout != alone.heldout).all()


@pytest.mark.slow
def test_replicates_recover_a_forest_of_the_papers_size():
    """benchmarks.recovery has more forests."""
    forest = simulate_forest(k=11, seed=1)
    result = fit(dataset(forest), k=[10, 11, 12], replicates=10)
    cosines = [worst_recovery(forest.phi, result.sel(K=11, replicate=r)) for r in range(10)]
    assert sum(cosine > 0.95 for cosine in cosines) >= 9
    assert result.selected_K == 11


@pytest.mark.slow
def test_the_whole_sweep_on_minnesota(minnesota, tmp_path, cli):
    options = "--years=2008:2012", "--intervals=none", "--model=independent"
    status, out, _ = cli("communities", minnesota, *options, "--store", tmp_path)
    assert status == 0
    assert "2,611 plots and 66 species" in out
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        [path] = (tmp_path / "runs").iterdir()
        fits = xr.open_datatree(path).load()["communities"]
    assert fits.theta.shape == (10, 24, 2611, 26)
    assert fits.converged.all()
    for k, best_known in (8, -115_885), (11, -103_038):
        assert fits.log_likelihood.sel(K=k).max() >= best_known
    best = fits.log_likelihood.max("replicate")
    assert (best - fits.log_likelihood.median("replicate") < 250).all()
    assert (best.diff("K") > 0).all()


@pytest.mark.parametrize(
    ("file", "known"),
    [
        ("portal_counts_adjusted.csv", {2: -48008, 4: -44863, 6: -43378, 8: -42437, 10: -41782}),
        ("bci_counts.csv", {2: -90224, 4: -88057, 6: -87076, 8: -86382, 10: -85924}),
        ("mite_counts.csv", {2: -22897, 4: -21441, 8: -20493, 12: -20026, 16: -19780}),
    ],
)
@pytest.mark.slow
def test_real_tables_reach_the_likelihoods_of_plain_em(shared, file, known):
    result = fit(shared / "community" / file, k=list(known), replicates=3)
    assert (result.log_likelihood.max("replicate") > np.array(list(known.values())) - 1).all()


@pytest.mark.parametrize("cells", [{2: 1e7}, {2: 1e9}, {1: 1e7, 2: 2e7}])
def test_a_plot_of_millions_does_not_drown_the_others(cells):
    """Three communities, of two species each. The truth sets a floor under the maximum."""
    rng, phi = np.random.default_rng(0), np.kron(np.eye(3), [0.6, 0.4])
    counts = rng.multinomial(30, rng.dirichlet(np.full(3, 0.3), 40) @ phi)
    counts[0, list(cells)] = list(cells.values())
    fit = bd.fit_communities(table_of(counts), 3, 2, model="independent", intervals="none")
    theta = counts.reshape(40, 3, 2).sum(axis=2) / counts.sum(axis=1, keepdims=True)
    phi = np.kron(np.eye(3), [1, 1]) * counts.sum(axis=0)
    assert fit.log_likelihood.min() > log_likelihood(counts, theta, phi / phi.sum(1)[:, None]) - 1


def test_one_cell_of_ten_million_is_fitted_to_the_known_maximum():
    path = PROJECT / "tests" / "cases" / "one_large_count.csv"
    fit = bd.fit_communities(path, 3, model="independent", intervals="none")
    assert fit.log_likelihood.min() > -1994.5
