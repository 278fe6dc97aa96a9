"""The papers' simulation studies, and a run's own power."""

import numpy as np
import pytest
import xarray as xr

import biodivdask as bd
from biodivdask.methods.simulation.data import bounded_noise, simulate_forest
from biodivdask.methods.simulation.trees import EXPERIMENTS, Virtual

from .support import PROJECT, dataset

STUDIES = PROJECT / "flows" / "simulations"


@pytest.fixture
def simulate(tmp_path):
    return lambda design, **settings: bd.simulate(design, store=tmp_path, workers=1, **settings)


def test_the_noise_is_the_papers():
    noise = bounded_noise(400_000, np.random.default_rng(0))
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.005)
    assert np.abs(noise).max() == pytest.approx(2 / 0.8796, abs=0.002)


@pytest.mark.parametrize(
    ("design", "file", "functions"),
    [
        ("microbial", "langenheder_xylose_48h", "oxidation"),
        ("grassland", "cedar_creek_biomass", "y2004,y2005,y2006"),
    ],
)
def test_the_true_groups_have_the_sizes_of_the_real_trees(shared, design, file, functions):
    data = bd.read_table(shared / "community" / f"{file}.csv", metadata=functions)
    tree = bd.fit_groups(data, functions.split(",")[0], max_groups=16, replicates=0, permutations=0)
    for sigma, group in enumerate(tree.group.sel(replicate=0).values[:-1], 1):
        structure = Virtual(EXPERIMENTS[design]).structure(sigma)
        assert np.bincount(structure).tolist() == np.bincount(group - 1).tolist()


@pytest.mark.slow
def test_the_structure_is_recovered_as_often_as_in_the_paper(simulate, tmp_path):
    microbial = simulate(STUDIES / "microbial-groups.toml")["groups"]
    assert microbial.recovered.dims == ("true_sigma", "replicate")
    assert microbial.recovered.sum() >= 0.95 * 400
    grassland = simulate(STUDIES / "grassland-groups.toml", true_sigma="2:9")["groups"]
    assert grassland.recovered.sum() >= 0.95 * 800
    assert grassland.selected_exact.sum() >= 0.85 * 800 > grassland.chosen_exact.sum()
    assert bd.open_simulation(tmp_path, "microbial-groups")["groups"].sizes["sigma"] == 6
    assert bd.runs(tmp_path).empty


@pytest.mark.slow
def test_the_turning_points_of_error_and_effort(simulate):
    error = simulate(STUDIES / "microbial-error.toml", error="0.16,0.64")["groups"]
    assert (error.jaccard.median("replicate") == 1).values.tolist() == [True, False]
    effort = simulate(STUDIES / "grassland-effort.toml", plots="128,1024")["groups"]
    assert (effort.jaccard.median("replicate") == 1).values.tolist() == [False, True]
    assert effort.jaccard_merged.sel(plots=128).median() == 1
    _, chosen, jaccard = bd.figures.simulation(effort.to_dataset()).axes
    for panel, values in (chosen, effort.chosen_sigma), (jaccard, effort.jaccard):
        expected = np.c_[[128, 1024], values.median("replicate")]
        np.testing.assert_allclose(panel.lines[0].get_xydata(), expected)


def test_a_trial_depends_only_on_its_own_labels(simulate):
    wide = simulate("microbial", error=[0.1, 0.3], replicates=30)["groups"].to_dataset()
    narrow = simulate("microbial", error=0.3, replicates=3)["groups"].to_dataset()
    xr.testing.assert_identical(wide.sel(error=0.3, replicate=[0, 1, 2]), narrow)
    assert len(set(wide.r2_of_truth.values.ravel())) == 60


@pytest.mark.slow
def test_the_gradient_has_three_communities_with_and_without_gaps(tmp_path, cli):
    flags = ["--plots=150", "--k=2:4", "--replicates=1", "--store", tmp_path, "--workers=1"]
    status, summary, _ = cli("simulate", STUDIES / "gradient.toml", *flags)
    trials = bd.open_simulation(tmp_path)["communities"].to_dataset().isel(replicate=0)
    assert (status, trials.selected_K.values.tolist()) == (0, [3, 3])
    width, gaps = (trials.theta_high - trials.theta_low).mean("community"), trials.incomplete[1]
    assert gaps.sum() == 75
    assert width[1, gaps].mean() > 1.15 * max(width[1, ~gaps].mean(), width[0].mean())
    assert abs(trials.theta - trials.true_theta).mean() < 0.06
    assert (trials.clusters_needed > 3).all()
    assert "k-means" in summary
    *_, theta, _, _ = bd.figures.simulation(bd.open_simulation(tmp_path)).axes
    with_gaps = trials.isel(missing=1, community=0)
    np.testing.assert_allclose(theta.lines[0].get_ydata(), with_gaps.true_theta)
    band = theta.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == {*with_gaps.theta_low.values, *with_gaps.theta_high.values}
    files = bd.export(bd.open_simulation(tmp_path), tmp_path / "out", "csv,svg")
    assert {"simulation.svg", "communities_by_K.csv"} <= {path.name for path in files}


def test_two_varied_settings_export_a_figure_for_each_case(simulate, tmp_path):
    study = simulate("microbial", error="0.1,0.2", plots="30,63", replicates=3)
    names = [path.name for path in bd.export(study, tmp_path / "out", "svg")]
    assert names == ["simulation_error_0.1.svg", "simulation_error_0.2.svg"]
    few = study["groups"].sel(plots=30)
    [drawn] = bd.figures.simulation(few).axes[2].lines
    np.testing.assert_allclose(
        drawn.get_xydata(), np.c_[[0.1, 0.2], few.jaccard.median("replicate")]
    )


@pytest.mark.slow
def test_more_plots_recover_a_run_more_often(simulate, cedar, tmp_path):
    bd.fit_groups(cedar, "y2004", store=tmp_path, permutations=0, replicates=0)
    groups = simulate("power", replicates=25)["groups"]
    assert groups["plots"].values.tolist() == [13, 26, 53, 106, 212]
    assert groups.jaccard.mean("replicate").diff("plots").min() > 0
    forest = dataset(simulate_forest(plots=200, species=30, k=3))
    bd.fit_communities(forest, 3, 1, model="independent", store=tmp_path, intervals="none")
    fits = simulate("power", plots="6,400", k=3, replicates=3)["communities"]
    assert fits.recovered.sum("replicate").values.tolist() == [0, 3]
    similarity, _, recovered = bd.figures.simulation(fits).axes
    np.testing.assert_allclose(similarity.lines[0].get_ydata(), fits.similarity.median("replicate"))
    assert recovered.lines[0].get_xydata().tolist() == [[6, 0], [400, 1]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["forest"], "'gradient', 'microbial'"),
        (["microbial", "--plots=64"], "only 63 mixtures"),
        (["grassland", "--true-sigma=16"], "2 to 15 groups"),
        (["gradient", "--error=0.1"], "does not apply"),
        (["gradient", "--k=4:6"], "must include the true K"),
        (["power"], "no run"),
    ],
)
def test_a_bad_simulation_is_refused(tmp_path, cli, flags, message):
    status, _, errors = cli("simulate", *flags, "--store", tmp_path / "store")
    assert (status, message in errors, (tmp_path / "store").exists()) == (2, True, False)
