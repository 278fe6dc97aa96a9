"""Runs of one study over time: names, what changed, stacking, taking turns and pruning."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import biodivdask as bd
from biodivdask.readers.files.hashes import file_hash
from biodivdask.store.claims import claimed
from biodivdask.store.folder import Store

from .support import members

STUDY = """
inputs = "table.csv"
store = "store"
[communities]
model = "{model}"
k = "3:5"
replicates = 2
intervals = "{intervals}"
"""
BRIEF = "--k=1", "--replicates=1", "--model=independent", "--intervals=none", "--workers=1"
GROUPS = """
inputs = "table.csv"
store = "store"
[groups]
function = "mass"
repeats = "keep"
min_species = 1
max_groups = 2
"""


@pytest.fixture
def survey(tmp_path):
    """Write a study of pure stands of the given kinds, each of its own eight species."""

    def write(plots, intervals="none", model="independent"):
        stands = []
        for kind, number in plots.items():
            rng = np.random.default_rng(list(kind.encode()))
            counts = rng.multinomial(200, np.full(8, 1 / 8), number)
            labels = [f"{kind}-{n}" for n in range(number)], [f"{kind}{n}" for n in range(8)]
            stands.append(pd.DataFrame(counts, *labels))
        pd.concat(stands).fillna(0).to_csv(tmp_path / "table.csv", index_label="plot")
        (tmp_path / "forest.toml").write_text(STUDY.format(intervals=intervals, model=model))
        return tmp_path / "forest.toml"

    return write


def kinds(run, group="communities"):
    """The kind of stand under each number, at the selected K."""
    k = run["communities"].selected_K.item()
    phi = run[group].phi.sel(K=k, community=slice(1, k))
    phi = phi.sel(replicate=0) if group == "communities" else phi
    return [name[:-1] for name in phi.idxmax("species").values]


@pytest.mark.slow
def test_communities_keep_their_numbers_and_names(survey, tmp_path, cli):
    def run(plots, **options):
        return bd.run_study(survey(plots, **options), workers=1)

    first = run({"oak": 30, "pine": 20, "fir": 10})
    assert kinds(first) == ["oak", "pine", "fir"]
    assert list(first["revision"]["name"].values) == ["A", "B", "C"]

    second = run({"elm": 40, "fir": 30, "pine": 20, "oak": 10}, intervals="selected")
    assert kinds(second) == kinds(second, "posterior") == ["oak", "pine", "fir", "elm"]
    revision = second["revision"]
    assert revision.attrs["previous"] == first.attrs["id"]
    assert revision.previous_community.values.tolist() == [1, 2, 3, 0]
    assert (revision.previous_K, revision.sizes["added_plot"]) == (3, 60)
    assert list(revision.removed_plot.values) == [f"oak-{n}" for n in range(10, 30)]
    assert revision.sizes["recounted_plot"] == 0
    np.testing.assert_allclose(revision.previous_share, [1 / 2, 1 / 3, 1 / 6, np.nan], atol=1e-4)
    np.testing.assert_array_equal(revision.share, second["posterior"].share.sel(K=4))
    before = first["communities"].phi.sel(K=3, replicate=0, community=1)
    after = second["posterior"].phi.sel(K=4, community=1)
    shared = np.minimum(before, after).sum().item()
    assert revision.drift[0].item() == pytest.approx(1 - shared, abs=1e-4)

    _, summary, _ = cli("run", survey({"oak": 30, "fir": 20, "elm": 10}), "--workers", 1)
    third = bd.open_run(tmp_path / "store")
    assert kinds(third) == ["oak", "elm", "fir"]
    assert list(third["revision"]["name"].values) == ["A", "D", "C"]
    assert "K is 3, and was 4." in summary
    assert "No longer found: B." in summary

    fourth = run({"ash": 40, "pine": 30, "oak": 20})
    assert dict(zip(kinds(fourth), fourth["revision"]["name"].values, strict=True)) == {
        "oak": "A",
        "pine": "B",
        "ash": "E",
    }

    shares = bd.stack_runs(tmp_path / "store", "communities/share", selected=True)
    assert shares.K.values.tolist() == [3, 4, 3, 3]
    assert list(shares.run.values) == list(bd.runs(tmp_path / "store").index)
    np.testing.assert_allclose(shares.sel(community="B"), [1 / 3, 0.2, np.nan, 1 / 3], atol=1e-3)
    assert shares.sel(community="B")[1] == second["posterior"].share.sel(K=4, community=2)
    phi = bd.stack_runs(tmp_path / "store", "communities/phi", selected=True)
    np.testing.assert_array_equal(phi.sel(community="A", species=after.species)[1], after)
    theta = bd.stack_runs(tmp_path / "store", "communities/theta")
    assert theta.chunks
    xr.testing.assert_equal(
        theta.isel(run=0, drop=True).sel(plot=first["data"]["plot"].values).load(),
        first["communities"].theta.load(),
    )
    assert bd.stack_runs(tmp_path / "store", "posterior/phi").sizes["run"] == 1
    with pytest.raises(bd.InputError, match="No run of 'forest' has 'aic'"):
        bd.stack_runs(tmp_path / "store", "aic")


@pytest.mark.slow
def test_communities_of_clumps_keep_their_numbers_and_names(survey):
    first = bd.run_study(survey({"oak": 30, "pine": 20, "fir": 10}, model="clumped"), workers=1)
    later = survey({"elm": 40, "fir": 30, "pine": 20, "oak": 10}, "selected", "clumped")
    second = bd.run_study(later, workers=1)
    assert kinds(first) == ["oak", "pine", "fir"]
    assert kinds(second) == kinds(second, "posterior") == ["oak", "pine", "fir", "elm"]
    revision = second["revision"]
    assert list(revision["name"].values) == ["A", "B", "C", "D"]
    np.testing.assert_allclose(revision.share, [0.1, 0.2, 0.3, 0.4], atol=0.01)
    np.testing.assert_allclose(revision.drift, [0, 0, 0, np.nan], atol=0.05)


@pytest.mark.slow
def test_a_change_of_model_is_not_reported_as_drift(survey, tmp_path, cli):
    first = bd.run_study(survey({"oak": 30, "pine": 20, "fir": 10}), workers=1)
    later = survey({"oak": 30, "fir": 20, "elm": 10}, model="clumped")
    summary = cli("run", later, "--workers", 1)[1]
    revision = bd.open_run(tmp_path / "store")["revision"]
    assert revision.attrs == {"previous": first.attrs["id"], "previous_model": "independent"}
    assert list(revision["name"].values) == ["A", "D", "C"]
    assert revision.drift.isnull().all()
    assert revision.previous_share.isnull().all()
    assert "The model changed from independent to clumped" in summary
    assert "No longer found" not in summary

    last = survey({"oak": 20, "fir": 20, "elm": 10}, model="clumped")
    third = bd.run_study(last, workers=1)["revision"]
    assert "previous_model" not in third.attrs
    assert third.drift.notnull().all()


def test_revised_counts_values_and_groups_are_recorded(tmp_path, cli):
    (study := tmp_path / "study.toml").write_text(GROUPS)
    counts = np.random.default_rng(0).integers(0, 2, (60, 6)) * 3
    counts[:, -1] = 1 + np.arange(60) % 2
    table = pd.DataFrame(counts, [f"p{n}" for n in range(60)], list("abcdef"))
    table["mass"] = 10 + np.arange(60) % 3 + 40 * (table["a"] > 0)
    table.to_csv(tmp_path / "table.csv", index_label="plot")
    first = bd.run_study(study, workers=1)
    revised = (table["b"] > 0) & (table["a"] == 0)
    table["mass"] += 40 * revised
    table.loc["p3", "f"] += 1
    table.iloc[::-1, ::-1].to_csv(tmp_path / "table.csv", index_label="plot")
    summary = cli("run", study, "--workers", 1)[1]
    second = bd.open_run(tmp_path / "store")
    revision = second["revision"]
    assert list(revision.recounted_plot.values) == ["p3"]
    means = [run["data"].mass.values.mean() for run in (first, second)]
    assert f"mass was revised on {revised.sum()} plots" in summary
    assert "its mean went from {:.6g} to {:.6g}".format(*means) in summary
    assert members(first["groups"], 2) == ["a", "b c d e f"]
    assert members(second["groups"], 2) == ["a b", "c d e f"]
    assert "Sigma is 2, and was 2. Species that changed group: 1 ('b')" in summary
    assert revision.group_agreement == pytest.approx((6 - 70 / 15) / (8.5 - 70 / 15))


def test_runs_of_one_study_take_turns_and_other_studies_do_not_wait(survey, tmp_path, capsys):
    study, store = survey({"oak": 9, "pine": 6}), tmp_path / "store"
    with ThreadPoolExecutor() as threads:
        with claimed(Store(store), "forest", print):
            waiting = [threads.submit(bd.run_study, study, workers=1) for _ in range(2)]
            (other := tmp_path / "other.toml").write_text(study.read_text())
            bd.run_study(other, workers=1)
            assert not any(run.done() for run in waiting)
        assert len({run.result().attrs["id"] for run in waiting}) == 1
    assert capsys.readouterr().err.count("Waiting for another run") == 2
    assert list(bd.runs(store)["study"]) == ["other", "forest"]
    assert bd.open_run(store, study="other").attrs["name"] == "other"


def test_prune_shows_first_and_spares_live_work_and_the_users_files(survey, tmp_path, cli):
    store = tmp_path / "store"
    for plots in 6, 7, 8:
        bd.run_study(survey({"oak": 9, "pine": plots}), workers=1)
    bd.fit_communities(bd.open_run(store)["data"], 2, 1, store=store, intervals="none")
    ids = list(bd.runs(store).index)
    (store / "drafts" / "tmp_left_12").mkdir()
    (store / "drafts" / "paper.docx").write_text("mine")

    def files():
        return sorted(path for path in store.rglob("*") if path.parent.name != "live")

    before = files()
    _, plan, _ = cli("prune", "--store", store, "--keep", 1)
    assert [run in plan for run in ids] == [True, True, False, False]
    assert "shards: 22 " in plan
    assert "Nothing was removed" in plan
    with claimed(Store(store), None, print):
        assert "A run is at work" in cli("prune", "--store", store, "--yes")[2]
    (elsewhere := store / "live" / "nothing.of-another-machine.claim").touch()
    assert cli("prune", "--store", store, "--yes")[0] == 2
    assert files() == before

    os.utime(elsewhere, (0, time.time() - 3600))
    assert cli("prune", "--store", store, "--yes")[0] == 0
    assert list(bd.runs(store).index) == ids
    assert cli("prune", "--store", store, "--keep", 1, "--yes")[0] == 0
    assert list(bd.runs(store).index) == ids[2:]
    assert [p.name for p in (*store.glob("shards/*"), *store.glob("drafts/*"))] == ["paper.docx"]
    assert set(kinds(bd.open_run(store, study="forest").load())) == {"oak", "pine"}
    assert cli("prune", "--store", store, "--keep", 0)[0] == 2


def test_a_newer_panel_of_fia_is_visits_to_the_same_places(shared, tmp_path, cli, monkeypatch):
    study = f'''inputs = "{shared}/fia/RI_CSV.zip"\nstore = "."\n[fia]\nyears = "2008:2012"\n'''
    study += '[communities]\nk = 2\nreplicates = 1\nintervals = "none"'
    for years in "2008:2012", "2013:2017":
        (tmp_path / "ri.toml").write_text(study.replace("2008:2012", years))
        summary = cli("run", tmp_path / "ri.toml", "--workers=1")[1]
    assert "Plots: 9 added, 23 removed, 45 visited again" in summary
    assert "biomass: its mean went from 161.07 to 170.918" in summary
    assert bd.stack_runs(tmp_path, "data/state").count("plot").values.tolist() == [68, 54]


def test_a_study_is_the_same_from_any_folder_and_other_analyses_are_never_pruned(
    survey, tmp_path, cli, monkeypatch
):
    first = bd.run_study(survey({"oak": 9, "pine": 6}), workers=1)
    monkeypatch.chdir(tmp_path)
    assert bd.run_study("forest.toml").attrs["id"] == first.attrs["id"]
    (tmp_path / "other.csv").write_text("plot,a,b\nx,5,1\ny,2,7\n")
    for data in "table.csv", "other.csv", first["data"], first["data"].isel(plot=slice(4)):
        bd.fit_communities(data, 1, 1, store="store", intervals="none")
    assert "runs:" not in cli("prune", "--store=store", "--keep=1")[1]


def test_prune_keeps_the_only_run_of_each_file_and_setting(tmp_path, cli, monkeypatch):
    def analyse(folder, oaks, *flags):
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        (tmp_path / folder / "counts.csv").write_text(f"plot,oak,ash\nx,{oaks},1\ny,2,7\n")
        assert cli("communities", "counts.csv", "--store", store, *BRIEF, *flags)[0] == 0

    store = tmp_path / "store"
    analyse("north", 5)
    analyse("south", 6)
    analyse("south", 7, "--min-total=2")
    analyse("south", 8)
    analyse("south", 9)
    listed = bd.runs(store)["differs_in"]
    assert listed.iloc[:3].tolist() == [
        "north/counts.csv",
        "south/counts.csv",
        "south/counts.csv  min_total=2.0",
    ]
    next(store.glob(f"runs/{listed.index[4]}.zarr/communities/phi/c/*/*/*/*")).unlink()
    plan = cli("prune", "--store", store, "--keep=1", "--yes")[1]
    assert f"{listed.index[1]}  south/counts.csv" in plan
    assert bd.runs(store).index.equals(listed.index.delete(1))


@pytest.mark.slow
def test_prune_tells_windows_apart_but_not_the_latest_from_its_forerunner(shared, tmp_path, cli):
    copy, store = tmp_path / "RI_CSV.zip", tmp_path / "store"
    for release in "older_release", ".":
        shutil.copy(shared / "fia" / release / "RI_CSV.zip", copy)
        for years in "latest", {"older_release": "2008:2012", ".": "2009:2013"}[release]:
            assert cli("communities", copy, "--years", years, "--store", store, *BRIEF)[0] == 0
    for plots in slice(10), slice(10, 20):
        part = bd.read_fia(copy).isel(plot=plots)
        bd.fit_communities(part, 1, 1, model="independent", intervals="none", store=store)
    ids = bd.runs(store).index
    assert "fia.years=latest" in cli("prune", "--store", store, "--keep=1", "--yes")[1]
    assert bd.runs(store).index.equals(ids[1:])


def test_a_killed_run_is_known_for_dead_at_once(tmp_path, cli, monkeypatch):
    (tmp_path / "store" / "runs").mkdir(parents=True)
    (tmp_path / "locks").mkdir()
    assert tempfile.gettempdir() != str(tmp_path / "locks")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "locks"))  # the owner's, and not ours
    code = """
import sys
from biodivdask.store.claims import Store, claimed
with claimed(Store(sys.argv[1]), "forest", print):
    print("claimed", flush=True)
    input()
"""
    command, prune = (
        [sys.executable, "-c", code, tmp_path / "store"],
        ["prune", "--store", tmp_path / "store"],
    )
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"claimed\n"
        assert "A run is at work" in cli(*prune)[2]
        owner.kill()
        owner.wait()
    assert cli(*prune)[0] == 0
    assert [*tmp_path.glob("store/live/*"), *tmp_path.glob("locks/*")] == []


def test_unchanged_files_are_not_read_again_but_a_change_to_any_is_seen(tmp_path, cli, monkeypatch):
    rng = np.random.default_rng(0)
    plots = pd.Index([f"p{n}" for n in range(40)], name="plot")
    pd.DataFrame(
        rng.integers(0, 2, (40, 5)) | np.eye(40, 5, dtype=int), plots, list("abcde")
    ).to_csv(tmp_path / "t.csv")
    pd.DataFrame({"mass": rng.uniform(1, 9, 40).round(1)}, plots).to_csv(tmp_path / "sites.csv")
    (tmp_path / "names.csv").write_text("name,accepted\na,b\n")
    monkeypatch.chdir(tmp_path)
    command = ["groups", "t.csv", "--join=sites.csv", "--synonyms=names.csv", "--function=mass"]
    command += ["--store=store", "--permutations=0", "--replicates=0", "--workers=1"]
    status, summary, _ = cli(*command)
    assert status == 0
    with monkeypatch.context() as patch:
        patch.delattr("biodivdask.pipeline.read_surveys")
        assert cli(*command) == (0, summary, "Nothing has changed since the latest run.\n")
    edits = ("t.csv", "p7,", "q7,"), ("sites.csv", "p7,", "q7,"), ("names.csv", "a,b", "a,c")
    for runs, (name, old, new) in enumerate(edits[::-1], 2):
        file, before = tmp_path / name, (tmp_path / name).stat()
        file.write_text(file.read_text().replace(old, new))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert cli(*command)[0] == 0
        assert len(bd.runs("store")) == runs


def test_a_file_that_is_replaced_once_hashed_is_not_known_by_that_hash(
    trees, tmp_path, monkeypatch
):
    table, study = tmp_path / "t.csv", tmp_path / "study.toml"
    sweep = 'model = "independent"\nk = 2\nreplicates = 1\nintervals = "none"\n'
    study.write_text(f'inputs = "t.csv"\nstore = "store"\n[communities]\n{sweep}')

    def hash_and_replace(path):
        content = file_hash(path)
        trees[:20].to_csv(table)
        return content

    trees.to_csv(table)
    with monkeypatch.context() as patch:
        patch.setattr("biodivdask.engine.repeats.file_hash", hash_and_replace)
        assert bd.run_study(study, workers=1)["data"].sizes["plot"] == 20
    trees.to_csv(table)
    assert bd.run_study(study, workers=1)["data"].sizes["plot"] == 30


@pytest.mark.slow
def test_an_edited_grid_is_mapped_afresh(trees, tmp_path):
    trees.assign(wet=np.arange(30.0)).to_csv(tmp_path / "t.csv")
    study = 'inputs = "t.csv"\nstore = "store"\n[effects]\ncovariates = "wet"\ngrid = "grid.csv"\n'
    study += "[communities]\nk = 2\nreplicates = 1\nsweeps = 150\nstarts = 1\n"
    (tmp_path / "study.toml").write_text(study)
    for places in 2, 3:
        pd.DataFrame({"wet": np.arange(places) + 10.5}).to_csv(tmp_path / "grid.csv")
        run = bd.run_study(tmp_path / "study.toml", workers=1)
        assert len(run["effects"]["predicted"]) == places
