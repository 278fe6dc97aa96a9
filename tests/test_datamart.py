"""Downloading FIA data, and reading it through extracts."""

import json
import os
import shutil
import time

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, get_task_stream

import biodivdask as bd
from biodivdask.analyses.simulation.inventory import write_inventory
from biodivdask.methods.simulation.data import simulate_forest
from biodivdask.study import Study

from .datamart import PAGE, zipped

TABLES = ["RI_PLOT.zip", "RI_COND.zip", "RI_TREE.zip", "FIADB_REFERENCE.zip"]
QUICK = ["--k", 2, "--replicates", 1, "--intervals", "none", "--workers", 1]


@pytest.fixture
def where(datamart, tmp_path):
    return {"datamart": datamart.url, "downloads": tmp_path / "downloads"}


@pytest.fixture
def fetch(cli, where):
    flags = [f"--{name}={value}" for name, value in where.items()]
    return lambda *more: cli("fia", "fetch", *more, *flags)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def biomass(source):
    return bd.read_fia(source, years="2008:2012").biomass.mean().item()


def test_a_download_reads_as_the_states_own_zip(shared, datamart, where):
    data = bd.read_fia("fia:ri", years="2008:2012", **where)
    requests = list(datamart.requests)
    assert [name for name in requests if name in datamart.files] == TABLES
    assert len(set(requests)) == len(requests)
    files = [shared / "fia" / "older_release" / "RI_CSV.zip", *(shared / "fia").glob("REF_*")]
    xr.testing.assert_equal(data, bd.read_fia(files, years="2008:2012"))
    xr.testing.assert_identical(data, bd.read_fia("fia:RI", years="2008:2012", **where))
    assert datamart.requests == requests
    xr.testing.assert_equal(data, bd.read_fia(where["downloads"], years="2008:2012"))


def test_only_other_content_replaces_a_copy(shared, datamart, where, fetch):
    assert fetch("RI")[1].split()[0] == str(where["downloads"] / "RI_tables.zip")
    before = contents(where["downloads"])
    datamart.release(shared / "fia" / "older_release" / "RI_CSV.zip", year=2021)
    assert "RI_tables.zip: unchanged" in fetch("RI")[2]
    assert contents(where["downloads"]) == before
    datamart.release(shared / "fia" / "RI_CSV.zip")
    assert biomass(bd.fetch_fia("RI", **where)) == pytest.approx(161.070, abs=1e-3)


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (404, 1, "answered 404"),
        (403, 2, "answered 403"),
        (500, 1, "answered 500"),
        ("cut", 1, "the connection failed"),
        ("cut, with no length", 1, "not the zip that it should be"),
        (PAGE, 1, "not the zip that it should be"),
        (zipped({"RI_TREE.csv": PAGE}), 1, "has no column PLT_CN"),
        (zipped({"RI_TREE.csv": "PLT_CN,STATUSCD,SPCD,DIA\n"}), 1, "no rows"),
        (zipped({"RI_TREE.csv": "PLT_CN,STATUSCD,SPCD,DIA\n1,1,12,5.5\n1,1"}), 1, "Expected 4"),
        (
            zipped({"RI_TREE.csv": "PLT_CN,STATUSCD,SPCD,DIA\n" + "1,1,12,5.5\n" * 10**6 + "1,1"}),
            1,
            "Expected 4",
        ),
        (zipped({"CT_TREE.csv": "a,b"}), 1, "holds no RI_TREE.csv"),
        (
            zipped({"RI_TREE.csv": "a,b"}).replace(b"\x04\x00\x00\x00", b"\x03\x00\x00\x00"),
            1,
            "zip",
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_failed_download_leaves_the_good_copy(
    shared, datamart, where, fetch, fault, status, message
):
    fetch("RI")
    before = contents(where["downloads"])
    datamart.release(shared / "fia" / "RI_CSV.zip")
    datamart.faults["RI_TREE.zip"] = [fault]
    code, _, errors = fetch("RI", "--attempts=1")
    assert (code, errors.count("\n")) == (status, 1)
    assert message in errors
    assert contents(where["downloads"]) == before


@pytest.mark.slow
def test_passing_faults_are_retried_with_growing_pauses_and_a_refusal_is_not(
    datamart, where, fetch
):
    datamart.faults["RI_TREE.zip"] = [404, "cut"]
    status, _, progress = fetch("RI")
    assert status == 0
    assert "again in 1 s" in progress
    assert "again in 2 s" in progress
    assert [datamart.requests.count(name) for name in TABLES] == [1, 1, 3, 1]
    assert biomass(where["downloads"]) == pytest.approx(152.773, abs=1e-3)
    datamart.faults["CT_PLOT.zip"] = [403]
    assert fetch("CT")[0] == 2
    assert datamart.requests.count("CT_PLOT.zip") == 1


@pytest.mark.slow
@pytest.mark.parametrize("resumes", [True, False])
def test_a_cut_download_goes_on_where_it_stopped_if_the_server_can(datamart, where, resumes):
    datamart.resumes, datamart.faults["RI_TREE.zip"] = resumes, ["cut"]
    assert biomass(bd.fetch_fia("RI", **where)) == pytest.approx(152.773, abs=1e-3)
    times = datamart.sent["RI_TREE.zip"] / len(datamart.files["RI_TREE.zip"])
    assert times == pytest.approx(1 if resumes else 1.5, abs=0.1)


def test_in_an_outage_a_command_uses_its_old_copy_and_a_fetch_fails(datamart, where, fetch, capsys):
    fetch("RI")
    for stamp in where["downloads"].glob(".*.origin"):
        os.utime(stamp, (time.time() - 9 * 86400,) * 2)
    datamart.files.clear()
    datamart.requests.clear()
    assert bd.read_fia("fia:RI", years="2008:2012", attempts=1, **where).sizes["plot"] == 68
    assert capsys.readouterr().err.count("9 days old") == 2
    assert datamart.requests == ["RI_PLOT.zip"]
    assert fetch("RI", "--attempts=1")[0] == 1


def test_evaluations_are_fetched_and_kept_and_names_are_optional(shared, datamart, where, fetch):
    datamart.release(shared / "fia" / "RI_CSV.zip")
    del datamart.files["FIADB_REFERENCE.zip"]
    status, copies, said = fetch("RI", "--attempts=1")
    assert (status, "no names" in said) == (0, True)
    assert bd.read_fia(copies.split(), evaluation=441801).sizes["plot"] == 69
    datamart.faults["RI_POP_STRATUM.zip"] = [404]
    assert fetch("RI", "--attempts=1")[0] == 1


def test_regions_and_unknown_states(datamart, fetch):
    assert "no state 'XY'" in fetch("RI,XY")[2]
    assert not datamart.requests
    assert "AL_PLOT.zip" in fetch("east", "--attempts=1")[2]
    assert "AK_PLOT.zip" in fetch("all", "--attempts=1")[2]


def test_a_mirrors_password_is_never_shown_or_kept(datamart, tmp_path, cli):
    url = datamart.url.replace("//", "//forester:hunter2@")
    datamart.faults["RI_TREE.zip"] = [403]
    flags = ["--datamart", url, "--downloads", tmp_path, "--store", tmp_path, *QUICK]
    results = [cli("communities", "fia:RI", *flags) for _ in range(2)]
    assert [status for status, *_ in results] == [2, 0]
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert "hunter2" not in str(results)
    assert b"hunter2" not in kept
    assert "hunter2" not in Study(inputs="fia:RI", datamart=url).model_dump_json()
    for flag in "--datamart=me:hunter2@host", "--store=s3://key:a/hunter2@bucket":
        status, _, errors = cli("communities", "fia:RI", *flags, flag)
        assert (status, "hunter2" in errors) == (2, False)


def visits_by_year(folder, states):
    """`states` gives each state's cycle, and its number of visits in each year."""
    rows = [
        (state, year, 100 * (year % cycle) + number)
        for state, (cycle, years) in states.items()
        for year, size in years.items()
        for number in range(size)
    ]
    write_inventory(simulate_forest(len(rows), 10, 2).counts, folder)
    plots = pd.read_csv(folder / "XX_PLOT.csv")
    plots[["STATECD", "INVYR", "PLOT"]] = rows
    plots.to_csv(folder / "XX_PLOT.csv", index=False)
    return folder


def yearly(first, last, size=14):
    return dict.fromkeys(range(first, last + 1), size)


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ({27: (5, yearly(2010, 2020) | {9999: 14})}, [[2016, 2020]]),
        ({27: (5, yearly(2010, 2020) | {2021: 6, 2022: 2})}, [[2016, 2020]]),
        ({27: (5, yearly(2010, 2020) | {2021: 10})}, [[2017, 2021]]),
        ({18: (7, yearly(2005, 2016)), 27: (5, yearly(2010, 2020))}, [[2010, 2016], [2016, 2020]]),
        ({6: (10, yearly(2002, 2019)), 56: (10, yearly(2012, 2019))}, [[2010, 2019], [2012, 2019]]),
        ({66: (11, {2002: 9, 2013: 16})}, [[2013, 2013]]),
    ],
)
def test_latest_is_each_states_newest_whole_cycle(tmp_path, states, expected):
    data = bd.read_fia(visits_by_year(tmp_path, states), years="Latest")
    years = data.year.to_series().groupby(data.state.values, sort=False).agg(["min", "max"])
    assert years.values.tolist() == expected
    assert json.loads(data.attrs["read_with"])["fia"]["years"] == [
        np.min(expected),
        np.max(expected),
    ]


def test_latest_in_rhode_island_is_its_evaluation(shared):
    path = shared / "fia" / "RI_CSV.zip"
    latest = bd.read_fia(path, years="latest")
    assert (latest.sizes["plot"], latest.year.min(), latest.year.max()) == (69, 2012, 2018)
    xr.testing.assert_equal(latest.counts, bd.read_fia(path, evaluation=441801).counts)
    assert bd.read_fia(path, evaluation="441301").year.max() == 2013
    with pytest.raises(bd.InputError, match="latest years begin, in 2012"):
        bd.fit_change(path, "2010:2014", years="latest")


@pytest.mark.slow
def test_states_are_extracted_on_the_workers_and_again_only_when_they_change(
    shared, cluster, tmp_path, cli, monkeypatch
):
    monkeypatch.setattr("biodivdask.engine.extracts.WORTH_A_CLUSTER", 0)
    files = [shutil.copy(shared / "fia" / f"{state}_CSV.zip", tmp_path) for state in ("RI", "GU")]
    command = ["communities", *files, "--store", tmp_path / "store", *QUICK[:-2]]
    with Client(cluster) as client, get_task_stream(client) as stream:
        assert "2/2 files" in cli(*command)[2]
    assert sum("columns-" in str(task["key"]) for task in stream.data) == 2
    first = {path: path.stat().st_mtime_ns for path in tmp_path.glob("store/shards/columns-*")}
    for _ in range(2):
        stored, read = bd.open_run(tmp_path / "store")["data"], bd.read_fia(files)
        xr.testing.assert_equal(stored.to_dataset().load(), read)
        shutil.copy(shared / "fia" / "older_release" / "RI_CSV.zip", tmp_path)
        assert cli(*command, "--workers", 1)[0] == 0
    later = {path: path.stat().st_mtime_ns for path in tmp_path.glob("store/shards/columns-*")}
    assert (len(first), len(later)) == (2, 3)
    assert first.items() < later.items()
