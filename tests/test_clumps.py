"""Fitting the clump model: recovery, the choice of K, intervals, and awkward tables."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import biodivdask as bd
from biodivdask.methods.mixture.align import match
from biodivdask.methods.simulation.data import simulate_forest

from .plain_clumps import MODELS, ONE_QUICK, observed_as
from .support import dataset, halved, in_clumps_by_species, table_of, worst_recovery

fit = partial(bd.fit_communities, workers=1, progress=False)
sample = partial(bd.fit_posterior, workers=1, progress=False)


def clumped_forest(plots, k, seed=1, species=50):
    return simulate_forest(plots, species, k, seed, clumping=4)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_the_communities_and_their_number_are_recovered(model):
    forest = observed_as(model, clumped_forest(1000, 3))
    fits = fit(dataset(forest), replicates=5)
    assert (fits.attrs["model"], fits.selected_K) == (model, 3)
    assert fits.K.values.tolist() == [1, 2, 3, 4, 8]
    at_k = fits.sel(K=3, community=[1, 2, 3])
    assert min(worst_recovery(forest.phi, at_k.sel(replicate=r)) for r in range(5)) > 0.95
    assert (at_k.found == 5).all()
    assert at_k.converged.all()
    best = bd.best_fit(fits)
    order = match(best.phi.values, forest.phi[:, fits.species.values.astype(int)])[0]
    truth = np.average(forest.theta, 0, forest.counts.sum(axis=1))
    np.testing.assert_allclose(best.share, truth[order], atol=0.04)


@pytest.mark.slow
def test_more_communities_than_one_vector_holds():
    forest = clumped_forest(2500, 9, species=120)
    assert worst_recovery(forest.phi, fit(dataset(forest), 9, 1).isel(K=0, replicate=0)) > 0.95


@pytest.mark.parametrize("model", ONE_QUICK)
def test_one_clumped_community_is_one(model):
    data = dataset(observed_as(model, clumped_forest(300, 1, species=30)))
    assert fit(data, replicates=5).selected_K == 1
    if model == "clumped":
        assert fit(data, "1:4", 1, model="independent").selected_K == 4


@pytest.mark.slow
def test_repeat_visits_are_held_out_together():
    counts = clumped_forest(40, 1, species=30).counts.toarray()
    visits = pd.concat(
        pd.DataFrame(counts).add_prefix("s").assign(year=y) for y in range(2001, 2009)
    )
    visits = visits.rename_axis("site").reset_index()
    assert fit(bd.read_table(visits, plot="site,year"), "1,4", 5).selected_K == 1
    assert fit(table_of(np.tile(counts, (8, 1))), "1,4", 5).selected_K == 4


def test_a_fit_ignores_which_others_were_asked_for():
    data = dataset(clumped_forest(100, 3, species=20))
    alone, among = fit(data, 3, 1), fit(data, "2:4", 2).sel(K=[3], replicate=[0])
    scores = ["log_likelihood", "heldout", "clump_size"]
    xr.testing.assert_equal(alone[scores], among[scores])
    np.testing.assert_array_equal(np.sort(alone.theta), np.sort(among.theta)[..., :3])
    assert fit(data, 3, 1, seed=1).heldout != alone.heldout


@pytest.mark.slow
def test_grams_and_kilograms_give_the_same_communities():
    data = dataset(observed_as("amounts", clumped_forest(400, 3, species=30)))
    kilograms, grams = (sample(data * unit, 3, replicates=1, sweeps=512) for unit in (1, 1000))
    np.testing.assert_allclose(grams.phi, kilograms.phi, atol=0.02)
    assert abs(grams.theta - kilograms.theta).mean() < 0.01
    assert (grams.clump_size / kilograms.clump_size).median() == pytest.approx(1000, rel=0.03)
    scores = [fit(data * unit, 3, 1).heldout.item() for unit in (1e-6, 1, 1e6)]
    assert np.ptp(scores) < 0.1


@pytest.mark.slow
def test_clump_sizes_are_learned_for_each_species():
    forest = simulate_forest(1500, 30, 2)
    sizes = np.expm1(q := np.resize([0.3, 1.5, 3], 30)) / q
    expected = 40 * forest.theta @ forest.phi
    counts = np.random.default_rng(0).negative_binomial(expected / np.expm1(q), np.exp(-q))
    at_k = sample(table_of(counts), 2, replicates=1, starts=1, sweeps=256).sel(K=2)
    common = at_k.observed.sel(statistic="plots").values > 200
    truth = sizes[at_k.species.values.astype(int)][common]
    assert len(set(truth)) == 3
    np.testing.assert_allclose(at_k.clump_size[common], truth, rtol=0.15)
    np.testing.assert_allclose(at_k.simulated[:, common], at_k.observed[:, common], rtol=0.15)
    inside = (at_k.simulated_low <= at_k.observed) & (at_k.observed <= at_k.simulated_high)
    assert inside.mean() > 0.9


@pytest.mark.parametrize("model", MODELS)
def test_species_that_never_meet_are_refused(model):
    counts = np.tile(np.diag([1, 2, 3]), (4, 1))
    with pytest.raises(bd.InputError, match="No plot holds more than one species"):
        fit(table_of(counts), model=model)


@pytest.mark.parametrize("model", ["clumped", pytest.param("amounts", marks=pytest.mark.slow)])
def test_one_cell_of_ten_million_leaves_the_other_plots_their_communities(model):
    forest = clumped_forest(300, 2, species=20)
    counts, rare = forest.counts.toarray(), np.argsort(forest.phi.sum(axis=0))[10]
    counts[0, rare] = 10_000_000
    at_k = sample(table_of(counts), 2, replicates=2, model=model, sweeps=256).sel(K=2)
    assert abs(np.corrcoef(at_k.theta[1:, 0], forest.theta[1:, 0])[0, 1]) > 0.8
    assert at_k.clump_size.idxmax() == str(rare)
    others = at_k.phi.drop_sel(species=str(rare))
    truth = forest.phi[:, others.species.values.astype(int)]
    others, truth = (phi / phi.sum(axis=1, keepdims=True) for phi in (others.values, truth))
    assert match(truth, others)[1].min() > 0.85


@pytest.mark.parametrize("model", ONE_QUICK)
@pytest.mark.parametrize(
    "counts",
    [[[3, 2]], [[5, 1, 2]], [[3, 1], [0, 4]], [[9, 1], [0, 4], [2, 2]], [[2, 1, 0], [0, 0, 7]]],
    ids=str,
)
def test_tiny_tables_have_one_community(counts, model, tmp_path):
    fits = fit(table_of(counts), None, 2, model=model, intervals="all", sweeps=128, store=tmp_path)
    assert (fits.selected_K, fits.K[-1]) == (1, min(np.shape(counts)))
    assert np.isfinite(fits.log_likelihood).all()
    for k in fits.K.values.tolist():
        best = bd.best_fit(tmp_path, k)
        for name in "theta", "phi":
            np.testing.assert_allclose(best[name].values.sum(axis=1), 1, atol=1e-5)
            assert (best[f"{name}_low"] <= best[f"{name}_high"]).all()


def covered(result, truth):
    return ((result.theta_low <= truth) & (truth <= result.theta_high)).mean().item()


@pytest.mark.slow
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("model", [*MODELS, "by species"])
def test_intervals_cover_theta_of_fitted_and_of_new_plots(model, gaps):
    if model == "by species":
        forest = in_clumps_by_species(simulate_forest(3000, 60, 4, seed=7), seed=7)
    else:
        forest = observed_as(model, clumped_forest(3000, 4, seed=7, species=60))
    counts = halved(forest.counts.toarray()) if gaps else forest.counts.toarray()
    seen = np.nansum(counts, axis=1) > 0
    counts, theta = counts[seen], forest.theta[seen]
    at_k = sample(table_of(counts[:2000]), 4, replicates=2, sweeps=1024).sel(K=4)
    order = match(at_k.phi.values, forest.phi[:, at_k.species.values.astype(int)])[0]
    # These forests are not drawn from the model, and are small: see docs/benchmarks.md for large.
    least = 0.88 if gaps and model == "presence" else 0.9  # six seeds gave it 0.897 to 0.916
    assert least < covered(at_k, theta[:2000, order]) < 0.98
    new = table_of(counts[2000:]).assign_coords(species=range(60))
    assert least < covered(bd.predict(at_k, new), theta[2000:, order]) < 0.98
    if gaps:
        whole = forest.counts.toarray()[seen][:2000, at_k.species.values.astype(int)]
        missing = np.isnan(counts[:2000, at_k.species.values.astype(int)])
        inside = (at_k.imputed_low.values <= whole) & (whole <= at_k.imputed_high.values)
        assert inside[missing & (at_k.imputed_high.values > 0)].mean() > 0.93


@pytest.mark.slow
def test_the_mites_have_two_to_four_communities(shared):
    assert 2 <= fit(shared / "community" / "mite_counts.csv").selected_K <= 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "model", "gradient", "least"),
    [
        ("pyrenees_birds_presence", "presence", "C4", 0.8),
        ("lichen_pastures_cover", "amounts", "Al", 0.3),  # with species that are in every plot
        ("spiders_counts", "clumped", "reflection", 0.7),
    ],
)
def test_two_communities_follow_a_real_gradient(shared, table, model, gradient, least):
    best = bd.best_fit(fit(shared / "kinds" / f"{table}.csv", 2, 3))
    sites = pd.read_csv(shared / "kinds" / f"{table.rpartition('_')[0]}_sites.csv")
    assert best.attrs["model"] == model
    assert abs(sites[gradient].corr(pd.Series(best.theta.values[:, 0]), "spearman")) > least


@pytest.mark.slow
def test_portals_rodents_are_scored_once_their_chains_have_settled(shared):
    """Their priors drift for hundreds of sweeps, and a chain of 256 scores about -25.75."""
    path = shared / "community" / "portal_counts_adjusted.csv"
    fits = fit(bd.read_table(path, blank="missing", merge="all"), k=7)
    assert fits.heldout.mean() > -25.66
