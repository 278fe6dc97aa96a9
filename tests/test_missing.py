"""Species that were not surveyed, from the input to the likelihood; and `predict`."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import biodivdask as bd
from biodivdask.methods.simulation.data import simulate_forest

from .support import halved, table_of, worst_recovery

WIDE = "plot,survey,oak,pine,ash\np,A,3,0,1\nq,B,2,,NA\nr,B,0,,4\n"
LONG = "plot,survey,species,count\np,A,oak,3\np,A,pine,2\nq,B,oak,2\nq,B,pine,1\nr,B,ash,4\n"
NAN = np.nan


@pytest.fixture
def read(read):
    return partial(read, metadata="survey")


def test_an_empty_cell_is_what_the_user_says(read):
    with pytest.raises(bd.InputError, match=r"'pine' of plot 'q'.*--blank zero.*--blank missing"):
        read(WIDE)
    missing = np.array([[3, 0, 1], [2, NAN, NAN], [0, NAN, 4]])
    np.testing.assert_array_equal(read(WIDE, blank="missing").counts, missing)
    np.testing.assert_array_equal(read(WIDE, blank="zero").counts, np.nan_to_num(missing))
    assert np.isnan(read(LONG + "r,B,oak,\n", blank="missing").counts.sel(plot="r", species="oak"))
    with pytest.raises(bd.InputError, match="not a number"):
        read(WIDE.replace("NA", "few"), blank="zero")


def test_species_that_a_survey_did_not_cover(read, tmp_path):
    (tmp_path / "gaps.csv").write_text("Species;Survey\nPine ;B\n\n")
    for gaps in (
        {"survey": {"B": "pine"}},
        {"plot": {"q": ["pine"], "r": ["pine"]}},
        tmp_path / "gaps.csv",
    ):
        data = read(LONG, unsurveyed=gaps)
        np.testing.assert_array_equal(data.counts, [[0, 3, 2], [0, 2, NAN], [4, 0, NAN]])
        assert "as not surveyed, with a total of 1." in data.attrs["notes"]
    with pytest.raises(bd.InputError, match="the survey 'C', but no plot"):
        read(LONG, unsurveyed={"survey": {"C": "pine"}})
    with pytest.raises(bd.InputError, match="'pien', but there is no such species"):
        bd.fit_communities(read(LONG, unsurveyed="pien"))


def test_fia_species_by_code_or_name_and_a_size_class(shared):
    source = shared / "fia" / "RI_CSV.zip"
    data = bd.read_fia(source, years=(2008, 2012), unsurveyed={"year": {2009: [316, "white oak"]}})
    expected = (data.year == 2009) & data.species.isin(["316", "802"])
    np.testing.assert_array_equal(data.counts.isnull(), expected)
    sizes = {"min_diameter": 1}, {"min_diameter": 1, "max_diameter": 5}, {}
    both, saplings, trees = (bd.read_fia(source, years=2010, min_trees=1, **size) for size in sizes)
    assert both.counts.sum() == saplings.counts.sum() + trees.counts.sum() > trees.counts.sum()


def test_the_gaps_of_joined_datasets_are_not_taken_for_unsurveyed(read):
    first, second = read(LONG).load(), read("plot,survey,oak,elm\ns,C,4,5\n").load()
    joined = xr.concat([first, second], "plot", join="outer")
    with pytest.raises(bd.InputError, match="fillna"):
        bd.fit_communities(joined)
    assert bd.fit_communities(joined.drop_attrs(), k=1, replicates=1).sizes["species"] == 4


def conditional(counts, theta, phi):
    expected = theta @ phi
    expected /= np.where(np.isnan(counts), 0, expected).sum(axis=1, keepdims=True)
    return np.sum(counts[counts > 0] * np.log(expected[counts > 0]))


@pytest.mark.parametrize("by_survey", [False, True])
def test_the_fit_maximises_the_conditional_likelihood(by_survey):
    forest = simulate_forest(plots=1000, species=60, k=4, seed=3)
    counts = halved(forest.counts.toarray())
    if by_survey:
        counts[1::2] = np.where(np.isnan(counts[1]), NAN, forest.counts.toarray()[1::2])
    fits = bd.fit_communities(table_of(counts), k="3:5", replicates=2, model="independent")
    fit = fits.sel(K=4, replicate=0).dropna("community")
    plots, species = (fit[name].values.astype(int) for name in ("plot", "species"))
    counts, theta, phi = (
        counts[plots][:, species],
        *(fit[n].values.astype(float) for n in ("theta", "phi")),
    )
    assert fit.log_likelihood.item() == pytest.approx(conditional(counts, theta, phi), abs=0.01)
    assert worst_recovery(forest.phi, fit) > 0.98
    assert fits.selected_K == fits.heldout.mean("replicate").idxmax() == 4

    theta, phi = forest.theta[plots] + 0.01, forest.phi[:, species]
    for _ in range(500):  # plain EM from the truth
        expected = theta @ phi
        density = np.nansum(counts, 1) / np.where(np.isnan(counts), 0, expected).sum(1)
        ratio = np.where(np.isnan(counts), density[:, None], counts / expected.clip(1e-300))
        theta, phi = theta * (ratio @ phi.T), phi * (theta.T @ ratio)
        theta, phi = theta / theta.sum(1, keepdims=True), phi / phi.sum(1, keepdims=True)
    assert fit.log_likelihood > conditional(counts, theta, phi) - 2


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Oak and pine plots, whose mass is higher with oak."""
    folder, rng = tmp_path_factory.mktemp("predict"), np.random.default_rng(0)
    oaks = np.arange(60) % 2
    counts = rng.poisson(np.where(oaks[:, None], [20, 8, 0, 0, 1], [0, 0, 20, 8, 1]))
    table = pd.DataFrame(counts, columns=["oak", "ash", "pine", "fir", "elm"], dtype=float)
    table.loc[0, "fir"] = NAN
    table["yew"], table["box"] = rng.poisson(1, (2, 60))
    table["mass"] = 100 + 100 * oaks + rng.normal(size=60)
    table.rename_axis("plot").to_csv(folder / "t.csv")
    (folder / "study.toml").write_text(
        "inputs = 't.csv'\nstore = '.'\n[table]\nblank = 'missing'\n[communities]\nk = '1:3'\n"
        "model = 'independent'\nreplicates = 2\n[groups]\nfunction = 'mass'"
    )
    bd.run_study(folder / "study.toml")
    return folder


def test_predict_gives_communities_function_and_what_was_unknown(store, tmp_path, cli):
    run = bd.open_run(store)
    assert run["groups"].exclusion.sel(excluded_plot="0") == "a species that was not surveyed"
    assert 3 < run["posterior"].imputed.sel(K=2, plot="0", species="fir") < 14
    (tmp_path / "new.csv").write_text(
        "plot,Pine,fir,OAK,ash,palm\na,0,0,12,4,4\nb,30,,0,0,0\nc,0,0,0,0,5\nd,9,3,0,0,0\n"
    )
    status, out, _ = cli("predict", tmp_path / "new.csv", "--store", store, "--blank=missing")
    assert status == 0
    assert "1 ('palm'), with 13.43% of the abundance" in out
    assert "Plots with no species of the run: 1 ('c')" in out
    assert bd.open_run(store).attrs["id"] == run.attrs["id"]
    stored = xr.open_datatree(out.split("Prediction: ")[1].strip(), chunks=None)["prediction"]
    oak = run["posterior"].phi.sel(K=2, species="oak").idxmax().item()
    np.testing.assert_allclose(stored.theta.sel(community=oak), [1, 0, NAN, 0], atol=0.05)
    np.testing.assert_allclose(stored.predicted[0], [200, NAN, NAN, 100], atol=3)
    np.testing.assert_allclose(stored.unknown_share, [0.2, 0, 1, 0])
    assert 8 < stored.imputed.sel(plot="b", species="fir") < 16
    from_python = bd.predict(store, bd.read_table(tmp_path / "new.csv", blank="missing"))
    xr.testing.assert_identical(from_python.load(), stored.to_dataset())


def test_predict_knows_species_that_a_long_table_never_mentions(store, tmp_path, cli):
    (tmp_path / "new.csv").write_text("plot,species,count\na,oak,40\n")
    data = bd.read_table(tmp_path / "new.csv", unsurveyed="ash")
    assert 10 < bd.predict(store, data).imputed.sel(species="ash").item() < 22
    for options, message in [
        (["--unsurveyed=hsa"], "no such species"),
        (["--k=3"], "intervals at K = [2]"),
        (["--run=old"], "no run 'old'"),
    ]:
        status, _, errors = cli("predict", tmp_path / "new.csv", "--store", store, *options)
        assert status == 2
        assert message in errors
    bd.fit_communities(
        data.isel(species=[0]).drop_attrs(), model="independent", store=tmp_path, intervals="none"
    )
    assert "no intervals" in cli("predict", tmp_path / "new.csv", "--store", tmp_path)[2]
