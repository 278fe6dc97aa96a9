"""FIA's files in each form, and damaged ones."""

import sqlite3
import zipfile
from contextlib import closing

import pandas as pd
import pytest
import xarray as xr

import biodivdask as bd

from .fia_tables import WINDOW, inventory, write


@pytest.mark.parametrize("form", ["folder", "files", "table zips", "sqlite", "zipped sqlite"])
def test_every_container_gives_the_same_data(shared, tmp_path, form):
    state = shared / "fia" / "GU_CSV.zip"
    with zipfile.ZipFile(state) as archive:
        files = [tmp_path / archive.extract(name, tmp_path) for name in archive.namelist()]
    source = {"folder": tmp_path, "files": files}.get(form)
    if "sqlite" in form:
        source = tmp_path / "FIADB #1?.db"
        with closing(sqlite3.connect(source)) as database:
            for file in files:
                table = pd.read_csv(file, dtype={"CN": str, "PLT_CN": str}).copy()
                table.to_sql(file.stem[3:].lower(), database)
        files = [source]
    if "zip" in form:
        source = [file.with_suffix(".zip") for file in files]
        for file, packed in zip(files, source, strict=True):
            with zipfile.ZipFile(packed, "w") as archive:
                archive.write(file, file.name)
    data = bd.read_fia(source, years=(2000, 2004))
    xr.testing.assert_allclose(
        data, bd.read_fia(state, years=(2000, 2004))[list(data)].reset_coords(drop=True)
    )


def test_states_join_in_any_order_and_releases_do_not_share_biomass(shared):
    files = [shared / "fia" / "RI_CSV.zip", shared / "fia" / "GU_CSV.zip"]
    data = bd.read_fia(files, years=(2000, 2012))
    xr.testing.assert_equal(data, bd.read_fia(*reversed(files), years=(2000, 2012)))
    guam = data.sel(plot=data.state == "GU")
    assert (guam.sizes["plot"], guam.counts.sum()) == (9, 337)
    assert guam.biomass.isnull().all()
    assert "different releases" in data.attrs["notes"]
    assert data.biomass.sel(plot=data.state == "RI").notnull().all()


def test_only_the_needed_columns_are_required(tmp_path):
    spare = ["LAT", "LON", "CONDPROP_UNADJ", "FORTYPCD", "TPA_UNADJ", "DRYBIO_AG"]
    tables = {name: t.drop(columns=spare, errors="ignore") for name, t in inventory({}).items()}
    data = bd.read_fia(write(tmp_path, tables))
    assert data.counts.sum() == 10
    assert data[["lat", "biomass", "basal_area", "forest_type"]].to_dataarray().isnull().all()
    with pytest.raises(bd.InputError, match="CONDPROP_UNADJ"):
        bd.read_fia(tmp_path, min_forested=0.5)


@pytest.mark.parametrize(
    "options",
    [{"sep": ";"}, {"sep": "\t"}, {"quoting": 1}, {"encoding": "utf-8-sig"}, {"na_rep": "NA"}],
)
def test_dialects_and_letter_case(tmp_path, options):
    tables = inventory({}, {"LAT": None})
    clean = bd.read_fia(write(tmp_path, tables))
    lower = {name: table.rename(columns=str.lower) for name, table in tables.items()}
    xr.testing.assert_equal(bd.read_fia(write(tmp_path, lower, **options)), clean)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("TREE", lambda t: t.drop(columns="SPCD"), "RI_TREE.csv has no column SPCD"),
        ("TREE", lambda t: t.assign(SPCD=None), "SPCD is empty"),
        ("TREE", lambda t: t.assign(DIA="ten"), "in DIA.*'ten'"),
        ("TREE", lambda t: t.assign(PLT_CN="1"), "TREE has no rows for the 2 forest plots"),
        ("TREE", lambda t: pd.concat([t, t]), "is repeated"),
        ("TREE", lambda t: t[:0], "no rows"),
        ("TREE", lambda t: t.assign(STATUSCD=2), "No plot passes the filter"),
        ("PLOT", lambda t: t.assign(CN="4.4E+17"), "rounded"),
        ("PLOT", lambda t: t.assign(INVYR=1999), "years run from 1999 to 1999"),
    ],
)
def test_bad_tables_are_named(tmp_path, name, damage, message):
    tables = inventory({}, {})
    write(tmp_path, tables | {name: damage(tables[name])})
    with pytest.raises(bd.InputError, match=message):
        bd.read_fia(tmp_path, years=WINDOW)


def test_a_state_without_one_of_its_tables_is_not_dropped_silently(tmp_path):
    write(write(tmp_path, inventory({})), inventory({}, state=27), "MN")
    (tmp_path / "MN_PLOT.csv").rename(tmp_path / "MN_PLOTGEOM.csv")
    with pytest.raises(bd.InputError, match=r"no PLOT table to go with .*MN_COND"):
        bd.read_fia(tmp_path)


def test_a_plot_table_that_was_cut_at_a_lines_end_is_refused(tmp_path):
    tables = inventory({}, {}, {})
    write(tmp_path, tables | {"PLOT": tables["PLOT"][:2]})
    with pytest.raises(bd.InputError, match="PLOT lacks 1 visits that COND has"):
        bd.read_fia(tmp_path)


def test_a_table_given_twice_is_not_counted_twice(tmp_path):
    write(tmp_path, inventory({}))
    with zipfile.ZipFile(tmp_path / "RI_TREE.zip", "w") as archive:
        archive.write(tmp_path / "RI_TREE.csv", "RI_TREE.csv")
    with pytest.raises(bd.InputError, match="both hold plot visit"):
        bd.read_fia(tmp_path)


@pytest.mark.parametrize("name", ["RI_CSV.zip", "RI.db"])
def test_a_broken_download_is_named(tmp_path, name):
    (tmp_path / name).write_text("<html>Service unavailable</html>")
    with pytest.raises(bd.InputError, match=f"Cannot read .*{name}"):
        bd.read_fia(tmp_path / name)
