import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import biodivdask as bd

WIDE = "plot,NA,T,007\n01,3,0,1\nNA,0,2,5\n"
EXPECTED = pd.DataFrame([[3, 0, 1], [0, 2, 5]], index=["01", "NA"], columns=["NA", "T", "007"])


@pytest.fixture
def read(tmp_path):
    def read(content, **layout):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bd.read_table(path, **layout)

    return read


def assert_counts(data, expected):
    assert data.counts.shape == expected.shape
    found = data.counts.sel(plot=list(expected.index), species=list(expected.columns))
    np.testing.assert_array_equal(found, expected)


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


@pytest.mark.parametrize("name", ["Unnamed: 0", "stand", "PLT_CN"])
def test_a_frames_numeric_labels_are_never_a_species(name):
    frame = pd.DataFrame({name: range(101, 113), "a": 2, "b": 3})
    data = bd.read_table(frame)
    assert (list(data.species.values), data["plot"].values[0]) == (["a", "b"], "101")
    with pytest.raises(bd.InputError, match="--plot"):
        bd.read_table(frame[::-1].set_axis(["stand", "a", "b"], axis=1))


@pytest.mark.parametrize(
    ("content", "layout", "message"),
    [
        ("", {}, "is empty"),
        ("plot,a,b\n", {}, "no rows"),
        ("My survey\n" + WIDE, {}, "title"),
        ("My survey,,,\n" + WIDE, {}, "title"),
        ("a,b\nx,1,2\ny,3,4\n", {}, "a name for every column"),
        (WIDE.encode("utf-16"), {}, "UTF-8"),
        ("plot,a\né,2\n".encode("cp1252"), {}, "UTF-8"),
        ("plot,a,b\nx,1,\n", {}, "'b' of plot 'x' is empty"),
        ("plot,a,b\nx,1,NA\n", {}, "empty or NA"),
        ("plot,a,b\nx,1,-2\n", {}, "negative"),
        ("plot,a,b\n,1,2\n", {}, "has no plot"),
        ("plot,a,a\nx,1,2\n", {}, "'a' is repeated"),
        ("plot,Acer,acer\nx,1,2\n", {}, "differ only in case"),
        ("plot,species,count\nA1,a,5\na1,b,2\n", {}, "plots 'A1', 'a1' differ only in case"),
        ("plot,species,count\nx,Acer,5\ny,Acer.,2\n", {}, "differ only in case"),
        ("plot;a;b\nx;1.000;2\ny;7;2\n", {}, "thousands"),
        ("plot,a,b\nx,1,2\nx,3,4\n", {}, "'x' is repeated"),
        ("a,b,c\n1,2,3\n4,5,6\n", {}, "--plot"),
        ("plot,Year,a\nx,2010,2\n", {}, "do not look like species: 'Year'"),
        ("plot,sample_year,elev_ft,a\nx,2010,9,2\n", {}, "'sample_year', 'elev_ft'"),
        ("plot,a,S,Total_abundance\nx,4,1,4\n", {}, "looks like a total"),
        ("plot,Unnamed: 0,a\nx,0,4\n", {}, "row numbers"),
        ("plot,a,b,Total\nx,1,2,3\n", {}, "'Total' looks like a total"),
        ("plot,a,b,c,d\nw,1,2,3,4\nx,1,0,0,2\ny,2,2,0,0\nall,4,4,3,6\n", {}, "'all' looks like"),
        ("plot,species,n\nx,a,5\n", {"plot": "plot"}, "--count"),
        ("species,n\na,5\nb,7\n", {}, "'n' could hold counts"),
        ("Scientific name,x,y\na,1,5\n", {}, "--transpose"),
        ("species,x,y\na,1,5\n", {}, "--transpose"),
        ("plot,species,count\nx,a,5\nx,a,-2\n", {}, "negative"),
        ("plot,species,count,soil\nx,a,5,wet\nx,b,2,dry\n", {"metadata": "soil"}, "varies"),
        (WIDE, {"plot": "site"}, "no column 'site'"),
        (WIDE, {"plots": "plot"}, "Did you mean plot"),
    ],
)
def test_doubtful_tables_get_a_message_that_names_the_cause(read, content, layout, message):
    with pytest.raises(bd.InputError, match=message):
        read(content, **layout)


def test_metadata_and_compound_plot_names(read):
    content = "site,year,mass g/m2,code,a,Y\nx,2010,1.5,007,1,2\nx,2011,NA,008,3,4\n"
    data = read(content, plot="site,year", metadata=["mass g/m2", "code"], keep="Y")
    assert list(data["plot"].values) == ["x-2010", "x-2011"]
    assert list(data.species.values) == ["a", "Y"]
    assert list(data.year.values) == [2010, 2011]
    assert list(data.code.values) == ["007", "008"]
    np.testing.assert_array_equal(data["mass g_m2"], [1.5, np.nan])


@pytest.mark.parametrize(
    ("file", "layout", "shape", "total"),
    [
        ("community/portal_counts.csv", {}, (436, 21), 25_963),
        ("community/bci_counts.csv", {}, (50, 225), 21_457),
        ("community/mite_counts.csv", {}, (70, 35), 9_800),
        ("community/costa_rica_trees_long.csv", {"plot": "site,year"}, (110, 321), 122_391),
        ("community/microbiome_counts_long.csv", {}, (2179, 2699), 347_980_987),
        ("fia/matrices/east_counts_1617x98.csv.gz", {}, (1617, 98), 157_859),
    ],
)
def test_published_shapes_and_totals(shared, file, layout, shape, total):
    counts = bd.read_table(shared / file, **layout).counts
    assert (counts.shape, counts.sum()) == (shape, total)


LABELS = st.lists(
    st.text("ab0é ,;\"'=", min_size=1).map("p{}q".format),
    min_size=3,
    max_size=3,
    unique_by=lambda label: tuple(label.split()),
)


@given(arrays(int, (3, 3), elements=st.integers(0, 10**9)), LABELS, LABELS, st.sampled_from(",;\t"))
def test_any_table_reads_back_in_every_layout(tmp_path_factory, counts, plots, species, sep):
    table = pd.DataFrame(counts, pd.Index(plots, name="plot"), pd.Index(species, name="species"))
    path = tmp_path_factory.mktemp("tables") / "table.csv"
    for saved, layout in (
        (table, {}),
        (table.T, {"transpose": True}),
        (table.stack().rename("count"), {}),
    ):
        saved.to_csv(path, sep=sep)
        assert_counts(bd.read_table(path, **layout), table)
