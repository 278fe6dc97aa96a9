"""Downloading FIA data, and reading it through extracts."""

import json
import shutil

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
    assert datamart.requests == TABLES
    files = [shared / "fia" / "older_release" / "RI_CSV.zip", *(shared / "fia").glob("REF_*")]
    xr.testing.assert_equal(data, bd.read_fia(files, years="2008:2012"))
    xr.testing.assert_identical(data, bd.read_fia("fia:RI", years="2008:2012", **where))
    assert datamart.requests == TABLES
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
        (404, 2, "answered 404"),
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
def test_passing_faults_are_retried_with_growing_pauses_and_a_404_is_not(datamart, where, fetch):
    datamart.faults["RI_TREE.zip"] = [500, "cut"]
    status, _, progress = fetch("RI")
    assert status == 0
    assert "again in 1 s" in progress
    assert "again in 2 s" in progress
    assert [datamart.requests.count(name) for name in TABLES] == [1, 1, 3, 1]
    assert biomass(where["downloads"]) == pytest.approx(152.773, abs=1e-3)
    assert fetch("CT")[0] == 2
    assert datamart.requests.count("CT_PLOT.zip") == 1


def test_regions_and_unknown_states(datamart, fetch):
    assert "no state 'XY'" in fetch("RI,XY")[2]
    assert not datamart.requests
    assert "AL_PLOT.zip" in fetch("east")[2]
    assert "AK_PLOT.zip" in fetch("all")[2]


def test_a_mirrors_password_is_never_shown_or_kept(datamart, tmp_path, cli):
    url = datamart.url.replace("//", "//forester:hunter2@")
    datamart.faults["RI_TREE.zip"] = [404]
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
    """`states` gives each state's number of visits in each year."""
    rows = [(s, y) for s, years in states.items() for y, n in years.items() for _ in range(n)]
    write_inventory(simulate_forest(len(rows), 10, 2).counts, folder)
    plots = pd.read_csv(folder / "XX_PLOT.csv")
    plots[["STATECD", "INVYR"]] = rows
    plots.to_csv(folder / "XX_PLOT.csv", index=False)
    return folder


def yearly(first, last, size=14):
    return dict.fromkeys(range(first, last + 1), size)


@pytest.mark.parametrize(
    ("states", "last"),
    [
        ({27: yearly(2010, 2020) | {9999: 14}}, 2020),
        ({27: yearly(2010, 2020) | {2021: 6, 2022: 2}}, 2020),
        ({27: yearly(2010, 2020) | {2021: 10}}, 2021),
        ({27: yearly(2010, 2020), 18: yearly(2010, 2018)}, 2018),
        ({27: yearly(2010, 2020), 15: {2004: 30, 2014: 30}}, 2020),
        ({66: {2002: 9, 2013: 16}}, 2013),
    ],
)
def test_latest_is_the_newest_complete_five_years(tmp_path, states, last):
    data = bd.read_fia(visits_by_year(tmp_path, states), years="Latest")
    assert json.loads(data.attrs["read_with"])["fia"]["years"] == [last - 4, last]
    window = bd.read_fia(tmp_path, years=(last - 4, last))
    recorded = json.loads(window.attrs["read_with"])
    recorded["fia"]["latest"] = True
    xr.testing.assert_identical(data, window.assign_attrs(read_with=json.dumps(recorded)))


def test_latest_in_rhode_island_and_in_a_change(shared):
    path = shared / "fia" / "RI_CSV.zip"
    assert np.unique(bd.read_fia(path, years="latest").year).tolist() == [*range(2014, 2019)]
    with pytest.raises(bd.InputError, match="latest years begin, in 2014"):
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
