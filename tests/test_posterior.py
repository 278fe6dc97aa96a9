"""The paper's sampler against exact posteriors, and the coverage of its intervals."""

from functools import partial
from itertools import islice, product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import signal, sparse, stats
from scipy.special import gammaln

import biodivdask as bd
from biodivdask.methods.mixture.align import match
from biodivdask.methods.mixture.model import Mixture
from biodivdask.methods.mixture.posterior import chains as chains_module
from biodivdask.methods.mixture.posterior import sampler
from biodivdask.methods.mixture.posterior.diagnostics import rhat, tail_ess
from biodivdask.methods.mixture.posterior.overrelaxation import overrelax
from biodivdask.methods.mixture.posterior.pooling import pool
from biodivdask.methods.mixture.posterior.sampler import PRIORS, sample
from biodivdask.methods.mixture.tally import Tally
from biodivdask.methods.simulation.data import simulate_forest

from .support import halved, table_of

fit_posterior = partial(bd.fit_posterior, model="independent")
COMPLETE = np.array([[4.0, 1, 0], [0, 1, 3], [1, 0, 0]])
PARTIAL = np.array([[4.0, 1, np.nan], [0, 1, 3], [np.nan, 0, 2]])


def enumerated(counts):
    """The mean of theta @ phi at K = 2 under uniform priors, over every assignment."""
    plot, species = (np.repeat(i, counts[counts > 0].astype(int)) for i in np.nonzero(counts))
    weights, means = [], []
    for community in product(range(2), repeat=len(plot)):
        in_plot, of_species = np.ones((3, 2)), np.ones((2, 3))
        np.add.at(in_plot, (plot, community), 1)
        np.add.at(of_species, (community, species), 1)
        sizes = of_species.sum(axis=1, keepdims=True)
        weights.append(gammaln(in_plot).sum() + gammaln(of_species).sum() - gammaln(sizes).sum())
        means.append(in_plot / in_plot.sum(axis=1, keepdims=True) @ (of_species / sizes))
    return np.average(means, axis=0, weights=np.exp(weights))


def integrated(counts, prior, n=3_000_000):
    """Means of theta @ phi, theta squared and alpha, by weighting draws from the prior."""
    rng = np.random.default_rng(0)
    alpha, beta = rng.exponential(size=(n, 1, 2)), rng.exponential(size=(n, 1, 1))
    if prior == "uniform":
        alpha[:] = beta[:] = 1
    theta, phi = rng.gamma(alpha, size=(n, 3, 2)) + 1e-300, rng.gamma(beta, size=(n, 2, 3)) + 1e-300
    theta /= theta.sum(axis=2, keepdims=True)
    expected = theta @ (phi / phi.sum(axis=2, keepdims=True)) + 1e-300
    surveyed = np.where(np.isnan(counts), 0, expected).sum(axis=2, keepdims=True)
    weights = np.prod((expected / surveyed).clip(max=1) ** np.nan_to_num(counts), axis=(1, 2))
    quantities = expected, (theta**2).sum(axis=2), alpha.sum(axis=(1, 2))
    return [np.average(values, axis=0, weights=weights) for values in quantities]


@pytest.fixture
def always_learning(monkeypatch):
    """On three plots the priors are most of the uncertainty, so they need more draws."""
    monkeypatch.setattr(sampler, "LEARN_EVERY", 1)


def sampled(counts, prior):
    start = Mixture(np.full((3, 2), 0.5), np.full((3, 2), 1 / 3))
    run = sample(Tally.of(sparse.csr_array(counts)), start, PRIORS[prior], np.random.default_rng(1))
    draws = []
    for chains in islice(run, 200, 12_000):
        theta, _ = chains.draw_theta(slice(None))
        expected = np.einsum("pkc,skc->psc", theta, chains.phi)
        draws.append([expected, (theta**2).sum(axis=1), chains.alpha.sum(axis=0)])
    return [np.mean(values, axis=(0, -1)) for values in zip(*draws, strict=True)]


@pytest.fixture(params=["individuals", "cells", "both"])
def route(request, monkeypatch):
    monkeypatch.setattr(chains_module, "FEW_DEEP", 0)
    monkeypatch.setattr(
        chains_module, "DEEP", {"individuals": 50, "cells": 0, "both": 2}[request.param]
    )


@pytest.mark.slow
def test_the_sampler_gives_the_enumerated_posterior(route):
    np.testing.assert_allclose(sampled(COMPLETE, "uniform")[0], enumerated(COMPLETE), atol=0.003)


@pytest.fixture(scope="module", params=["missing cells", "learned priors"])
def integral(request):
    problem = (PARTIAL, "uniform") if request.param == "missing cells" else (COMPLETE, "learned")
    return problem, integrated(*problem)


@pytest.mark.slow
def test_the_sampler_gives_the_integrated_posterior(integral, route, always_learning):
    problem, exact = integral
    for ours, expected in zip(sampled(*problem), exact, strict=True):
        np.testing.assert_allclose(ours, expected, atol=0.008, rtol=0.015)


@pytest.mark.slow
def test_learned_priors_with_missing_cells(always_learning):
    counts = np.array([[4.0, 1, np.nan], [0, 1, 3], [2, 0, 2]])
    for ours, exact in zip(sampled(counts, "learned"), integrated(counts, "learned"), strict=True):
        np.testing.assert_allclose(ours, exact, atol=0.015, rtol=0.02)


def test_a_reflection_keeps_the_dirichlet_and_crosses_its_middle():
    rng, shape = np.random.default_rng(2), np.array([0.1, 3.9, 4, 7, 300, 2e6])
    before = after = np.ascontiguousarray(rng.dirichlet(shape, (1, 50_000)).transpose(2, 0, 1))
    for _ in range(9):
        weights = overrelax(rng, after, np.zeros_like(after) + shape[:, None, None])
        before, after = after, weights / weights.sum(axis=0)
    for a, old, new in zip(shape, before[:, 0], after[:, 0], strict=True):
        assert stats.kstest(new, stats.beta(a, shape.sum() - a).cdf).pvalue > 0.001
        assert a < 4 or stats.spearmanr(old, new).statistic < -0.6


@pytest.fixture(scope="module")
def forest():
    return simulate_forest(plots=3000, species=60, k=4, seed=7)


@pytest.fixture(scope="module")
def posterior(forest):
    return fit_posterior(table_of(forest.counts[:2000].toarray()), k=4, replicates=2)


def covered(result, truth, name="theta"):
    return ((result[f"{name}_low"] <= truth) & (truth <= result[f"{name}_high"])).mean().item()


def true_order(forest, posterior):
    return match(posterior.phi.values[0], forest.phi[:, posterior.species.values.astype(int)])[0]


def test_intervals_cover_theta_and_alpha_is_learned(forest, posterior):
    order, at_k = true_order(forest, posterior), posterior.sel(K=4)
    assert 0.93 < covered(at_k, forest.theta[:2000, order]) < 0.97
    weights = np.geomspace(3, 1, 4)
    np.testing.assert_allclose(at_k.alpha, (0.2 * weights / weights.mean())[order], rtol=0.15)
    assert at_k.pooled_chains == at_k.chains == 32
    assert at_k.rhat.where(at_k.phi > 0.01).max() < 1.05
    assert at_k.sweeps == 1024
    assert at_k.agreement.min() > 0.9
    assert "imputed" not in posterior


@pytest.mark.slow
@pytest.mark.parametrize("gaps", [False, True])
def test_intervals_cover_plots_that_are_folded_in(forest, posterior, gaps):
    counts = forest.counts[2000:].toarray()
    new = table_of(halved(counts) if gaps else counts).assign_coords(species=range(60))
    new = new.isel(species=slice(None, None, -1))
    truth = forest.theta[2000:, true_order(forest, posterior)]
    assert 0.93 < covered(bd.predict(posterior.sel(K=4).transpose(), new), truth) < 0.97


@pytest.mark.slow
def test_intervals_cover_with_half_the_species_missing_in_half_the_plots(forest):
    counts = forest.counts[:2000].toarray()
    gappy = halved(counts)
    result = fit_posterior(table_of(gappy), k=4, replicates=2)
    plots, at_k = result["plot"].values.astype(int), result.sel(K=4)
    assert 0.93 < covered(at_k, forest.theta[plots][:, true_order(forest, result)]) < 0.97
    counts, missing = counts[plots], np.isnan(gappy[plots])
    width = (at_k.theta_high - at_k.theta_low).mean("community").values
    assert width[missing.any(axis=1)].mean() > 1.1 * width[~missing.any(axis=1)].mean()
    imputed, low, high = (at_k[f"imputed{end}"].values for end in ("", "_low", "_high"))
    np.testing.assert_array_equal(imputed[~missing], counts[~missing])
    common = missing & (imputed >= 3)
    assert 0.93 < np.mean(((low <= counts) & (counts <= high))[common]) < 0.995
    assert imputed[common].sum() == pytest.approx(counts[common].sum(), rel=0.1)


def coverage_of_a_prior_draw(plots, individuals, seed):
    """Of theta and phi. One data set's errors go together, so it takes many to measure them."""
    rng = np.random.default_rng(seed)
    theta, phi = rng.dirichlet(np.full(3, 0.3), plots), rng.dirichlet(np.full(30, 0.3), 3)
    data = table_of(rng.multinomial(individuals, theta @ phi))
    result = fit_posterior(data, k=3, replicates=2, starts=1, sweeps=512).sel(K=3)
    phi = phi[:, result.species.values.astype(int)]
    order = match(result.phi.values, phi)[0]
    return covered(result, theta[:, order]), covered(result, phi[order], "phi")


@pytest.mark.slow
@pytest.mark.parametrize(("plots", "individuals"), [(300, 30), (60, 2000)])
def test_intervals_cover_95_percent_of_what_the_prior_draws(plots, individuals):
    """benchmarks.posterior measures it more finely."""
    coverages = [coverage_of_a_prior_draw(plots, individuals, seed) for seed in range(12)]
    np.testing.assert_allclose(np.mean(coverages, axis=0), 0.95, atol=0.035)


@pytest.mark.slow
def test_deep_counts_have_the_intervals_of_a_binomial_share():
    """Communities that share no species leave no doubt of where an individual belongs."""
    rng = np.random.default_rng(0)
    phi = np.kron(np.eye(3), rng.dirichlet(np.full(4, 5)))
    theta = rng.dirichlet([0.5] * 3, 150)
    theta[:30] = np.eye(3).repeat(10, axis=0)
    counts = rng.multinomial(20_000, theta @ phi)
    result = fit_posterior(table_of(counts), k=3, replicates=2).sel(K=3)
    order = match(result.phi.values, phi)[0]
    mixed, held = (
        result.isel(plot=slice(30, None)),
        counts.reshape(-1, 3, 4).sum(axis=2)[30:, order],
    )
    low, high = stats.beta(held + 0.3, 20_000 - held + 0.6).interval(0.95)
    np.testing.assert_allclose([mixed.theta_low, mixed.theta_high], [low, high], atol=0.002)
    assert (mixed.theta_high - mixed.theta_low).mean() == pytest.approx(
        (high - low).mean(), rel=0.03
    )
    assert 0.92 < covered(mixed, theta[30:, order]) < 0.98


def test_chains_are_aligned_and_another_solution_is_left_out():
    rng = np.random.default_rng(0)
    ours = np.array([[0.6, 0.4, 0, 0], [0, 0, 0.7, 0.3]]) + 1e-3
    other = ours[:, [0, 2, 1, 3]]

    def chains(*solutions):
        phi = rng.gamma(np.array(solutions)[:, None] * 5000, size=(len(solutions), 64, 2, 4))
        return {"phi": phi / phi.sum(axis=3, keepdims=True), "alpha": phi[..., 0] / 3000}

    pooled = pool(ours, [chains(other, ours, ours[::-1], ours), chains(other, other, other)])
    assert (pooled.chains, len(pooled.phi)) == (7, 3)
    np.testing.assert_allclose(pooled.mean("phi"), ours, atol=0.005)
    np.testing.assert_allclose(pooled.mean("alpha"), [1, 0], atol=0.01)
    assert rhat(pooled.phi).max() < 1.05


def test_diagnostics_of_a_known_process():
    noise = np.random.default_rng(0).normal(size=(8, 4000, 20))
    draws = signal.lfilter([1], [1, -0.8], noise, axis=1)
    end, lags = stats.norm.ppf(0.025), 0.8 ** np.arange(1, 60)
    both_beyond = [stats.multivariate_normal(cov=[[1, r], [r, 1]]).cdf([end, end]) for r in lags]
    correlations = (np.array(both_beyond) - 0.025**2) / (0.025 * 0.975)
    assert tail_ess(draws).mean() == pytest.approx(
        8 * 4000 / (1 + 2 * correlations.sum()), rel=0.08
    )
    assert rhat(draws).max() < 1.01
    assert rhat(draws + 2 * np.arange(8)[:, None, None]).min() > 2


def test_rhat_sees_what_means_and_variances_miss():
    rng = np.random.default_rng(0)
    wider = rng.normal(size=(4, 500, 5)) * np.array([1, 1, 5, 5])[:, None, None]
    shifted = rng.standard_cauchy((4, 500, 5)) + np.array([0, 0, 4, 4])[:, None, None]
    drifting_alone = rng.normal(size=(1, 500, 5)) + np.linspace(0, 5, 500)[:, None]
    for draws in wider, shifted, drifting_alone:
        assert rhat(draws).min() > 1.1
    constant = np.ones((4, 64, 1))
    assert np.isnan([rhat(constant), tail_ess(constant)]).all()


@pytest.mark.slow
def test_portal_gives_the_published_communities(shared):
    folder = shared / "community"
    result = fit_posterior(folder / "portal_counts_adjusted.csv", k=4).sel(K=4)
    published = pd.read_csv(folder / "portal_published_phi.csv", index_col=0, keep_default_na=False)
    _, similarity = match(published.loc[result.species.values].to_numpy().T, result.phi.values)
    assert similarity.min() > 0.9
    assert result.sweeps > 1024


@pytest.mark.parametrize("model", ["independent", "clumped"])
@pytest.mark.slow
def test_each_k_keeps_the_fits_labels_and_its_own_result(tmp_path, cli, model):
    counts = simulate_forest(plots=150, species=30, k=3).counts.toarray()
    pd.DataFrame(counts).rename_axis("plot").to_csv(path := tmp_path / "t.csv")
    command = "communities", path, "--store", tmp_path, "--replicates=2", "--sweeps=128"
    command += (f"--model={model}",)
    status, out, _ = cli(*command, "--k=2:4", "--intervals=all", "--workers=2")
    run = bd.open_run(tmp_path)
    assert status == 0
    assert "95% intervals" in out
    for k in 2, 3:
        fit = run["communities"].sel(K=k, replicate=run["communities"].best_replicate.sel(K=k))
        for name in "phi", "theta":
            assert abs(run["posterior"][name].sel(K=k) - fit[name]).mean() < 0.05
    assert run["posterior"].theta.sel(K=3, community=4).isnull().all()
    alone = fit_posterior(path, k=3, model=model, replicates=2, sweeps=128, workers=1)
    np.testing.assert_array_equal(
        np.sort(alone.theta_high.sel(K=3)), np.sort(run["posterior"].theta_high.sel(K=3)[:, :3])
    )
    progress = cli(*command, "--k=2:4", "--intervals=3")[2]
    assert "0 sets of chains to compute, 2 already done" in progress
    xr.testing.assert_equal(
        bd.open_run(tmp_path)["posterior"].ess, run["posterior"].ess.sel(K=[3])[:, :3]
    )
    assert "2 sets of chains to compute" in cli(*command, "--k=3", "--prior=uniform")[2]
    assert (bd.open_run(tmp_path)["posterior"].alpha == 1).all()
    assert "which --k does not" in cli(*command, "--k=3", "--intervals=4")[2]
