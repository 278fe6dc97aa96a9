"""All that builds on the communities, under each way of observing clumps."""

import numpy as np
import pandas as pd
import pytest

import biodivdask as bd
from biodivdask.methods.mixture.align import match
from biodivdask.methods.simulation.data import Forest, draw_counts, simulate_forest

from .plain_clumps import MODELS, observed_as
from .support import table_of

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("clumps")]
QUICK = {"k": 3, "replicates": 1, "sweeps": 128, "starts": 1, "workers": 1}
STUDY = """
inputs = "plots.csv"
store = "."
[communities]
k = "2:3"
replicates = 2
sweeps = 256
starts = 1
[change]
baseline = 2001
years = 2011
[groups]
function = "mass"
max_groups = 2
replicates = 2
permutations = 0
"""


def surveys(model, plots, loss=0.0, more_trees=1.0):
    """In half the plots, community 0 gives this part of its share to community 1."""
    (counts, theta, phi), rng = simulate_forest(plots, 40, 3, seed=1), np.random.default_rng(0)
    later = theta + np.outer(loss * theta[:, 0] * (np.arange(plots) % 2), [-1, 1, 0])
    trees = counts.sum(axis=1)
    return [
        observed_as(model, Forest(draw_counts(shares, phi, totals, rng, 4), shares, phi))
        for shares, totals in [(theta, trees), (later, (trees * more_trees).astype(int))]
    ]


def frame(forest):
    table = pd.DataFrame(forest.counts.toarray()).add_prefix("s")
    return table.rename(index="p{}".format).rename_axis("plot")


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return request.param


@pytest.fixture(scope="module")
def forests(model):
    return surveys(model, 800, loss=0.6)


@pytest.fixture(scope="module")
def store(forests, tmp_path_factory):
    """Mass is high wherever community 2 is. The rarest species abound in plot 7."""
    folder, (before, after) = tmp_path_factory.mktemp("study"), forests
    mass = 100 + 100 * (after.theta[:, 2] > 0.2) + np.random.default_rng(0).normal(0, 5, 800)
    later = frame(after)
    aliens = later.columns[np.argsort((later > 0).sum().to_numpy())[:8]]
    later.loc["p7", aliens] = later.max(axis=None)
    both = pd.concat(
        [frame(before).assign(year=2001, mass=mass), later.assign(year=2011, mass=mass)]
    )
    both.to_csv(folder / "plots.csv")
    (folder / "study.toml").write_text(STUDY)
    bd.run_study(folder / "study.toml", workers=1)
    return folder


@pytest.fixture(scope="module")
def run(store):
    return bd.open_run(store).load()


@pytest.fixture(scope="module")
def order(forests, run):
    """The true community of each fitted one."""
    species = [int(name[1:]) for name in run["data"].species.values]
    return match(bd.best_fit(run).phi.values, forests[1].phi[:, species])[0]


def test_a_planted_change_is_found_at_about_its_size(model, forests, run, order):
    truth, change = (forests[1].theta - forests[0].theta).mean(axis=0), run["change"].dataset
    found = change.isel(region=0, community=np.argsort(order))
    assert (run["communities"].attrs["model"], change.K) == (model, 3)
    assert found.change_high[0] < 0 < found.change_low[1]
    np.testing.assert_allclose(found.change, truth, atol=0.25 * abs(truth[0]))


def unequal_communities(model, plots, effort, rng):
    """One is even and of large clumps, the other uneven and of small ones. Only effort differs."""
    phi = np.array([np.r_[np.ones(10), np.full(10, 0.02)], np.r_[np.zeros(10), 0.5 ** np.r_[:10]]])
    intensity = rng.dirichlet([1, 1], plots) * rng.gamma(8, 1, (plots, 1))
    expected, size = intensity @ (phi / phi.sum(axis=1, keepdims=True)), np.repeat([8, 1.5], 10)
    for times in 1, effort:
        clumps = rng.poisson(times * expected)
        yield {
            "presence": np.sign(clumps),
            "clumped": clumps + rng.poisson(rng.gamma(clumps, size - 1)),
            "amounts": rng.gamma(clumps, size),
        }[model]


def test_more_clumps_of_unequal_size_are_not_change(model):
    before, after = (
        table_of(values).assign_coords(plot=range(3000))
        for values in unequal_communities(model, 3000, 2, np.random.default_rng(0))
    )
    change = bd.fit_change(after, before, **QUICK | {"k": 2})
    assert abs(change.change).max() < 0.012  # each plot's own proportions would give 0.03


def test_change_is_not_measured_with_one_community(tmp_path):
    counts = np.random.default_rng(0).poisson([9, 9, 1, 1], (30, 4))
    before, after = (table_of(c).assign_coords(plot=range(30)) for c in (counts, counts[:, ::-1]))
    bd.fit_change(after, before, store=tmp_path, **QUICK | {"k": 1})
    page = bd.write_report(tmp_path).read_text()
    assert "Change in shares was not measured" in page
    assert "changed clearly" not in page


def test_change_keeps_its_error_rate_under_clumping(model):
    zone = (np.arange(6000) % 100).astype(str)
    before, after = (
        table_of(forest.counts.toarray(), zone=zone).assign_coords(plot=range(6000))
        for forest in surveys(model, 6000, more_trees=1.3)
    )
    change = bd.fit_change(after, before, region="zone", **QUICK)
    found = (change.change_low > 0) | (change.change_high < 0)
    assert found.size == 300
    assert 3 <= found.sum() <= 28  # 5%, give or take three standard deviations


def test_predict_gives_the_fitted_plots_their_shares_and_fills_gaps(model, forests, run):
    plots, best = frame(forests[1]).iloc[10:210].astype(float), bd.best_fit(run)
    again = bd.predict(run, plots.iloc[:, ::-1])
    assert abs(again.theta.values - best.theta.values[10:210]).mean() < 0.02
    for end in "theta_low", "theta_high":  # one plot's is a noisy quantile
        np.testing.assert_allclose(
            again[end].mean("plot"), best[end][10:210].mean("plot"), 0, 0.005
        )
    leading = best.phi.sel(community=1).idxmax().item()
    gaps = bd.read_table(plots.assign(**{leading: np.nan}), blank="missing")
    filled, truth = bd.predict(run, gaps).sel(species=leading), plots[leading].to_numpy()
    others = plots.drop(columns=leading).any(axis=1).to_numpy()
    np.testing.assert_array_equal(filled.imputed.notnull(), others)
    filled, truth = filled.isel(plot=others), truth[others]
    assert ((filled.imputed_low <= truth) & (truth <= filled.imputed_high)).mean() > 0.9
    assert np.corrcoef(filled.imputed, truth)[0, 1] > 0.3
    assert (filled.imputed_high.max() == 1) == (model == "presence")
    assert (filled.imputed_high % 1 > 0).any() == (model == "amounts")


def test_new_plots_and_baselines_of_another_kind_are_refused(model, forests, run):
    before, after = map(frame, forests)
    if model == "presence":  # any abundance can be taken for presence
        counted, seen = (bd.predict(run, before.iloc[:30] * times) for times in (7, 1))
        np.testing.assert_array_equal(counted.theta, seen.theta)
        return
    unsuitable = [(np.sign(before), "--model presence")]
    if model == "clumped":
        unsuitable += [(before * 0.37, "not a whole number")]
    else:
        unsuitable += [(before * 1000, "one unit"), (before / 1000, "one unit")]
        with pytest.raises(bd.InputError, match="one unit"):
            bd.predict(run, before.iloc[:2] * 1000)
    for table, message in unsuitable:
        with pytest.raises(bd.InputError, match=message):
            bd.predict(run, table)
        with pytest.raises(bd.InputError, match=message):
            bd.fit_change(after, table, **QUICK)


def test_another_abundance_of_fia_is_refused(forest):
    area, mass, stems = (
        bd.read_fia(forest, abundance=a) for a in ("basal_area", "biomass", "stems")
    )
    posterior = bd.fit_posterior(area, **QUICK)
    again = bd.predict(posterior, area)
    assert abs(again.theta - posterior.theta.sel(K=3)).mean() < 0.02
    for other in mass, stems:
        with pytest.raises(bd.InputError, match="same --abundance"):
            bd.predict(posterior, other)
        with pytest.raises(bd.InputError, match="same --abundance"):
            bd.fit_change(area, other, **QUICK)


def test_the_cube_finds_the_community_that_governs_the_function(run, order):
    cube = run["cube"].dataset.sel(K=3, sigma=2)
    group = cube.group.sel(replicate=run["communities"].best_replicate.sel(K=3)).values
    first, second, third = group[np.argsort(order)]
    assert first == second != third
    assert cube.heldout_efficiency.mean() > 0.4


def test_the_worst_plot_is_the_one_that_was_tampered_with(run):
    worst = bd.worst_plots(run, top=None)
    assert worst.index[0] == "p7-2011"
    assert worst["observed"].iloc[0] > 10 * worst["expected"].iloc[0]
    assert np.isfinite(worst["z"]).all()
    assert abs(worst["z"].median()) < 1


def test_the_stored_check_is_of_the_data_and_the_fit_passes_it(model, run):
    counts, at_k = run["data"].counts.values, run["posterior"].dataset.sel(K=3)
    totals, plots = counts.sum(axis=0), (counts > 0).sum(axis=0)
    assert at_k.statistic.values.tolist() == ["total", "plots", "where_present"]
    np.testing.assert_allclose(at_k.observed, [totals, plots, totals / plots])
    np.testing.assert_allclose(at_k.simulated[:, plots > 150], at_k.observed[:, plots > 150], 0.15)
    assert (at_k.clump_size == 1).all() == (model == "presence")


def test_the_report_and_the_export_are_of_the_model(model, store, run, tmp_path):
    best, page = bd.best_fit(run), bd.write_report(store).read_text()
    whole = {"clumped": "individuals", "presence": "clumps", "amounts": "abundance"}[model]
    assert f"holds {best.share.max().item():.0%} of the {whole}" in page
    assert "Surveys simulated from the fit" in page
    assert "K was chosen as the smallest" in page
    bd.export(store, tmp_path, "parquet")
    for file, expected in [
        ("theta", best.theta),
        ("phi", best.phi_high),
        ("communities", best.found),
        ("clumps", best.clump_size),
        ("check", run["posterior"].simulated.sel(K=3)),
    ]:
        table = pd.read_parquet(tmp_path / f"{file}.parquet").set_index(list(expected.dims))
        series = expected.to_series()
        np.testing.assert_array_equal(table[expected.name][series.index], series)
        assert "replicate" not in table
    assert "heldout_shortfall" in pd.read_parquet(tmp_path / "fits.parquet")


def test_more_plots_recover_a_run_more_often(model, forests, tmp_path):
    bd.fit_communities(frame(forests[1]), store=tmp_path, intervals="none", **QUICK)
    power = {"store": tmp_path, "plots": "12,1500", "k": "2:3", "replicates": 2, "workers": 1}
    with pytest.raises(bd.InputError, match="--intervals selected"):
        bd.simulate("power", **power)
    bd.fit_communities(frame(forests[1]), store=tmp_path, **QUICK)
    trials = bd.simulate("power", **power)["communities"]
    assert trials.attrs["model"] == model
    assert trials.recovered.sum("replicate").values.tolist() == [0, 2]
    assert (trials.selected_K.sel(plots=1500) == 3).all()
