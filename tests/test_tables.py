"""Tables in every layout, format and dialect."""

import csv
import gzip

import fsspec
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

import biodivdask as bd

from .tables import WIDE, assert_counts

EXPECTED = pd.DataFrame([[3, 0, 1], [0, 2, 5]], index=["01", "NA"], columns=["NA", "T", "007"])


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        (WIDE, {}),
        (WIDE.replace(",", ";"), {}),
        (WIDE.replace(",", "\t"), {}),
        (WIDE.replace(",", " , "), {}),
        (WIDE.replace("\n", "\r\n"), {}),
        (WIDE.replace("\n", ",\n"), {}),
        ("\n" + WIDE + "\n,,,\n  \n", {}),
        (WIDE.encode("utf-8-sig"), {}),
        (WIDE.encode("utf-16"), {}),
        ("NA,T,007,plot\n3,0,1,01\n0,2,5,NA\n", {}),
        (WIDE.replace("\n", "\r"), {}),
        ("Forêt\n".encode("cp1252") + WIDE.encode(), {}),
        ("My survey, 2020\nBy: me\n\n" + WIDE.replace(",", ";").replace(";3;", ";3,0;"), {}),
        ("My survey,,,\nDate:,2020,,\n" + WIDE, {"header": 3}),
        (",,,,\nTitle,,,,\n" + "".join(f",{line}\n" for line in WIDE.split()), {}),
        ("sep=;\n" + WIDE.replace(",", ";"), {}),
        (WIDE.removeprefix("plot,"), {}),
        (WIDE.removeprefix("plot,").replace(",", " "), {}),
        (WIDE.replace("1\n", "1,\n").replace("5\n", "5,\n"), {}),
        (WIDE.replace("007\n", "007,\n"), {}),
        ("plot,NA,T,007\n1,01,3,0,1\n2,NA,0,2,5\n", {}),
        (WIDE + "Total,3,2,6\n,x,,\n", {"drop": "Total,row 5"}),
        ("plot,species,n\n01,NA,3\n01,007,1\nplot,species,n\nNA,T,2\nNA,007,5\n", {"count": "n"}),
        ('plot,NA,T,007,note\n01,3,0,1,"two,\nlines"\nNA,0,2,5,\n', {"metadata": "note"}),
        (WIDE.replace(",0,", ",,"), {"blank": "zero"}),
        ("plot,NA,T,t.,007,007\n01,3,0,0,1,0\nNA,0,1,1,2,3\n", {"merge": "all"}),
        ("plot,NA,T,007\n01,3,0,1\nNA,0,2,1\nNA,0,0,4\n", {"merge": "NA"}),
        (
            "plot,old,T,older,007\n01,2,0,1,1\nNA,0,2,0,5\n",
            {"synonyms": {"older": "old", "old": "NA"}},
        ),
        (
            ",taxon,family,01,NA\n1,NA,x,3,0\n2,T,x,0,2\n3,007,y,1,5\n",
            {"transpose": True, "drop": "family"},
        ),
        (WIDE.replace(",3,", ",3.0,"), {"plot": "PLOT"}),
        ('"","plot","NA","T","007"\n"1","01",3,0,1\n"2","NA",0,2,5\n', {"plot": "plot"}),
        ("species,01,NA\nNA,3,0\nT,0,2\n007,1,5\n", {"transpose": True}),
        ("Site,Species,Count\n01,NA,3\n01,007,1\nNA,T,2\nNA,007,2\nNA,007,3\n", {}),
        (
            "n,s,p\n3,NA,01\n1,007,01\n2,T,NA\n5,007,NA\n",
            {"plot": "p", "species": "s", "count": "n"},
        ),
        ("plot,species\n" + "01,NA\n" * 3 + "01,007\n" + "NA,T\n" * 2 + "NA,007\n" * 5, {}),
    ],
)
def test_one_table_saved_in_many_ways(read, content, layout):
    assert_counts(read(content, **layout), EXPECTED)


def test_compressed_files_and_frames(tmp_path):
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(WIDE.encode()))
    for source in tmp_path / "table.csv.gz", EXPECTED, EXPECTED.reset_index(names="site"):
        assert_counts(bd.read_table(source), EXPECTED)
    unlabelled = EXPECTED.iloc[[0, 1, 1]].reset_index(drop=True)
    assert_counts(bd.read_table(unlabelled), unlabelled.rename(index=str))


def test_metadata_and_compound_plot_names(read):
    content = "site,year,mass g/m2,code,a,Y\nx,2010,1.5,007,1,2\nx,2011,NA,008,3,4\n"
    data = read(content, plot="site,year", metadata=["mass g/m2", "code"], keep="Y")
    assert list(data["plot"].values) == ["x-2010", "x-2011"]
    assert list(data.species.values) == ["a", "Y"]
    assert list(data.year.values) == [2010, 2011]
    assert list(data.code.values) == ["007", "008"]
    np.testing.assert_array_equal(data["mass g_m2"], [1.5, np.nan])


@pytest.mark.parametrize(
    ("cells", "separator"),
    [("A-B-C B", None), ('"A,B,C" B', None), ('"A + B+C+A" B', None), ("ABC B", "")],
)
def test_members_in_one_cell(read, cells, separator):
    first, second = cells.rsplit(" ", 1)
    data = read(f"mix,mass\n{first},2.5\n{second},1\n,0\n", members="mix", separator=separator)
    assert_counts(data, pd.DataFrame([[1, 1, 1], [0, 1, 0], [0, 0, 0]], list("123"), list("ABC")))
    assert data.mass.values.tolist() == [2.5, 1, 0]


def test_every_level_of_an_index_names_the_plots_and_rows_drop_by_those_names(trees):
    table = trees.set_axis(pd.MultiIndex.from_product([[*"xyz"], range(10)], names=["area", "v"]))
    named = trees.set_axis([f"{area}-{visit}" for area, visit in table.index])
    assert_counts(bd.read_table(table), named)
    assert_counts(bd.read_table(table, drop="x-3,area=z"), named[:20].drop("x-3"))


@pytest.mark.parametrize("label", ["ID", "Core", "site", "1e+05"])
def test_a_plot_named_like_a_header_is_a_plot(read, label):
    data = read(f"state,code\nMN,a\n{label},b\nWI,a\n", plot="state", species="code")
    assert_counts(data, pd.DataFrame([[1, 0], [0, 1], [1, 0]], ["MN", label, "WI"], ["a", "b"]))


def test_a_decimal_comma_leaves_what_was_saved_as_a_number(tmp_path):
    table = pd.DataFrame({"plot": [*"xy"], "a": [1, 2], "mass": [1.125, 2], "text": ["1.050", "2"]})
    table.to_excel(tmp_path / "t.xlsx", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    for source in table, tmp_path / "t.xlsx", tmp_path / "t.parquet":
        data = bd.read_table(source, metadata="mass,text", decimal=",")
        assert (data.mass.values.tolist(), data.text.values.tolist()) == ([1.125, 2], [1050, 2])
    table[["plot", "a"]].to_excel(tmp_path / "t.xlsx", index=False, header=False)
    with pytest.raises(bd.InputError, match="could be a header or a plot"):
        bd.read_table(tmp_path / "t.xlsx")


def test_matrices_and_arrays_fit_as_their_table_does(trees):
    expected = bd.fit_communities(trees, 2, 1).log_likelihood.item()
    for data in (
        sparse.coo_matrix(trees.to_numpy()),
        xr.DataArray(trees.to_numpy().T, dims=["species", "site"]),
        trees.astype(pd.SparseDtype(int, 0)),
    ):
        assert bd.fit_communities(data, 2, 1).log_likelihood.item() == expected


def labels(prefix):
    odd = st.text("ab0é ,;\"'=", min_size=1).map(f"{prefix}{{}}q".format)
    literal = st.sampled_from(["NA", "T", "F", "007", "1234567890123456789", "nan", "1e3", "None"])
    return st.lists(odd | literal, min_size=3, max_size=3, unique_by=lambda x: tuple(x.split()))


DIALECTS = st.fixed_dictionaries(
    {
        "sep": st.sampled_from(",;\t|"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    }
)


@given(
    arrays(int, (3, 3), elements=st.integers(0, 9)).filter(
        lambda a: a.any(0).all() & a.any(1).all()
    ),
    labels("p"),
    labels("s"),
    DIALECTS,
    st.sampled_from(["", "Survey of 2020\n\n", "Forêt, north; 2020\nby me\n"]),
    st.sampled_from(["csv", "txt.gz", "tsv.bz2", "csv.xz", "xlsx", "parquet"]),
    st.booleans(),
)
def test_any_table_reads_back_in_every_layout_and_dialect(
    tmp_path_factory, counts, plots, species, dialect, title, suffix, as_floats
):
    table = pd.DataFrame(counts, pd.Index(plots, name="Plot"), pd.Index(species, name="SPECIES"))
    cells, path = table.stack(), tmp_path_factory.mktemp("tables") / f"table.{suffix}"
    present = cells[cells > 0].reset_index(level=1)["SPECIES"]
    for saved, layout, expected in (
        (table, {}, table),
        (table.T, {"transpose": True}, table),
        (cells.to_frame("count"), {}, table),
        (present.repeat(cells[cells > 0].to_numpy()).to_frame(), {"species": "species"}, table),
        (
            present.groupby("Plot").agg("+".join).to_frame("mix"),
            {"members": "mix", "separator": "+"},
            table > 0,
        ),
    ):
        if as_floats:
            saved = saved.astype(dict.fromkeys(saved.select_dtypes("number"), float))
        if suffix == "xlsx":
            saved.to_excel(path, startrow=title.count("\n"))
        elif suffix == "parquet":
            saved.to_parquet(path)
        else:
            text = saved.to_csv(decimal=".,"[dialect["sep"] == ";"], **dialect)
            with fsspec.open(path, "wb", compression="infer") as file:
                file.write((title + text).encode(dialect["encoding"]))
        assert_counts(bd.read_table(path, **layout), expected)
