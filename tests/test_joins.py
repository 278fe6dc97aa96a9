"""The plots' variables from a second table."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import biodivdask as bd

from .tables import WIDE

FUNCTIONS = "plot,mass,soil\nNA,-9999,wet\nother,1,dry\n01,2.5,dry\n"


def test_a_second_table_is_joined_by_name_and_the_unmatched_are_reported(read, tmp_path):
    (path := tmp_path / "sites.csv").write_text(FUNCTIONS.replace(",", ";").replace(".", ","))
    frame = pd.read_csv(io.StringIO(FUNCTIONS), dtype=str, keep_default_na=False)
    for join in {"join": path}, {"join": frame.rename(columns={"plot": "id"}), "join_on": "id"}:
        data = read(WIDE + "z,1,1,1\n", missing=-9999, **join)
        np.testing.assert_array_equal(data.mass, [2.5, np.nan, np.nan])
        assert (list(data.soil.values), list(data.unjoined_plot.values)) == (
            ["dry", "wet", ""],
            ["z"],
        )
        assert "with no plot, left out: 1 ('other')" in data.attrs["notes"]
    for content, other, message in [
        ("a,b\n0,1\n1,1\n0,1\n", FUNCTIONS, "never joined by position"),
        (WIDE, FUNCTIONS.replace("01", "1"), "spells '01' otherwise"),
        (WIDE, FUNCTIONS + "NA,1,wet\n", "Row 5 of the joined table repeats 'NA'"),
        (WIDE, FUNCTIONS.replace("plot", "site"), "--join-on"),
        (WIDE, FUNCTIONS.replace("soil", "T"), "Both tables have a column 'T'"),
    ]:
        path.write_text(other)
        with pytest.raises(bd.InputError, match=message):
            read(content, join=path)


def test_a_workbook_with_a_title_and_its_functions_on_another_sheet(tmp_path, cli):
    presence = pd.DataFrame((np.arange(1, 32)[:, None] >> np.arange(5)) % 2, columns=list("abcde"))
    presence.index = pd.Index(range(101, 132), name="Plot")
    functions = pd.DataFrame({"mass": 10 + 5 * presence["b"] + np.arange(31) / 40})
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        presence.to_excel(book, sheet_name="Sown", startrow=2, startcol=1)
        book.sheets["Sown"]["A1"] = "Our experiment"
        functions[::-1].to_excel(book, sheet_name="Harvest")
    command = ["groups", path, "--function", "mass", "--store", tmp_path, "--permutations=0"]
    assert "has the sheets 'Sown', 'Harvest'" in cli(*command)[2]
    assert cli(*command, "--sheet", "sown", "--join-sheet", "Harvest")[0] == 0
    expected = bd.fit_groups(presence.join(functions), "mass", permutations=0)
    xr.testing.assert_allclose(bd.open_run(tmp_path)["groups"].predicted, expected.predicted)


def test_a_transposed_table_is_joined_by_the_column_that_names_plots(read):
    sites = pd.DataFrame({"order": [1, 2], "plot": [2, 1], "mass": [20, 10]})
    data = read("species,1,2\na,1,0\nb,2,5\n", transpose=True, join=sites)
    assert data.mass.values.tolist() == [10, 20]
    with pytest.raises(bd.InputError, match="--join-on"):
        read("species,1,2\na,1,0\n", transpose=True, join=sites.rename(columns={"plot": "p"}))
