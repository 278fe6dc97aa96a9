"""The files of R, BIOM and Darwin Core, and workbooks and tables of awkward sizes."""

import subprocess
import sys
import zipfile

import biom
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata

import biodivdask as bd

from .support import PROJECT
from .tables import assert_counts

TERMS = "http://rs.tdwg.org/dwc/terms"


def test_the_tables_of_r(trees, tmp_path):
    counts = trees.set_axis(pd.Index(list(trees.index), object)).astype(float)
    soils = pd.DataFrame({"soil": pd.Categorical(["sand", "clay"] * 15)}, counts.index)
    rdata.write_rds(tmp_path / "trees.rds", counts)
    assert_counts(bd.read_table(tmp_path / "trees.rds"), trees)
    rdata.write_rda(
        path := tmp_path / "all.RData", {"woods": {"abund": counts}, "env": soils[::-1]}
    )
    with pytest.raises(bd.InputError, match=r"has the tables 'woods\$abund', 'env'"):
        bd.read_table(path)
    data = bd.read_table(path, sheet="woods$abund", join_sheet="env", where="soil=clay")
    assert_counts(data, trees[1::2])


def test_the_days_and_times_of_r():
    path = PROJECT / "tests" / "cases" / "times.rds"
    for column in "day", "moment":
        data = bd.read_table(path, bin=f"{column}=month")
        assert data.counts.sum("species").to_series().to_dict() == {
            "2020-04-01": 1,
            "2020-05-01": 2,
        }


def test_a_matrix_of_r():
    data = bd.read_table(
        rdata.TESTDATA_PATH / "generated" / "test_named_matrix__xdr__version_3.rds"
    )
    assert data.counts.values.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert data["plot"].values.tolist() == ["dim0_0", "dim0_1"]


@pytest.mark.parametrize("as_json", [True, False])
def test_biom_with_its_taxonomy_and_samples(tmp_path, as_json):
    table = biom.Table(
        np.array([[5, 0, 0], [1, 2, 0], [0, 4, 0]]),
        ["o1", "o2", "o3"],
        ["gut", "skin", "blank"],
        [{"taxonomy": ["k__Bacteria", f"p__{name}"]} for name in "AAB"],
        [{"pH": ph, "species": "mouse"} for ph in ("6.5", "5", "7")],
    )
    if as_json:
        (tmp_path / "t.biom").write_text(table.to_json("a test"))
    else:
        with h5py.File(tmp_path / "t.biom", "w") as file:
            table.to_hdf5(file, "a test")
    data = bd.read_table(tmp_path / "t.biom", rank="phylum")
    assert data.counts.to_pandas().to_dict("list") == {"A": [6, 2, 0], "B": [0, 4, 0]}
    assert data["pH"].values.tolist() == [6.5, 5, 7]


def test_a_darwin_core_archive_of_events_and_their_occurrences(tmp_path):
    def field(index, term):
        return f'<field index="{index}" term="{TERMS}/{term}"/>'

    with zipfile.ZipFile(path := tmp_path / "survey.zip", "w") as archive:
        archive.writestr(
            "meta.xml",
            f'<archive xmlns="http://rs.tdwg.org/dwc/text/"><core rowType="{TERMS}/Event" '
            'fieldsEnclosedBy="&quot;"><files><location>event.csv</location></files><id index="0"/>'
            f'{field(1, "locationID")}<field term="{TERMS}/country" default="Peru"/></core>'
            f'<extension rowType="{TERMS}/Occurrence" fieldsTerminatedBy="\\t" '
            'ignoreHeaderLines="1"><files><location>seen.txt</location></files><coreid index="0"/>'
            f"{field(2, 'scientificName')}{field(1, 'individualCount')}</extension></archive>",
        )
        archive.writestr("event.csv", 'e1,"lake, east"\ne2,bog\ne3,fen\n')
        archive.writestr("seen.txt", "id\tn\tname\ne2\t3\tRana\ne1\t2\tBufo\ne2\t1\tBufo\n")
    data = bd.read_table(path, plot="locationID")
    places = ["bog", "lake, east", "fen"]
    assert_counts(data, pd.DataFrame([[1, 3], [2, 0], [0, 0]], places, ["Bufo", "Rana"]))
    assert data["country"].values.tolist() == ["Peru"] * 3


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t.rds", "as a file of R"),
        ("t.biom", "as BIOM"),
        ("t.qza", "QIIME 2 artifact.*qiime tools export"),
        ("t.accdb", "Access database"),
    ],
)
def test_a_damaged_or_foreign_file_is_named(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"\x1f\x8bnothing")
    with pytest.raises(bd.InputError, match=message):
        bd.read_table(tmp_path / name)


def test_a_workbook_is_what_its_user_sees(trees, tmp_path):
    trees.to_excel(path := tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(path)
    book.active["XFD1048576"].number_format = "0.0"
    book.create_sheet("blank")["B2"] = " "
    (hidden := book.create_sheet("lists")).append(["oak", "ash"])
    hidden.sheet_state = "hidden"
    book.save(path)
    assert_counts(bd.read_table(path), trees)


@pytest.mark.slow
def test_a_stray_cell_and_a_very_wide_table_take_under_a_gigabyte(tmp_path):
    counts = np.random.default_rng(0).poisson(0.5, (5, 300_000))
    rows = [f"p{n}," + ",".join(map(str, row)) for n, row in enumerate(counts)]
    header = "plot," + ",".join(f"otu{n}" for n in range(300_000))
    (wide := tmp_path / "wide.csv").write_text("\n".join([header, *rows]))
    code = (
        "import sys, biodivdask as bd\n"
        "print(*(int(bd.read_table(path).counts.sum()) for path in sys.argv[1:]))\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    stray = PROJECT / "tests" / "cases" / "stray_cell.xlsx"
    *totals, kilobytes = subprocess.check_output([sys.executable, "-c", code, stray, wide]).split()
    assert list(map(int, totals)) == [15, counts.sum()]
    assert int(kilobytes) < 1_000_000
