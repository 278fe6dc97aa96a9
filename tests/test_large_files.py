"""The quick ways through a large FIA file give what the plain way gives, and refuse the same."""

import csv

import numpy as np
import pytest
import xarray as xr
from distributed import Client

import biodivdask as bd
from biodivdask.store.shards import ResultFiles

from .fia_tables import inventory, write

FORMS = {
    "plain": {},
    "quoted": {"quoting": csv.QUOTE_ALL},
    "Windows": {"lineterminator": "\r\n", "encoding": "cp1252"},
    "old Mac": {"lineterminator": "\r"},
    "semicolons": {"sep": ";", "decimal": ","},
    "UTF-16": {"sep": "\t", "encoding": "utf-16"},
}
STUDY = 'inputs = "."\nstore = "store"\n[groups]\nfunction = "biomass"\nmax_groups = 2\n'
STUDY += "replicates = 0\npermutations = 0\n"


def wide_tables(note):
    """Unused columns of every width lie between those that are used."""
    rng = np.random.default_rng(0)
    trees = [
        [
            {"SPCD": code, "DRYBIO_AG": rng.uniform(5, 900)}
            for code in rng.choice([316, 833, 12, 129], 10)
        ]
        for _ in range(30)
    ]
    tables = inventory(*({"trees": own[:5] * 2} for own in trees))
    tree = tables["TREE"]
    for number in range(80):
        cells = [rng.choice(["", "", "7", note, "x" * (number % 70)]) for _ in range(len(tree))]
        tree.insert(int(rng.integers(tree.shape[1] + 1)), f"UNUSED{number}", cells)
    return tables


@pytest.fixture
def as_large(monkeypatch):
    def start():
        monkeypatch.setattr("biodivdask.readers.fia.tables.LARGE_FILE", 0)
        monkeypatch.setattr("biodivdask.readers.files.narrowing.BLOCK_BYTES", 5000)
        monkeypatch.setattr("biodivdask.engine.extracts.RANGE", 40_000)

    return start


def through_a_study(folder, **options):
    (folder / "study.toml").write_text(STUDY)
    return bd.run_study(folder / "study.toml", **options)["data"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("note", ['hêtre, 5" up; leaning', "two\nlines"])
def test_a_large_file_gives_the_same_data(tmp_path, as_large, form, note):
    write(tmp_path, wide_tables(note), **FORMS[form])
    plain = bd.read_fia(tmp_path)
    assert plain.counts.sum() == 300
    as_large()
    xr.testing.assert_identical(bd.read_fia(tmp_path), plain)


@pytest.mark.parametrize("later", ["7", '6" up'])
def test_empty_lines_lose_no_row_and_repeat_none(tmp_path, as_large, later):
    file = write(tmp_path, wide_tables("a note")) / "RI_TREE.csv"
    rows = file.read_text().splitlines()
    rows[250] = rows[250].replace(",,", f",{later},", 1)
    file.write_text("\n".join(row + "\n" * (n % 30 == 29) for n, row in enumerate(rows)))
    plain = bd.read_fia(tmp_path)
    as_large()
    xr.testing.assert_identical(bd.read_fia(tmp_path), plain)


def test_an_ordinary_file_is_never_parsed_whole(tmp_path, as_large, monkeypatch):
    write(tmp_path, wide_tables('a "b", c'), lineterminator="\r\n")
    with (tmp_path / "RI_TREE.csv").open("ab") as file:
        file.write(b"\r\n\n")
    as_large()
    monkeypatch.delattr("biodivdask.readers.files.delimited.Delimited.batches")
    assert bd.read_fia(tmp_path).counts.sum() == 300


@pytest.mark.parametrize(("note", "in_ranges"), [("one, line", True), ("two\nlines" * 9, False)])
def test_a_study_reads_ranges_unless_they_would_cut_a_cell(tmp_path, as_large, note, in_ranges):
    plain = bd.read_fia(write(tmp_path, wide_tables(note)))
    as_large()
    data = through_a_study(tmp_path, workers=1)
    np.testing.assert_array_equal(data.counts, plain.counts)
    np.testing.assert_array_equal(data.biomass, plain.biomass)
    ranges = -(-(tmp_path / "RI_TREE.csv").stat().st_size // 40_000)
    assert (len(list(tmp_path.glob("store/shards/columns-*"))) == ranges + 2) == in_ranges


@pytest.mark.slow
def test_workers_read_the_ranges_and_save_them(tmp_path, as_large, monkeypatch, cluster):
    plain = bd.read_fia(write(tmp_path, wide_tables("a note")))
    as_large()
    monkeypatch.setattr("biodivdask.engine.extracts.WORTH_A_CLUSTER", 0)
    monkeypatch.setattr("biodivdask.engine.runner.LARGE_RESULT", 0)
    saved_here, save = [], ResultFiles.save
    monkeypatch.setattr(
        "biodivdask.store.shards.ResultFiles.save",
        lambda self, shard, arrays: (saved_here.append(shard), save(self, shard, arrays)),
    )
    with Client(cluster):
        np.testing.assert_array_equal(through_a_study(tmp_path).biomass, plain.biomass)
    assert len(list(tmp_path.glob("store/shards/columns-*"))) > 4
    assert saved_here
    assert not [name for name in saved_here if name.startswith("columns")]


FAULTS = {
    "cut": lambda rows: [*rows[:-1], rows[-1][:60]],
    "short": lambda rows: [*rows[:200], rows[200].replace(",,", ",", 1), *rows[201:]],
    "long": lambda rows: [*rows[:200], rows[200] + ",7", *rows[201:]],
    "short, then long": lambda rows: [
        *rows[:200],
        rows[200].replace(",,", ",", 1),
        rows[201] + ",7",
        *rows[202:],
    ],
    "a lone quote": lambda rows: [*rows[:200], rows[200].replace(",,", ',",', 1), *rows[201:]],
    "inches": lambda rows: [*rows[:200], rows[200].replace(",,", ',6" x, 7",', 1), *rows[201:]],
    "a return": lambda rows: [*rows[:200], rows[200].replace("xx", "x\rx", 1), *rows[201:]],
    "no number": lambda rows: [*rows[:200], rows[200].replace("6.018046", "six"), *rows[201:]],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_large_file_is_refused_in_the_same_words(tmp_path, as_large, fault):
    file = write(tmp_path, wide_tables("a note")) / "RI_TREE.csv"
    file.write_text("\n".join(FAULTS[fault](file.read_text().splitlines())))
    with pytest.raises(bd.InputError, match="RI_TREE") as plain:
        bd.read_fia(tmp_path)
    as_large()
    for read in bd.read_fia, through_a_study:
        with pytest.raises(bd.InputError) as large:
            read(tmp_path)
        assert str(large.value).partition(".csv")[2] == str(plain.value).partition(".csv")[2]
