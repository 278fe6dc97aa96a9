import hashlib
import json
import ntpath
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

import biodivdask as bd
from biodivdask.store.checksums import write_checksums

from .support import PROJECT, log_likelihood

TABLE = "plot,soil,a,b,c,never\nw,wet,9,1,0,0\nbare,dry,0,0,0,0\nx,dry,0,4,7,0\ny,,5,5,1,0\n"


@pytest.fixture
def data(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    return bd.read_table(tmp_path / "table.csv", metadata="soil")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def shard_files(store):
    return {path: path.stat().st_mtime_ns for path in (store / "shards").glob("K*")}


def test_a_run_holds_what_the_fit_returns_and_where_it_came_from(data, store):
    stored = bd.fit_communities(data, k="1:3", replicates=2, store=store)
    xr.testing.assert_identical(stored, bd.fit_communities(data, k="1:3", replicates=2))
    run = bd.open_run(store)
    assert run["data"].counts.values.tolist() == [[9, 1, 0], [0, 4, 7], [5, 5, 1]]
    assert run["data"].soil.values.tolist() == ["wet", "dry", ""]
    assert run["data"].empty_plot.values.tolist() == ["bare"]
    assert run["data"].absent_species.values.tolist() == ["never"]
    assert run["communities"].theta.encoding["chunks"][:2] == (1, 1)
    assert run["communities"].theta.sel(plot="w", K=1, community=1, replicate=0) == 1
    assert run.attrs["format_version"] == 1
    assert json.loads(run.attrs["study"])["communities"]["k"] == [1, 2, 3]
    assert json.loads(run.attrs["versions"])["numpy"] == np.__version__
    hashes = json.loads(run.attrs["input_hashes"])
    assert list(hashes.values()) == [hashlib.sha256(TABLE.encode()).hexdigest()]


def test_only_missing_shards_are_computed(data, store, capsys):
    first = bd.fit_communities(data, k="1:2", replicates=2, store=store).load()
    before = shard_files(store)
    wider = bd.fit_communities(data, k="1:3", replicates=2, store=store)
    assert "2 fits to compute, 4 already done" in capsys.readouterr().err
    assert before.items() < shard_files(store).items()
    xr.testing.assert_equal(wider.theta.sel(K=[1, 2], community=[1, 2]), first.theta)

    bd.fit_communities(data, k="1:3", replicates=2, store=store)
    assert "Nothing has changed" in capsys.readouterr().err
    listed = bd.runs(store)
    assert list(listed["max_K"]) == [2, 3]
    xr.testing.assert_identical(
        bd.open_run(store, listed.index[0])["communities"].to_dataset(), first
    )


def test_changed_counts_or_seed_reuse_nothing_and_changed_labels_are_published(data, store):
    bd.fit_communities(data, k=2, replicates=1, store=store)
    bd.fit_communities(data, k=2, replicates=1, store=store, seed=1)
    bd.fit_communities(data.assign(counts=data.counts * 2), k=2, replicates=1, store=store)
    assert len(shard_files(store)) == 3
    bd.fit_communities(data, k=2, replicates=1, store=store)
    bd.fit_communities(data.assign(soil=data.soil + "!"), k=2, replicates=1, store=store)
    assert len(shard_files(store)) == 3
    assert bd.open_run(store)["data"].soil.values[0] == "wet!"


@pytest.mark.parametrize("damage", [lambda b: b[:300], lambda b: b[:190] + b"xxxx" + b[194:]])
def test_a_damaged_shard_is_computed_again(data, store, damage):
    good = bd.fit_communities(data, k=2, replicates=1, store=store).load()
    [shard] = shard_files(store)
    shard.write_bytes(damage(shard.read_bytes()))
    again = bd.fit_communities(data, k=2, replicates=2, store=store)
    np.testing.assert_array_equal(again.theta.sel(replicate=[0]), good.theta)


def test_datasets_made_by_hand_are_stored_with_text_labels(store):
    counts = xr.DataArray(
        [[5, 1, 0], [0, 2, 7]], dims=("species", "plot"), coords={"species": [7, 8]}
    )
    data = xr.Dataset({"counts": counts, "note": ("plot", np.array(["a", None, 3], object))})
    data["date"] = "plot", pd.to_datetime(["2020-01-01"] * 3)
    bd.fit_communities(data, store=store, replicates=1)
    stored = bd.open_run(store)["data"]
    assert stored.counts.sel(species="8").values.tolist() == [0, 2, 7]
    assert stored.note.values.tolist() == ["a", "", "3"]


@pytest.mark.parametrize(
    "variables",
    [
        {"../note": ("plot", [1, 2, 3, 4])},
        {"age": ("plot", [1, 2, 3, 4], {"units": "years since disturbance"})},
        {"age": ("plot", [1, 2, 3, 4], {"measured": pd.Timestamp("2020")})},
    ],
)
def test_what_a_store_cannot_hold_is_refused_before_fitting(data, store, variables):
    with pytest.raises(bd.InputError, match="cannot hold"):
        bd.fit_communities(data.assign(variables), store=store)
    assert not store.exists()


def test_a_subset_with_its_own_k_is_stored_and_can_be_fitted_again(data, store):
    potassium = data.assign_coords(K=("plot", [100, 101, 102, 103])).chunk(plot=3)
    fit = bd.fit_communities(potassium.isel(plot=[2, 0, 3]), k=[1, 2], replicates=1, store=store)
    assert fit.K.values.tolist() == [1, 2]
    [path] = (store / "runs").iterdir()
    stored = bd.open_run(path)["data"]
    assert stored.K.values.tolist() == [102, 100, 103]
    assert "from 4 plots and 4 species to 3 plots" in stored.attrs["notes"]
    xr.testing.assert_equal(bd.fit_communities(stored, k=fit.K, replicates=1).aic, fit.aic)


def test_any_names_are_stored_as_every_disk_can_hold_them(data, store):
    names = ["Plot", "N:P", "N?P", "N_P", "pH", "PH", "Counts", "aux", "no.", "__x", "é" * 200]
    own = {name: ("plot", np.arange(4.0) + n) for n, name in enumerate(names)}
    data = data.assign(own).set_coords(["Plot", "N:P"])
    fit = bd.fit_communities(data, 1, 1, model="independent", intervals="none", store=store)
    [path] = store.glob("runs/*")
    files = [file.relative_to(path) for file in path.rglob("*")]
    assert len({str(file).casefold() for file in files}) == len(files)
    assert not any(ntpath.isreserved(file) for file in files)
    stored = bd.open_run(store)["data"]
    assert [stored[name].values[0] for name in names] == list(range(len(names)))
    assert fit["N:P"].values.tolist() == [1, 3, 4]
    assert xr.open_datatree(path)["data/Plot_"].attrs == {"own_name": "Plot"}


def test_a_query_takes_the_latest_run_that_has_what_it_needs(trees, store):
    brief = {"store": store, "replicates": 1, "workers": 1}
    first = bd.fit_communities(trees, 2, model="independent", **brief)
    tree = bd.fit_groups(trees.assign(mass=np.arange(30.0)), "mass", permutations=0, **brief)
    pd.testing.assert_frame_equal(
        bd.community_species(store),
        bd.community_species(bd.open_run(store, bd.runs(store).index[0])),
    )
    assert "community_2" in bd.plot_table(store)
    assert len(bd.worst_plots(store, top=3)) == 3
    assert bd.figures.shares(store).axes
    bd.fit_communities(trees, 1, model="independent", intervals="none", **brief)
    assert bd.best_fit(store).sizes["community"] == 1 < first.sizes["community"]
    pd.testing.assert_frame_equal(bd.group_table(store), bd.group_table(tree))
    assert "predicted" in bd.predict(store, trees.head(2), workers=1)


def test_opening_what_is_not_there_or_too_new(data, store):
    with pytest.raises(bd.InputError, match="no run"):
        bd.open_run(store)
    bd.fit_communities(data, k=1, replicates=1, store=store)
    with pytest.raises(bd.InputError, match="no run 'other'"):
        bd.open_run(store, "other")
    [path] = (store / "runs").iterdir()
    zarr.open_group(path).attrs["format_version"] = 99
    write_checksums(path)
    with pytest.raises(bd.InputError, match="newer"):
        bd.open_run(store)


def test_a_study_of_format_1_opens_whole_and_takes_new_plots(store):
    shutil.unpack_archive(PROJECT / "tests" / "stores" / "format-1-study.zip", store)
    run = bd.open_run(store).load()
    assert set(run.children) == {"data", "communities", "posterior", "change", "groups", "cube"}
    assert run["change"].pairs.item() == 12
    assert run["cube"].r2_tree.sel(sigma=[1, 2]).notnull().all()
    again = bd.predict(run, run["data"])
    np.testing.assert_allclose(again.theta, run["posterior"].theta.sel(K=2), atol=0.03)
    fitted = run["groups"].modelled.sel(sigma=1)
    predicted = bd.predict_function(run, run["data"], sigma=1).predicted
    np.testing.assert_allclose(predicted.sel(plot=fitted["plot"]), fitted)


def test_a_store_of_format_1_opens_whole(store):
    shutil.unpack_archive(PROJECT / "tests" / "stores" / "format-1.zip", store)
    run = bd.open_run(store).load()
    counts, fit = run["data"].counts.values, run["communities"].sel(K=2, replicate=1)
    assert counts.tolist() == [[9, 1, 0], [0, 4, 7], [5, 5, 1]]
    assert run["data"].soil.values.tolist() == ["wet", "dry", "dry"]
    reached = log_likelihood(counts, fit.theta.values, fit.phi.values)
    assert fit.log_likelihood.item() == pytest.approx(reached, abs=1e-4)
    assert list(bd.runs(store)["max_K"]) == [2]


def test_listing_the_runs_reads_the_stores_folder_once(data, store, monkeypatch):
    for seed in range(4):
        bd.fit_communities(data, k=1, replicates=1, seed=seed, intervals="none", store=store)
    listings, glob = [], Path.glob
    monkeypatch.setattr(
        Path, "glob", lambda path, *more: listings.append(path) or glob(path, *more)
    )
    assert len(bd.runs(store)) == 4
    assert listings == [store / "runs"]


@pytest.mark.slow
def test_a_revised_study_of_format_1_reports_exports_and_goes_on(tmp_path, store, cli):
    shutil.unpack_archive(PROJECT / "tests" / "stores" / "format-1-revised.zip", tmp_path)
    run, table = bd.open_run(store).load(), pd.read_csv(tmp_path / "plots.csv")
    assert set(run) == {"data", "communities", "posterior", "change", "groups", "cube", "revision"}
    np.testing.assert_array_equal(run["data"].counts, table[table["year"] == 2011].iloc[:, 5:])
    assert bd.stack_runs(store, "communities/share", selected=True).shape == (2, 2)

    page = bd.write_report(store).read_text()
    assert f"holds {bd.best_fit(run).share.max().item():.0%} of the individuals" in page
    assert {"maps", "change_map", "species_tree", "cube"} <= set(re.findall('id="(\\w+)"', page))
    bd.export(store, tmp_path / "out", "csv,parquet,netcdf,geojson,pdf")
    for name in "change", "cube", "revision":
        exported = pd.read_parquet(tmp_path / "out" / f"{name}.parquet")
        variable = {"change": "change", "cube": "r2_tree", "revision": "drift"}[name]
        np.testing.assert_array_equal(exported[variable], run[name][variable].values.ravel())
    assert bd.open_simulation(store, "microbial")["groups"].sizes["replicate"] == 2
    [prediction] = store.glob("predictions/*")
    bd.export(prediction, tmp_path / "predicted")
    theta = pd.read_csv(tmp_path / "predicted" / "prediction_by_plot_community.csv")
    np.testing.assert_allclose(theta.groupby("plot")["theta"].sum(), np.ones(60), atol=1e-5)

    study = tmp_path / "woods.toml"
    as_before = study.read_text().replace("[communities]", "[communities]\nmodel = 'independent'")
    upgraded = shutil.copytree(store, tmp_path / "upgraded")
    summary = cli("run", study, "--store", upgraded, "--workers=1")[1]
    assert "The model changed from independent to clumped" in summary
    assert bd.open_run(upgraded)["revision"].drift.isnull().all()

    study.write_text(as_before)
    assert cli("run", study, "--workers=1")[0] == 0
    revision = bd.open_run(store)["revision"]
    assert revision.attrs["previous"] == run.attrs["id"]
    assert revision["name"].values.tolist() == run["revision"]["name"].values.tolist()
    assert (
        revision.drift.max() < 0.02
    )  # the chains are brief, and their draws are not those of that release
