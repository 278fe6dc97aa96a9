"""Reports and exports: what they replace, and what they tell of the user's machine."""

import errno
import os

import numpy as np
import pytest

import biodivdask as bd

BRIEF = {"replicates": 1, "model": "independent", "intervals": "none", "workers": 1}


@pytest.fixture
def store(trees, tmp_path):
    trees.to_csv(tmp_path / "counts.csv")
    bd.fit_communities(tmp_path / "counts.csv", 2, store=tmp_path / "store", **BRIEF)
    return tmp_path / "store"


def test_an_export_replaces_no_input_and_no_file_of_the_users(store, tmp_path, cli):
    given, out = (tmp_path / "counts.csv").read_bytes(), tmp_path / "out"
    command = "export", "--store", store, "--overwrite", "--out"
    assert "counts.csv is an input of this run" in cli(*command, tmp_path)[2]
    assert [path.read_bytes() for path in tmp_path.glob("*.csv")] == [given]

    bd.export(store, out)
    assert "--overwrite" in cli("export", "--store", store, "--out", out)[2]
    assert cli(*command, out)[0] == 0
    (out / "phi.csv").write_text("edited")
    assert "'phi.csv' already, which no export wrote" in cli(*command, out)[2]
    assert (out / "phi.csv").read_text() == "edited"

    (out / "phi.csv").unlink()
    exported = bd.read_table(out / "counts.csv", species="species", count="count")
    bd.fit_communities(exported, 1, store=store, **BRIEF)
    assert "counts.csv is an input of this run" in cli(*command, out)[2]


def test_an_export_leaves_no_tables_of_an_earlier_run(store, trees, tmp_path, cli):
    out = tmp_path / "out"
    earlier = bd.export(store, out) + bd.export(store, out, "parquet", overwrite=True)
    assert all(path.exists() for path in earlier)
    (out / "notes.csv").write_text("mine")
    data = trees.assign(mass=np.arange(30.0))
    bd.fit_groups(data, "mass", permutations=0, replicates=0, store=store, workers=1)
    later = bd.export(store, out, overwrite=True)
    assert set(out.glob("[a-z]*")) == {*later, out / "notes.csv"}
    trees.to_csv(tmp_path / "new.csv")
    cli("predict", tmp_path / "new.csv", "--store", store)
    predicted = bd.export(next(store.glob("predictions/*")), out, overwrite=True)
    assert set(out.glob("[a-z]*")) == {*predicted, out / "notes.csv"}


def test_a_report_replaces_a_file_only_when_asked_and_only_whole(store, tmp_path, cli, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (page := tmp_path / "page.html").write_text("mine")
    command = "report", "--store", store, "--out", page
    assert "--overwrite" in cli(*command)[2]
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "No space left" in cli(*command, "--overwrite")[2]
    assert (page.read_text(), list(tmp_path.glob(".*"))) == ("mine", [])
    assert cli(*command, "--overwrite")[0] == 0
    assert "<h2>Methods</h2>" in page.read_text()


def test_what_is_passed_on_names_files_without_their_folders(trees, tmp_path, cli):
    (folder := tmp_path / "my secret's é" / "second").mkdir(parents=True)
    trees.to_csv(table := folder.parent / "t.csv")
    trees[[]].assign(mass=np.arange(30.0)).to_csv(folder / "t.csv")
    (folder / "names.csv").write_text("name,accepted\nh,g\n")
    (folder / "gaps.csv").write_text("plot,species\np1,a\n")
    (folder / "split.csv").write_text("species,group\na,1\nb,1\nc,1\nd,2\ne,2\nf,2\ng,2\n")
    (folder / "s.toml").write_text(
        f'inputs = "{table}"\nstore = "."\nsynonyms = "names.csv"\nunsurveyed = "gaps.csv"\n'
        '[table]\njoin = "t.csv"\n[groups]\nfunction = "mass"\npartition = "split.csv"\n'
        "replicates = 0\npermutations = 0"
    )
    run = bd.run_study(folder / "s.toml", workers=1)
    assert "secret" in run.attrs["input_hashes"]
    prediction = cli("predict", table, "--store", folder)[1].split("Prediction: ")[1].strip()
    page = bd.write_report(folder)
    files = [page, *bd.export(run, tmp_path / "run", "csv,netcdf")]
    files += bd.export(prediction, tmp_path / "prediction", "netcdf")
    assert [file.name for file in files if b"secret" in file.read_bytes()] == []
    assert all(name in page.read_text() for name in ("names.csv", "t.csv (2)"))
