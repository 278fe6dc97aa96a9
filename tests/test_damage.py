"""Published runs that were copied in part, corrupted or moved."""

import random
import shutil
import subprocess

import pytest
import xarray as xr

import biodivdask as bd

from .support import PROJECT

BRIEF = {"k": 2, "replicates": 2, "model": "independent", "sweeps": 128, "workers": 1}
DAMAGES = {
    "deleted": lambda content, at: None,
    "cut": lambda content, at: content[:at],
    "flipped": lambda content, at: content[:at] + bytes([content[at] ^ 2]) + content[at + 1 :],
}


def damage(file, kind, rng):
    whole = file.read_bytes()
    file.unlink()
    if (content := DAMAGES[kind](whole, rng.randrange(len(whole)))) is not None:
        file.write_bytes(content)
    return whole


@pytest.fixture
def run(trees, tmp_path):
    bd.fit_communities(trees, store=tmp_path / "store", **BRIEF)
    return next(tmp_path.glob("store/runs/*"))


@pytest.mark.slow
def test_50_damaged_files_give_the_right_values_or_are_named(run, tmp_path, monkeypatch):
    # The figures still read their data. Only turning them into pixels is spared.
    monkeypatch.setattr("biodivdask.report.page._as_image", lambda each: len(each.draw().axes))
    store, rng = run.parents[1], random.Random(18)
    readers = [
        lambda: repr([part.to_dataset().to_dict() for part in bd.open_run(store).subtree]),
        lambda: bd.write_report(store).read_bytes(),
        lambda: [path.read_bytes() for path in bd.export(store, tmp_path / "out", overwrite=True)],
    ]
    expected, refusals = [read() for read in readers], 0
    for file in rng.sample(sorted(path for path in run.rglob("*") if path.is_file()), 50):
        whole = damage(file, rng.choice(list(DAMAGES)), rng)
        for read, right in zip(readers, expected, strict=True):
            try:
                assert read() == right
            except bd.InputError as error:
                assert f"{run} is damaged" in str(error)
                assert file.relative_to(run).as_posix() in str(error)
                refusals += 1
        file.write_bytes(whole)
    assert refusals > 40


@pytest.mark.parametrize("name", ["zarr.json", "SHA256SUMS", "posterior/phi/c/0/0/0"])
@pytest.mark.slow
def test_a_damaged_run_is_refused_and_a_rerun_repairs_it(run, trees, name, capsys):
    store, rng = run.parents[1], random.Random(0)
    whole = bd.open_run(store).load()
    for kind in DAMAGES:
        content = damage(run / name, kind, rng)
        with pytest.raises(bd.InputError, match=f"{run.name} is damaged.*{name}"):
            bd.open_run(store).load()
        (run / name).write_bytes(content)
    (run / name).unlink()
    bd.fit_communities(trees, store=store, **BRIEF)
    assert "0 fits to compute" in capsys.readouterr().err
    for part in whole:
        xr.testing.assert_identical(bd.open_run(store)[part].dataset, whole[part].dataset)
    assert bd.stack_runs(store, "data/counts").sizes["run"] == 1
    assert (store / "damaged" / run.name / "data").is_dir()


def test_a_store_that_moves_under_an_open_run_is_not_read_as_empty(run, tmp_path):
    shutil.unpack_archive(PROJECT / "tests" / "stores" / "format-1.zip", tmp_path / "older")
    for store in tmp_path / "store", tmp_path / "older":
        opened = bd.open_run(store)
        store.rename(tmp_path / f"moved-{store.name}")
        with pytest.raises(bd.InputError, match="was moved"):
            opened["communities"].phi.load()


def test_an_open_run_outlasts_a_change_of_folder(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to(run.parent)
    opened = bd.open_run("link/..")
    monkeypatch.chdir(run)
    assert opened["communities"].phi.sum() == pytest.approx(4)


def test_sha256sum_checks_a_run(run):
    assert (
        subprocess.call(["sha256sum", "--check", "--strict", "--quiet", "SHA256SUMS"], cwd=run) == 0
    )
