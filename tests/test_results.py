"""From a run to a paper: queries, figures, the report, exports and the notebooks."""

import json
import shutil
from xml.etree import ElementTree

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.colors import to_hex

import biodivdask as bd
from biodivdask.methods.simulation.data import simulate_forest

from .support import HOSTILE, PROJECT, members

pytestmark = pytest.mark.xdist_group("results")
CHOSEN = "K = 5 is the smallest that predicts held-out plots as well as the best."


@pytest.fixture
def run(demo_run):
    return demo_run


def test_the_demo_says_that_it_is_simulated_and_finds_its_communities(demo, cli):
    store, out, progress = demo
    assert (store.parent / out.split("Report: ")[1].strip()).stat().st_size > 100_000
    assert "simulated, from 5 communities" in out
    assert "The model is 'clumped'" in out
    assert CHOSEN in out
    assert "edge" not in out
    assert "35/35 fits" in progress
    fits = bd.open_run(store)["communities"]
    assert f"{fits.heldout.sel(K=5).values.mean():.3f}" in out
    best = bd.open_run(store)["posterior"].phi.sel(K=5, community=1)
    assert f"({best.species.values[best.values.argmax()]}) {best.max().item():.0%}" in out
    assert "species 1 and 18: with the rest, 3 functional groups" in out
    assert "Selected: sigma = 3." in out
    assert bd.group_table(store).query("group > 1").index.tolist() == ["1", "18"]
    assert bd.open_run(store)["cube"].r2_tree.dims == ("replicate", "sigma", "K")
    assert bd.open_run(store).attrs["id"] in cli("runs", "--store", store)[1]


def test_the_demos_decline_is_found(demo, run):
    led_by = demo[1].split("led by species ")[1].split()[0]
    number = bd.best_fit(run).phi.sel(species=led_by).idxmax("community").item()
    assert run["change"].change_high.sel(community=number) < 0


def test_queries_agree_with_the_cube(run):
    fits, data = run["communities"], run["data"]
    at = {"K": 4, "replicate": fits.log_likelihood.sel(K=4).argmax("replicate").item()}
    theta, phi = fits.theta.sel(at).values[:, :4], fits.phi.sel(at).values[:4]
    np.testing.assert_array_equal(bd.best_fit(run, 4).theta, theta)

    individuals = (data.counts.values.sum(axis=1) @ theta)[:, None] * phi
    for by, score in (
        ("dominant", phi),
        ("distinctive", phi * individuals / individuals.sum(axis=0)),
    ):
        leading = bd.community_species(run, 4, top=2, by=by).reset_index()["species"]
        assert list(leading) == list(data.species.values[np.argsort(-score)[:, :2].ravel()])

    chosen = (data.year.values >= 2011) & (data.state.values == "99")
    table = bd.plot_table(run, 4, YEAR=slice(2011, None), state=["99"])
    np.testing.assert_array_equal(table.filter(like="community_"), theta[chosen])
    same = bd.plot_table(run, 4, year=slice("2011", 3000), state=slice(99, 99), plot=table.index)
    pd.testing.assert_frame_equal(same, table)
    assert len(bd.plot_table(run, year="2009", state=99)) == 200
    with pytest.raises(bd.InputError, match="'year' holds"):
        bd.plot_table(run, year="last")
    by_year = bd.communities_by(run, "year", 4)
    np.testing.assert_allclose(
        by_year.loc[2009], [200, *theta[data.year.values == 2009].mean(0)], 1e-5
    )
    groups = bd.group_table(run, 3)
    np.testing.assert_array_equal(groups["plots"], run["groups"].presence.sum("plot"))
    assert sorted(" ".join(sorted(g.index)) for _, g in groups.groupby("group")) == members(
        run["groups"], 3
    )
    with pytest.raises(bd.InputError, match="K = 99 was not fitted"):
        bd.best_fit(run, 99)
    assert CHOSEN in run._repr_html_()


def test_tables_show_the_estimate_that_the_intervals_belong_to(demo, run, tmp_path):
    posterior, best = run["posterior"].to_dataset().sel(K=5), bd.best_fit(run)
    for name in "theta", "theta_low", "theta_high", "phi", "phi_low", "phi_high", "share":
        np.testing.assert_array_equal(best[name], posterior[name])
    totals = run["data"].counts.values.sum(axis=1)
    np.testing.assert_allclose(best.share, np.average(best.theta, 0, totals), rtol=1e-5)
    np.testing.assert_array_equal(bd.plot_table(run).filter(like="community_"), posterior.theta)
    leading = bd.community_species(run, top=1)["phi"]
    np.testing.assert_array_equal(leading, posterior.phi.max("species"))
    assert "K = 5 (posterior means)" in demo[1]
    assert all(f"{share:.1%}" in demo[1] for share in posterior.share.values)
    bd.export(run, tmp_path, "parquet")
    for name in "theta", "phi":
        table = pd.read_parquet(tmp_path / f"{name}.parquet").filter(like=name)
        assert list(table) == [name, f"{name}_low", f"{name}_high"]
        np.testing.assert_array_equal(np.sort(table[name]), np.sort(posterior[name], axis=None))

    alone = bd.best_fit(run["communities"])
    assert "theta_low" not in alone
    assert not np.array_equal(alone.theta, best.theta)
    older = run.copy()
    older["posterior"] = run["posterior"].to_dataset().drop_vars("share")
    np.testing.assert_allclose(bd.best_fit(older).share, best.share, rtol=1e-5)


def test_the_worst_plot_is_the_one_that_was_tampered_with_and_not_the_largest(tmp_path):
    forest = simulate_forest(plots=200, species=30, k=2)
    counts, rare = forest.counts.toarray(), forest.phi.sum(axis=0).argmin()
    counts[5] = np.random.default_rng(0).multinomial(600, forest.theta[5] @ forest.phi)
    counts[7, rare] += 12
    bd.fit_communities(
        pd.DataFrame(counts), 2, 1, model="independent", store=tmp_path, intervals="none"
    )
    worst = bd.worst_plots(tmp_path, top=None)
    assert (worst.index[0], worst["surprise"].iloc[0]) == ("7", str(rare))
    assert abs(worst["z"].median()) < 0.5
    assert worst["z"]["5"] < 3


def test_one_fit_is_read_from_its_own_chunks(demo, run, tmp_path):
    expected = bd.best_fit(run, 2).load()
    copy = shutil.copytree(demo[0] / "runs", tmp_path / "runs")
    own = f"c/{expected.replicate.item()}/0/"
    others = [p for n in ("theta", "phi") for p in copy.glob(f"*/communities/{n}/c/*/*/*/*")]
    for path in others:
        if own not in path.as_posix():
            path.write_bytes(b"damaged")
    assert len(others) == 2 * run["communities"].log_likelihood.size
    xr.testing.assert_identical(bd.best_fit(tmp_path, 2).load(), expected)


def test_a_community_keeps_its_colour_across_figures_k_and_runs(run):
    bars = [to_hex(axes.patches[0].get_facecolor()) for axes in bd.figures.profiles(run, 4).axes]
    stacks = [to_hex(patch.get_facecolor()) for patch in bd.figures.shares(run, 8).axes[0].patches]
    assert bars == stacks[:4]
    assert len(set(bd.figures.colours(run, 40))) == 40
    later = run.copy()
    later["revision/name"] = run["revision"]["name"].copy(data=list("AEGDC"))
    assert bd.figures.colours(later, 6) == [stacks[n] for n in (0, 4, 6, 3, 2, 1)]


def test_ternary_arrows_lead_to_another_size_class_or_year(run, tmp_path):
    some = run["data"].to_dataset().isel(plot=slice(9))
    [arrows] = bd.figures.ternary(run, towards=bd.predict(run, some)).axes[0].collections[1:]
    assert (len(arrows.U), np.abs(arrows.U).max() < 0.05) == (9, True)
    rows = [
        (site, year, *30 * np.eye(3, dtype=int)[(site + year) % 3])
        for site in range(3)
        for year in (2001, 2002)
    ]
    table = pd.DataFrame(rows, columns=["location", "year", *"abc"])
    for data in (
        bd.read_table(table.rename(columns={"location": "site"}), plot="site,year"),
        bd.read_table(table.assign(sample=range(6)), plot="sample", metadata="location,year"),
    ):
        bd.fit_communities(data, 3, 1, model="independent", store=tmp_path, intervals="none")
        [arrows] = bd.figures.ternary(tmp_path, time="year").axes[0].collections[1:]
        np.testing.assert_allclose(np.hypot(arrows.U, arrows.V), [1, 1, 1], atol=1e-3)


@pytest.mark.slow
def test_exports_hold_the_runs_numbers_and_keep_labels_as_text(hostile, tmp_path, cli):
    command = ["export", "--store", hostile, "--out", tmp_path, "--k=3", "--format"]
    assert cli(*command, "csv,parquet,netcdf,geojson,svg")[0] == 0
    run, best = bd.open_run(hostile), bd.best_fit(hostile, 3)
    exact = pd.read_parquet(tmp_path / "phi.parquet").set_index(["community", "species"])
    np.testing.assert_array_equal(exact["phi"][best.phi.to_series().index], best.phi.values.ravel())
    saved = pd.read_csv(tmp_path / "phi.csv")
    np.testing.assert_allclose(saved["phi"], exact["phi"], rtol=1e-6)
    assert {"'=1+1", "<b>bold</b>", '\'@é,"x"'} <= set(saved["species"])
    for path in tmp_path.glob("*.csv"):
        table = pd.read_csv(path)
        texts = [*table.columns, *table.select_dtypes("str").to_numpy().ravel()]
        assert not [text for text in texts if str(text).startswith(tuple("=+-@"))], path.name
    assert pd.read_csv(tmp_path / "counts.csv")["count"].sum() == run["data"].counts.sum()
    with xr.open_datatree(tmp_path / "run.nc") as whole:
        for group in run:
            xr.testing.assert_equal(
                whole[group].to_dataset().map(as_objects), run[group].to_dataset().map(as_objects)
            )
    [feature, *_] = json.loads((tmp_path / "plots.geojson").read_text())["features"]
    assert feature["geometry"]["coordinates"] == [run["data"][n].values[0] for n in ("lon", "lat")]
    assert feature["properties"]["community_2"] == pytest.approx(best.theta.values[0, 1])
    assert {HOSTILE[1], HOSTILE[3]} <= set(
        ElementTree.parse(tmp_path / "profiles.svg").getroot().itertext()
    )

    assert "no format 'xls'" in cli(*command, "xls")[2]


def as_objects(array):
    return array.astype(object) if array.dtype.kind == "T" else array


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cubes", "fia", "groups"])
def test_a_notebook_has_no_outputs_and_runs(demo, name):
    notebook = nbformat.read(PROJECT / "notebooks" / f"{name}.ipynb", 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)
    shutil.copytree(demo[0] / "shards", demo[0].parent / f"results-{name}" / "shards")  # its fits
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": demo[0].parent}}).execute()
    assert any("image/png" in output.get("data", {}) for cell in code for output in cell.outputs)
