"""The groups that the data supports: planted ones, place, blocks, effects and predictions."""

import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import biodivdask as bd
from biodivdask.methods.selection.covariates import Covariates, parameters_of
from biodivdask.methods.selection.data import Adjustment, GroupData
from biodivdask.methods.selection.place import planes
from biodivdask.methods.selection.placing import refined
from biodivdask.methods.selection.regression import Regression
from biodivdask.methods.tree.assemblages import Assemblages
from biodivdask.methods.tree.model import MotifModel
from biodivdask.methods.tree.repeats import TreeData

from .planted import in_blocks, is_exact, is_found, keystones, of_place, planted, real_plots
from .support import table_of

SELECTING = {"replicates": 0, "progress": False, "workers": 1}
BRIEF = {"permutations": 19, "max_groups": 4, **SELECTING}


def rngs(count):
    return map(np.random.default_rng, range(count))


def motif_columns(presence, group):
    held = np.column_stack([presence[:, group == g].any(axis=1) for g in range(group.max() + 1)])
    motif = np.unique(held, axis=0, return_inverse=True)[1]
    return motif[:, None] == np.arange(motif.max() + 1)


def plain_cost(presence, values, group, freedom):
    columns = motif_columns(presence, group) * 1.0
    rss = np.square(values.T - columns @ np.linalg.lstsq(columns, values.T)[0]).sum()
    picking = -2 * sum(math.lgamma(size) for size in np.bincount(group[group >= 0]))
    return freedom * np.log(rss / (1 - columns.shape[1] / freedom) ** 2) + picking


@given(st.integers(0, 2**32))
def test_no_single_move_lowers_the_plain_cost_of_a_refined_partition(seed):
    rng = np.random.default_rng(seed)
    presence, functions = rng.random((60, 9)) < 0.3, rng.normal(size=(rng.integers(1, 3), 60))
    model = MotifModel(Assemblages(sparse.csr_array(presence)), functions, np.ones(len(functions)))
    data = GroupData(TreeData(model, np.arange(60), False, np.zeros(9, int)), Covariates.none(60))
    start = rng.permutation([-1, 0, 1, 2, *rng.integers(3, size=5)])
    group, cost = refined(
        Adjustment(data, start).by_composition(data.values), start, rng.gumbel(size=(2, 9, 3))
    )
    richness = data.other_causes[0].toarray()
    both = np.column_stack([richness, motif_columns(presence, start)])
    left = data.values - (richness @ np.linalg.lstsq(both, data.values.T)[0][:2]).T
    assert cost == pytest.approx(plain_cost(presence, left, group, 58), abs=1e-2)
    np.testing.assert_array_equal(group < 0, start < 0)
    for species in np.flatnonzero((group >= 0) & (np.bincount(group + 1)[group + 1] > 1)):
        for other in range(3):
            moved = np.where(np.arange(9) == species, other, group)
            assert plain_cost(presence, left, moved, 58) > cost - 1e-2


@pytest.mark.slow
def test_planted_groups_are_found_more_often_than_by_the_papers_rule():
    ours = paper = 0
    for rng in rngs(12):
        data, group = planted(1000, 30, rng.integers(2, 6), rng)
        tree = bd.fit_groups(data, "mass", **SELECTING)
        ours += is_exact(tree.selected_group, group)
        paper += is_exact(tree.group.sel(replicate=0, sigma=tree.paper_sigma), group)
    assert ours >= 10 > paper


def test_richness_alone_makes_no_groups():
    def sigma(rng):
        data, _ = planted(500, 16, 2, rng)
        mass = np.log(data.counts.sum("species")) + rng.normal(0, 0.2, 500)
        return bd.fit_groups(data.assign(mass=mass), "mass", **BRIEF).selected_sigma.item()

    assert sum(sigma(rng) == 1 for rng in rngs(10)) >= 8


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["step", "gradient", "patches"])
def test_place_is_not_taken_for_species_and_does_not_hide_them(shared, shape):
    plots, none, found, fooled = real_plots("east_counts_1223x42"), 0, 0, 0
    for rng in rngs(6):
        mass = of_place(plots, shape, rng) + rng.normal(0, 0.2, plots.sizes["plot"])
        data, (group, effect) = plots.assign(mass=("plot", mass)), keystones(plots, rng)
        none += bd.fit_groups(data, "mass", **BRIEF).selected_sigma.item() == 1
        fooled += bd.fit_groups(data, "mass", adjust="none", **BRIEF).selected_sigma.item() > 1
        found += is_found(
            bd.fit_groups(data.assign(mass=data.mass + effect), "mass", **BRIEF), group
        )
    assert min(none, found, fooled) >= 5


def scattered(rng, sites, visits=1):
    """Each site keeps its species and its point from visit to visit."""
    site = np.repeat(np.arange(sites), visits)
    lon, lat = rng.uniform([-94, 44], [-92, 46], (sites, 2))[site].T
    error = rng.normal(0, 0.5, sites)[site] + rng.normal(0, 0.5, len(site))
    presence = (rng.random((sites, 10)) < 0.4)[site]
    return table_of(presence, mass=3 * presence[:, 0] + error, lon=lon, lat=lat, location=site)


@pytest.mark.parametrize("visits", [2, 5])
def test_a_neighbourhood_counts_places_and_not_their_visits(visits):
    trees = (bd.fit_groups(scattered(rng, 80, visits), "mass", **BRIEF) for rng in rngs(8))
    assert sum(is_found(tree, np.arange(10) == 0) for tree in trees) >= 7


def test_plots_with_no_coordinates_are_left_out_unless_they_are_many():
    data, number = scattered(np.random.default_rng(0), 200), xr.DataArray(range(200), dims="plot")
    few, many = (data.assign(lat=data.lat.where(number >= count)) for count in (10, 120))
    with pytest.raises(bd.InputError, match="60% of the plots have no coordinates"):
        bd.fit_groups(many, "mass", **BRIEF)
    for plots, adjust, lacking in (few, (), 10), (many, "place", 120), (many, "none", 0):
        tree = bd.fit_groups(plots, "mass", adjust=adjust, min_species=1, **BRIEF)
        empty = (data.counts[:lacking].sum("species") == 0).sum()
        assert (tree.exclusion == "no value of 'lon'").sum() == lacking - empty
        assert ("point" in tree) == (adjust != "none")


@pytest.mark.parametrize("name", ["wetness", "clay_pct", "landcover", "soil_carbon"])
def test_a_column_that_moves_one_species_stops_the_run_and_its_advice_keeps_place(name):
    data = scattered(rng := np.random.default_rng(0), 300)
    presence, wet = rng.random((300, 25)) < 0.4, rng.random(300) < 0.5
    presence[:, 0] = rng.random(300) < np.where(wet, 0.85, 0.1)
    data = table_of(presence, mass=4 * wet + rng.normal(size=300), lon=data.lon, lat=data.lat)
    with pytest.raises(bd.InputError, match=f"one species.*--adjust {name}.*--adjust none,place"):
        bd.fit_groups(data.assign({name: ("plot", wet * 1.0)}), "mass", **BRIEF)


def test_an_effect_is_not_that_of_the_company_that_a_species_keeps():
    rng = np.random.default_rng(0)
    presence = rng.random((800, 15)) < rng.uniform(0.15, 0.8, (800, 1))
    mass = presence.sum(axis=1) - 3 * presence[:, 0] + rng.normal(0, 0.5, 800)
    effects = bd.group_effects(bd.fit_groups(table_of(presence, mass=mass), "mass", **BRIEF))
    assert effects.loc["mass", 2].tolist() == pytest.approx([-2, -2.08, -1.92], abs=0.1)


def test_blocks_are_allowed_for_however_they_are_written():
    data = in_blocks(rng := np.random.default_rng(0))
    assert bd.fit_groups(data, "mass", adjust="country", **BRIEF).selected_sigma == 1
    assert bd.fit_groups(data, "mass", adjust="none", **BRIEF).selected_sigma > 1
    group, effect = keystones(data, rng)
    data["mass"] = data.mass + effect
    expected = bd.fit_groups(data, "mass", adjust="Country", **BRIEF)
    assert is_found(expected, group)
    names = data.country.values
    untidy = np.where(np.arange(len(names)) % 5, names, np.char.upper(np.char.add(names, " ")))
    codes = pd.factorize(names)[0] * 37 % 11
    for column, values, adjust in [
        ("country", untidy, "country"),
        ("farm", codes, "farm"),
        ("location", names, ()),
    ]:
        renamed = data.drop_vars("country").assign({column: ("plot", values)})
        tree = bd.fit_groups(renamed, "mass", adjust=adjust, **BRIEF)
        np.testing.assert_allclose(tree.effect, expected.effect, atol=1e-3)


def test_a_curved_covariate_leaves_nothing_to_the_species():
    def sigmas(rng):
        age = rng.uniform(0, 100, 600)
        presence = rng.random((600, 12)) < np.exp(-(((age[:, None] - np.arange(12) * 9) / 30) ** 2))
        data = table_of(presence, age=age, mass=np.sin(age / 20) + rng.normal(0, 0.2, 600))
        trees = (bd.fit_groups(data, "mass", adjust=name, **BRIEF) for name in ("age", "none"))
        return [tree.selected_sigma.item() for tree in trees]

    adjusted, unadjusted = np.transpose([sigmas(rng) for rng in rngs(6)])
    assert (adjusted == 1).sum() >= 5
    assert (unadjusted > 1).all()


@pytest.fixture
def countries():
    data = in_blocks(np.random.default_rng(1))
    table = pd.DataFrame(data.counts.values).add_prefix("sp")
    return table.assign(mass=data.mass.values, country=data.country.values)


def test_a_column_that_explains_both_stops_the_run_and_others_do_not(countries, tmp_path, cli):
    rng = np.random.default_rng(0)
    table = countries.assign(
        slope=rng.random(360), mass2=countries["mass"] + 1, mixture=countries.index // 2
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    command = ["groups", tmp_path / "t.csv", "--function=mass", "--store", tmp_path / "s"]
    command += ["--metadata=country,slope,mass2,mixture", "--replicates=5", "--workers=1"]
    status, _, errors = cli(*command)
    assert (status, errors.count("explains")) == (2, 1)
    assert "'country' explains" in errors
    assert "--adjust country. " in errors
    assert "--adjust none." in errors
    assert not (tmp_path / "s").exists()
    status, out, _ = cli(*command, "--adjust=country")
    assert (status, "allowing for country" in out, "Selected: sigma = 1" in out) == (0, True, True)
    heldout = bd.open_run(tmp_path / "s")["groups"].heldout_covariates.mean().item()
    assert heldout == pytest.approx(1 - 0.4**2 / table["mass"].var(), abs=0.05)
    assert f"{heldout:.0%} of the variation is explained by country alone" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adjust": "soil"}, "no 'soil'"),
        ({"adjust": "country,mass"}, "both the function and a covariate"),
        ({"adjust": "country,COUNTRY"}, "twice"),
        ({"adjust": "country,name"}, "leaves too few plots"),
        ({"adjust": "country", "permutations": 0}, "cannot be adjusted"),
        ({"adjust": "country", "average": True}, "two or more"),
    ],
)
def test_adjusting_that_cannot_work_is_refused(countries, options, message):
    table = countries.assign(name="p" + countries.index.astype(str))
    with pytest.raises(bd.InputError, match=message):
        bd.fit_groups(bd.read_table(table, metadata="mass,country,name"), "mass", **options)


@pytest.fixture(scope="module")
def helpers():
    """Species 0 adds 2, species 1 adds 1, and together 1.5 more. Species 12 is in two plots."""
    rng = np.random.default_rng(0)
    presence, block = rng.random((3000, 13)) < 0.4, rng.integers(4, size=3000)
    presence[:, 2:4], presence[:, 12] = True, np.arange(3000) < 2
    first, second = presence[:, :2].T
    mass = 20 + 2 * first + second + 1.5 * first * second + 3 * block + rng.normal(size=3000)
    data = table_of(presence, mass=mass, block=block)
    old, new = data.isel(plot=slice(1000)), data.isel(plot=slice(1000, None))
    return bd.fit_groups(old, "mass", adjust="block", repeats="keep", workers=1), old, new


def test_effects_are_those_of_plain_least_squares_and_hold_the_truth(helpers):
    tree, data, _ = helpers
    table = bd.group_table(tree)
    assert table["group"].tolist() == [2, 3, *[1] * 10, 0]
    assert table["support"].iloc[:12].min() > 0.95
    first, second = data.counts.values[:, :2].T
    richness, blocks = data.counts.values.sum(axis=1), pd.get_dummies(data.block.values)

    def coefficient(*columns, other_species):
        columns = np.column_stack([*columns, other_species, np.log(other_species), blocks])
        return np.linalg.lstsq(columns, data.mass.values)[0][0]

    main = coefficient(first, second, other_species=richness - first)
    pair = coefficient(first * second, first, second, other_species=richness - first - second)
    effects, interactions = bd.group_effects(tree), bd.group_interactions(tree)
    for (estimate, low, high), plain, truth, error in [
        (effects.loc["mass", 2], main, 2 + 1.5 * second.mean(), (1000 * 0.24) ** -0.5),
        (interactions.loc["mass", 2, 3], pair, 1.5, (1000 * 0.24**2) ** -0.5),
    ]:
        assert estimate == pytest.approx(plain, abs=1e-4)
        assert low < truth < high
        assert high - low == pytest.approx(2 * 1.96 * error, rel=0.12)
    assert effects.loc["mass", 1].isna().all()  # it is in every plot
    means = bd.motif_table(tree).loc["mass"]["mean"]
    assert (means - means["1"]).tolist() == pytest.approx([4.5, 2, 1, 0], abs=0.25)


def test_new_plots_are_predicted_with_intervals_that_allow_for_what_they_lack(helpers):
    tree, _, new = helpers
    unseen = new.assign(block=new.block.where(np.arange(2000) % 2 == 0, 9))
    for data, error in (new, 1), (new.drop_vars("block"), np.hypot(1, 3 * np.std(range(4)))):
        predicted = bd.predict_function(tree, data).isel(function=0)
        assert np.std(predicted.predicted.values - data.mass.values) == pytest.approx(
            error, rel=0.05
        )
        inside = (predicted.predicted_low.values <= data.mass) & (
            data.mass <= predicted.predicted_high.values
        )
        assert 0.92 < inside.mean() < 0.98
    mixed, alone = (bd.predict_function(tree, data).predicted for data in (unseen, new))
    xr.testing.assert_allclose(mixed[:, ::2], alone[:, ::2], rtol=1e-3)
    xr.testing.assert_allclose(
        mixed[:, 1::2], predicted.predicted[1::2].expand_dims("function"), rtol=1e-3
    )
    assert 0.92 < tree.heldout_coverage.mean() < 0.98


def test_the_command_predicts_with_the_columns_that_the_run_knows(helpers, tmp_path, cli):
    _, old, new = helpers
    tree = bd.fit_groups(old, "mass", adjust="block", store=tmp_path, **BRIEF)
    new = new.isel(plot=slice(30)).assign(block=("plot", [9, *new.block.values[1:30]]))
    table = pd.DataFrame(new.counts.values).assign(block=new.block, mass=new.mass)
    table.to_csv(tmp_path / "new.csv", index_label="plot")
    status, out, _ = cli("predict", tmp_path / "new.csv", "--store", tmp_path, "--header=1")
    expected = bd.predict_function(tree, new).isel(function=0, plot=1)
    assert status == 0
    assert f"{expected.predicted:.5g} ({expected.predicted_low:.5g} to " in out
    assert "Plots predicted without a known 'block': 1 ('0')" in out


def test_the_report_leads_with_the_held_out_scores(helpers, tmp_path):
    _, data, _ = helpers
    options = {"adjust": "block", "replicates": 2, "workers": 1}
    tree = bd.fit_groups(data, "mass", store=tmp_path, **options)
    page = bd.write_report(tmp_path).read_text()
    assert "3 functional groups for mass, allowing for block" in page
    assert f"{tree.heldout_groups.mean().values:.0%} with the groups" in page
    assert "Groups 2 and 3 help each other" in page
    assert "Too rare to place" in page


@pytest.mark.parametrize(
    ("file", "function", "metadata"),
    [
        ("langenheder_xylose_48h", "oxidation", ()),
        ("cedar_creek_biomass", "y2004", ("y2005", "y2006")),
        ("clark_butyrate", "function", ()),
        ("kuebbing_biomass", "function", ()),
        ("ghedini_phytoplankton", "function", ()),
    ],
)
@pytest.mark.slow
def test_the_predictor_is_as_good_as_the_tree_and_ridge(shared, file, function, metadata):
    data = bd.read_table(shared / "community" / f"{file}.csv", metadata=[function, *metadata])
    tree = bd.fit_groups(data, function, workers=1)
    scores = tree.mean("replicate")
    rival = max(scores.heldout_ridge, scores.heldout_efficiency.sel(sigma=tree.paper_sigma))
    assert scores.heldout_predictor > rival - 0.01
    assert 0.92 < scores.heldout_coverage < 0.98


@pytest.mark.parametrize(
    ("wet", "dry"), [(lambda m: 1.5 * m, lambda m: 0.5 * m), (lambda m: m + 900, lambda m: m - 900)]
)
def test_repeats_of_a_function_are_averaged_at_their_own_levels(wet, dry):
    data, _ = planted(200, 10, 2, np.random.default_rng(0))
    gaps = np.arange(200) % 3
    years = {"wet": wet(data.mass).where(gaps != 0), "dry": dry(data.mass).where(gaps != 1)}
    tree = bd.fit_groups(data.assign(years), "wet,dry", average=True, **BRIEF)
    assert tree.function.values.tolist() == ["mean of wet, dry"]
    np.testing.assert_allclose(tree.measured[0], data.mass, rtol=1e-6)


def test_a_long_job_says_so_before_it_starts(monkeypatch, capsys):
    class StopError(Exception):
        pass

    def stop(*_):
        raise StopError

    presence = np.random.default_rng(0).random((50, 5000)) < 0.3
    monkeypatch.setattr("biodivdask.engine.runner.Runner.compute_here", stop)
    with pytest.raises(StopError):
        bd.fit_groups(table_of(presence, mass=np.arange(50.0)), "mass", importance=True, workers=2)
    errors = capsys.readouterr().err
    assert "The groups may take about" in errors
    assert "go without --importance" in errors


def test_place_takes_each_regions_plane_and_nothing_more():
    rng, region = np.random.default_rng(0), np.arange(36) // 9
    points = rng.uniform([-94, 44], [-93, 45], (36, 2))
    points[region == 1, 1] = 91 + points[region == 1, 0] / 2  # a transect
    points[region == 2, 0] = -93.3  # one that runs north
    points[region == 3] = points[-1]
    values, terms = rng.normal(size=36), planes(region, points)
    [left] = Regression(terms, np.ones(36)).residuals(values[None])
    for own in (region == number for number in range(4)):
        plain = np.column_stack([np.ones(9), points[own] - points[own].mean(axis=0)])
        fitted = plain @ np.linalg.lstsq(plain, values[own], rcond=1e-8)[0]
        np.testing.assert_allclose(left[own], values[own] - fitted, atol=1e-5)
    assert parameters_of(terms) == 3 + 2 + 2 + 1 - 1
