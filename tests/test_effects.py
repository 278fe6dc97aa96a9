"""What the shares depend on: from tables to effects, maps and their words."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import biodivdask as bd

from .drivers import QUICK, driven, effects_trial, in_true_order, parts_of, surveyed

pytestmark = pytest.mark.xdist_group("effects")
FLAGS = "--k=3", "--replicates=1", "--sweeps=128", "--starts=1", "--workers=1"


@pytest.fixture(scope="module")
def survey():
    plots, theta, totals, _ = driven("space", 0, plots=80)
    plots["date"] = (np.datetime64("2020-01-01") + 9 * np.arange(80)).astype(str)
    return surveyed(plots, theta, totals, 0)[0]


@pytest.fixture(scope="module")
def effects(survey, tmp_path_factory):
    """All calls share one fit."""
    store = tmp_path_factory.mktemp("effects")

    def fit(data=survey, **settings):
        apart = {"coordinates": "none", "time": "none"}
        return bd.fit_effects(data, store=store, **QUICK, **apart | settings).load()

    fit.store = store
    return fit


def unshrunk(effects):
    return bd.open_run(effects.store)["posterior"].theta_unshrunk.values[0].astype(float)


def test_independent_plots_get_least_squares_per_standard_deviation(effects, survey):
    found, x = effects(covariates="x,habitat"), survey.x.values
    design = np.column_stack([np.ones(80), x / x.std(ddof=1), survey.habitat == "edge"])
    assert found.term.values.tolist() == ["x", "habitat=edge"]
    assert_allclose(found.effect, np.linalg.lstsq(design, unshrunk(effects))[0][1:], atol=1e-6)
    assert_allclose(found.effect.sum("community"), 0, atol=1e-6)
    assert_allclose(found.effect_alone[0], np.polyfit(design[:, 1], unshrunk(effects), 1)[0], 1e-5)
    assert (found.effect_low < found.effect).all() and (found.effect < found.effect_high).all()
    core, edge = found.curve.values[found.point_covariate == "habitat"]
    assert_allclose(edge - core, found.effect[1], atol=1e-6)

    habitat = np.where(survey.habitat == "edge", "Edge", "Core").astype(object)
    habitat[:6] = [f" {label.upper()}" for label in habitat[:6]]
    untidy = survey.assign(habitat=("plot", habitat), x=1000 * survey.x + 5)
    other = effects(untidy, covariates=["X", "Habitat"], reference={"habitat": "edge"})
    assert other.term.values.tolist() == ["X", "Habitat=Core"]
    assert_allclose(other.effect, found.effect * [[1], [-1]], atol=1e-6)
    assert_allclose(other.p_value, found.p_value, rtol=1e-4)


@pytest.mark.slow
def test_interactions_curves_and_cycles(effects, survey):
    found, shares = effects(formula="x * habitat"), unshrunk(effects)
    x, edge = (survey.x / survey.x.std(ddof=1)).values, (survey.habitat == "edge").values
    core_slope, edge_slope = (np.polyfit(x[own], shares[own], 1)[0] for own in (~edge, edge))
    assert found.covariate.values.tolist() == ["x", "habitat", "x:habitat"]
    mean_slope = np.average([core_slope, edge_slope], 0, [(~edge).sum(), edge.sum()])
    assert_allclose(found.effect.sel(term="x"), mean_slope, atol=1e-6)
    assert_allclose(found.effect.sel(term="x:habitat=edge"), edge_slope - core_slope, atol=1e-6)

    square, slope, _ = np.polyfit(x, shares, 2)
    for formula in "poly(x, 2)", "~ x + I(x**2)", "bs(`x`, df=2, degree=2)":
        assert_allclose(
            effects(formula=formula).effect[0], 2 * square * x.mean() + slope, atol=1e-4
        )

    angle = 2 * np.pi * (pd.to_datetime(survey.date.values).day_of_year.to_numpy() - 1) / 365.5
    design = np.column_stack([np.ones(80), np.sin(angle), np.cos(angle)])
    july = effects(formula="cycle(date)").effect.sel(term="cycle(date)=July")
    assert_allclose(july, -2 * np.linalg.lstsq(design, shares)[0][2], atol=0.002)


@pytest.mark.slow
def test_a_skewed_covariate_or_a_short_season_stays_among_the_plots(effects, survey):
    summer = (np.datetime64("2020-06-01") + np.arange(80)).astype(str)
    data = survey.assign(area=np.exp(2 * survey.x), date=("plot", summer))
    for formula in "log(area)", "sqrt(area)":
        found = effects(data, formula=formula)
        assert (abs(found.effect[0]) <= np.ptp(found.curve.values, axis=0) + 0.05).all()
    found = effects(data, formula="cycle(date)")
    assert found.versus[0] == "1 June" and found.term[-1] == "cycle(date)=19 August"


@pytest.mark.slow
def test_a_map_can_cross_the_date_line(effects, survey):
    across = survey.assign(lon=(survey.lon + 267.5 + 180) % 360 - 180)
    here, there = (effects(own, coordinates=(), cell=0.5) for own in (survey, across))
    assert_allclose(there.predicted, here.predicted, atol=0.01)


@pytest.mark.slow
def test_places_are_predicted_from_what_they_have_and_blank_beyond_the_plots(effects, survey):
    places = pd.DataFrame(
        {
            "Longitude": [-87.5, -87.5, -87.5, -87.5, -60],
            "Latitude": 42.0,
            "x": [0, 1, 50, 0, 0],
            "habitat": ["core", "CORE", "core", "swamp", "core"],
        }
    )
    settings = {"covariates": "x,habitat", "coordinates": ()}
    for columns, source, covered in [
        (list(places), "covariates and coordinates", [1, 1, 0, 0, 0]),
        (["x", "habitat"], "covariates", [1, 1, 0, 0, 1]),
        (["Longitude", "Latitude"], "coordinates", [1, 1, 1, 1, 0]),
    ]:
        found = effects(grid=places[columns], **settings)
        assert found.predicted_from == source
        assert found.predicted.notnull().all("community").values.tolist() == covered
        assert_allclose(found.predicted.dropna("cell").sum("community"), 1, atol=1e-5)
        if source == "covariates and coordinates":
            step = found.predicted[1] - found.predicted[0]
            assert_allclose(step * found.step[0], found.effect[0], atol=1e-4)
    grid = effects(coordinates=(), cell=0.5)
    assert "effect" not in grid and set(np.diff(np.unique(grid.x))) == {0.5}
    assert grid.map_score > max(grid.inverse_distance_score, 0)


@pytest.mark.slow
def test_plots_that_lack_a_covariate_are_left_out_by_name(effects, survey):
    found = effects(survey.assign(x=survey.x.where(survey["plot"] > 1)), covariates="x")
    x = survey.x.values[2:]
    assert found.regressed_plots == 78 and "for want of 'x': 2 ('0', '1')" in found.notes
    assert "78 plots" in bd.write_report(effects.store).read_text()
    assert_allclose(
        found.effect[0], np.polyfit(x, unshrunk(effects)[2:], 1)[0] * x.std(ddof=1), 1e-5
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariates": "x,rain"}, "no 'rain'"),
        ({"covariates": "x,X"}, "twice"),
        ({"covariates": "x,twice"}, "cannot tell apart the effects of 'twice', 'x'"),
        ({"covariates": "same"}, "same in every plot"),
        ({"formula": "C(x)"}, "80 coefficients"),
        ({"formula": "log(x)"}, r"log\(x\) is no number"),
        ({"formula": "x - 1"}, "keep its constant"),
        ({"formula": "x * (habitat"}, "cannot be used"),
        ({"formula": "y ~ x"}, "only what follows the ~"),
        ({"formula": "x + open('f', 'w')"}, r"open\( is not understood"),
        ({"formula": "I(x.__class__)"}, "no 'x.__class__'"),
        ({"formula": "I(9**9**9) + x"}, "not understood"),
        ({"formula": "x", "covariates": "x"}, "not both"),
        ({"covariates": "habitat", "reference": "habitat=bog"}, "no category 'bog'"),
        ({"covariates": "x", "reference": "x=1"}, "no category of the model"),
        ({"covariates": "habitat", "blocks": "field"}, "cannot be told from 'field'"),
        ({"grid": pd.DataFrame({"lat": [0], "lon": [0]})}, "Check its units"),
        ({"coordinates": "none"}, "Name the --covariates"),
        ({"coordinates": "x"}, "two columns"),
        ({"cell": 1e-5}, "the limit is 2,000,000"),
        ({"covariates": "x,idle", "grid": pd.DataFrame({"x": [0]})}, "lacks 'idle'"),
        ({"covariates": "x", "grid": pd.DataFrame({"x": [99]})}, "Check its units"),
    ],
)
def test_bad_settings_are_refused_before_any_fit(survey, tmp_path, settings, message):
    data = survey.assign(twice=2 * survey.x, same=0 * survey.x, field=survey.habitat == "edge")
    with pytest.raises(bd.InputError, match=message):
        bd.fit_effects(data, store=tmp_path, **settings, **QUICK)
    assert not list(tmp_path.glob("shards/*"))


@pytest.mark.slow
def test_what_is_allowed_for_follows_the_columns(effects, survey):
    data = survey.drop_vars(["lat", "lon"]).assign(
        Block=("plot", np.arange(80) % 4), easting=survey.lon * 1e4, northing=survey.lat * 1e4
    )
    alike = effects(data, covariates="x", coordinates=(), time=None).alike
    assert alike == "share their Block, or are near in easting and northing, or are near in date"
    assert effects(data, formula="x + C(Block)").alike == ""
    few = survey.drop_vars("date").assign(year=survey["plot"] % 8, plot_id=survey["plot"] // 8)
    few = few.assign(lat=few.lat.round(-1), lon=(few.lon > -87) * 1.0, x=few.x.where(few.year < 7))
    alike = effects(few, covariates="x", coordinates=(), time=None).alike
    assert alike == "share their plot_id, or share their lon and lat, or share their year"


@pytest.mark.slow
def test_the_command_its_report_and_its_exports(survey, tmp_path, cli):
    table = survey.counts.to_pandas().add_prefix("s").join(survey.drop_dims("species").to_pandas())
    table["habitat"] = table["habitat"].replace("edge", "<b>=edge")
    table.drop(columns=["idle", "date"]).to_csv(tmp_path / "plots.csv")
    table[["lat", "lon", "x", "habitat"]].to_csv(tmp_path / "grid.csv", sep=";", decimal=",")
    store, given = tmp_path / "store", ["--covariates=x,habitat", "--grid", tmp_path / "grid.csv"]
    command = ["effects", tmp_path / "plots.csv", "--metadata=lat,lon", "--store", store, *FLAGS]
    status, out, errors = cli(*command, *given)
    assert status == 0, errors
    found = bd.open_run(store)["effects"]
    assert found.predicted.notnull().all()
    page = bd.write_report(store).read_text()
    for value in found.effect.values.ravel():
        assert f"{100 * value:+.1f}" in out and f">{100 * value:+.1f}<" in page
    assert "<b>=edge" not in page and str(tmp_path) not in page
    files = {path.name for path in bd.export(store, tmp_path / "out", "csv,svg,netcdf")}
    assert {"curves.csv", "covariates.csv", "effects.svg", "predicted_uncertainty.svg"} < files
    assert_allclose(pd.read_csv(tmp_path / "out/effects.csv").effect, found.effect.values.ravel())
    dots = bd.figures.effects(store).axes[0].collections[1].get_offsets()
    assert_allclose(dots[:, 0], 100 * found.effect[0])
    assert "Nothing has changed" in cli(*command, *given)[2]


@pytest.mark.slow
def test_one_community_has_no_effects_and_no_shifts(survey, tmp_path):
    study = tmp_path / "study.toml"
    survey.counts.to_pandas().add_prefix("s").assign(x=survey.x).to_csv(tmp_path / "plots.csv")
    study.write_text(
        'inputs = "plots.csv"\nstore = "s"\n[communities]\nk = 1\nreplicates = 1\nsweeps = 128\n'
        '[effects]\ncovariates = "x"\n[shifts]\ntime = "x"'
    )
    run = bd.run_study(study, workers=1)
    assert_allclose(run["effects"].effect, 0, atol=1e-9)
    assert run["shifts"].selected_shifts == 0
    page = bd.write_report(tmp_path / "s").read_text()
    assert "With one community" in page and "one community, and so no shift" in page


@pytest.mark.slow
@pytest.mark.parametrize("way", ["clumped", "by species", "presence", "amounts", "independent"])
def test_the_priors_pull_is_taken_out_at_every_size_of_plot(way):
    plots, theta, totals, _ = driven("sizes", 1, plots=1200)
    data, phi = surveyed(plots.assign(row=range(1200)), theta, totals // 2 + 1, 1, way)
    if way in ("clumped", "independent"):  # a third of the plots lack a third of the species
        gaps = (data["plot"] % 3 == 0) & (data["species"] % 3 == 0)
        data = data.assign(counts=data.counts.where(~gaps)).isel(
            plot=data.counts.where(~gaps).sum("species").values > 0
        )
    posterior = parts_of(data, "independent" if way == "independent" else None)["posterior"]
    true = theta[data.row.values] - theta[data.row.values].mean(axis=0)
    order = in_true_order(phi, posterior)

    def slope(name):
        return (posterior[name].values[0][:, order] * true).sum() / (true**2).sum()

    assert slope("theta") < 0.88
    assert slope("theta_unshrunk") > slope("theta") + 0.1
    # Six presences a plot leave phi itself in doubt, which no reading of a plot can mend.
    assert slope("theta_unshrunk") == pytest.approx(1, abs=0.2 if way == "presence" else 0.08)


@pytest.mark.slow
def test_intervals_cover_where_plot_size_follows_the_covariate():
    trials = pd.DataFrame(effects_trial("sizes", "clumped", seed) for seed in range(12)).mean()
    assert trials["covered"] >= 0.9 and trials["x passes"] >= 0.9
    assert trials["of the true size"] == pytest.approx(1, abs=0.15)


def test_means_by_several_columns(effects, survey):
    effects(survey.assign(half=survey["plot"] // 40), covariates="half")
    table = bd.communities_by(effects.store, ["habitat", "half"])
    groups = pd.DataFrame(unshrunk(effects)).groupby([survey.habitat.values, np.arange(80) // 40])
    assert table.index.names == ["habitat", "half"]
    assert table["plots"].tolist() == groups.size().tolist()
    assert_allclose(table.filter(regex=r"\d$"), groups.mean(), atol=1e-6)
    widths = table.filter(like="_high").to_numpy() - table.filter(like="_low").to_numpy()
    assert np.median(widths / groups.sem()) == pytest.approx(4.3, abs=0.4)


@pytest.mark.slow
def test_the_band_of_along_covers_the_mean(tmp_path):
    rng, position = np.random.default_rng(4), np.arange(1500) % 30
    means = rng.dirichlet([3, 3, 3], 30)
    theta = np.array([rng.dirichlet(3 * means[at]) for at in position])
    data, phi = surveyed(pd.DataFrame({"at": position}), theta, np.full(1500, 30), 4)
    order = in_true_order(phi, bd.fit_posterior(data, store=tmp_path, **QUICK))
    covered = []
    for true, panel in zip(
        means.T, np.array(bd.figures.along(tmp_path, "at").axes)[order], strict=True
    ):
        band = pd.DataFrame(panel.collections[0].get_paths()[0].vertices).groupby(0)[1]
        covered.append((band.min() <= true) & (true <= band.max()))
    assert 0.88 <= np.mean(covered) < 1


def real(shared, table, sites, k, **settings):
    data = bd.read_table(shared / table, join=shared / sites, scale=settings.pop("scale", None))
    parts = parts_of(data, k=k, effects=settings)
    return parts["effects"], parts["posterior"].phi[0]


def holding(phi, species):
    return int(phi.sel(species=species).idxmax("community"))


BRYCE = "0.2=0.1,0.5=0.5,1=3,2=15,3=37.5,4=62.5,5=85"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "sites", "covariate", "rises", "falls", "scale"),
    [
        ("kinds/spiders_counts", "kinds/spiders_sites", "reflection", "Pardmont", "Trocterr", None),
        ("community/mite_counts", "community/mite_sites", "WatrCont", "LCIL", "ONOV", None),
        (
            "kinds/pyrenees_birds_presence",
            "kinds/pyrenees_birds_sites",
            "C4",
            "Turdus merula",
            "Carduelis cannabina",
            None,
        ),
        ("kinds/bryce_classes", "kinds/bryce_sites", "elev", "arcpat", "artarb", BRYCE),
    ],
)
def test_real_gradients(shared, table, sites, covariate, rises, falls, scale):
    found, phi = real(shared, f"{table}.csv", f"{sites}.csv", 2, covariates=covariate, scale=scale)
    assert holding(phi, rises) != holding(phi, falls)
    assert found.effect_alone.sel(community=holding(phi, rises)) > 0.15
    assert found.explained_alone > 0.1
    if covariate != "elev":  # Bryce's plots lie in a few patches, each at its own height
        assert found.effect_low.sel(community=holding(phi, rises)) > 0 and found.p_value < 0.01


@pytest.mark.slow
def test_each_of_ldacovs_communities_has_its_own_covariate(shared):
    names = "kinds/ldacov_simulated_counts.csv", "kinds/ldacov_simulated_sites.csv"
    found, _ = real(shared, *names, 4, covariates="x1,x2,x3,x4")
    rising = (found.effect_low > 0).values
    assert rising.sum(axis=0).tolist() == rising.sum(axis=1).tolist() == [1] * 4


@pytest.mark.slow
def test_the_eastern_map_beats_inverse_distance(shared):
    path = shared / "fia" / "matrices" / "east_counts_1223x42.csv.gz"
    data = bd.read_table(path, metadata="lon,lat,basal_area")
    found = parts_of(data, k=5, effects={})["effects"].set_index(cell=["x", "y"])
    assert found.map_score > found.inverse_distance_score > 0.4
    gulf, alabama = ({"x": -87.15, "y": y} for y in (27.45, 32.85))
    assert found.predicted.sel(gulf).isnull().all() and found.predicted.sel(alabama).notnull().all()
