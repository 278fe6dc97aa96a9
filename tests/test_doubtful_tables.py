"""Where the reader stops, and the flags that settle it."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import biodivdask as bd

from .tables import WIDE, assert_counts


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
        ("plot,,b\nx,1,2\ny,3,4\n", {}, "Row 1 .* leaves column 2 unnamed"),
        ("x,1,2\ny,3,4\n", {}, "could be a header or a plot"),
        ("plot,a,b\nx,1,2\ny,1,2\nSource: me\n", {}, "Row #4"),
        ("T\n\nplot,a,b\nx,1,2\n  \n\ny,1,two\n", {}, "Row 7: column 'b' of plot 'y' holds 'two'"),
        ("species,x,y\na,1,5\nb,?,1\n", {"transpose": True}, "Row 3: column 'b' of plot 'x'"),
        (WIDE.encode("utf-16-le"), {}, "--encoding"),
        ('plot,a,b\nx,"1,050",2\n', {}, "for thousands or decimals"),
        ("plot,a,b\nx,1,2\n,4,6\n", {}, 'Row 3 has no plot .* --drop "row 3"'),
        ("plot,species\n1.2E+15,a\n1.2E+15,b\n", {}, "may have been rounded"),
        ("plot,mix\nx,1.3\ny,2\n", {"members": "mix"}, "a spreadsheet may have made"),
        ("plot,mix\nx,AB\ny,C\n", {"members": "mix"}, "--separator"),
        ("plot,species\nx,A-B\ny,A\nz,B-C\nw,A-C\n", {}, "one species or several"),
        ("plot,a\nx,\uff12\n", {}, "not a number"),
        ('plot,species\nx,a\ny,"\nz,b\nw,"\nv,a\n', {}, "quotation mark .* in row 3"),
        ('plot\tspecies\nx\ta\ny\t"b\nz\tb\n', {}, "quotation mark .* in row 3"),
        ("plot,mix\nx,A-B\ny,A/C\n", {"members": "mix"}, "--separator"),
        ("plot,species\n1,3\n3,2\n2,2\n", {"drop": "3"}, 'Say which, as in --drop "species=3"'),
        ("a,1,5\nb,0,2\n", {"transpose": True}, "could be a header or a species"),
        ("species,ID,x\na,17,5\nb,4,1\n", {"transpose": True}, "'ID' does not look like a plot"),
        ("species,v,x\na,1999,5\nb,2004,1\n", {"transpose": True}, "'v' does not look like"),
        ("dose,a,b\n0,1,2\n0,3,1\n5,0,4\n", {}, "'dose' could hold counts"),
        ("plot,a,b,TotalAbund\nx,1,2,3\n", {}, "'TotalAbund' looks like a total"),
        ("plot,a,b,nSpecies\nx,1,2,2\n", {}, "do not look like species: 'nSpecies'"),
        (WIDE, {"drop": "nothing"}, "no row, and no column"),
        (WIDE, {"sheet": "one"}, "applies to workbooks"),
        (WIDE, {"encoding": "klingon"}, "no such encoding"),
        (WIDE, {"synonyms": {"NA": "T", "T": "NA"}}, "in a circle"),
        (WIDE, {"synonyms": {"t": "NA"}}, "another case"),
        (WIDE, {"min_plots": 3}, "no others remain"),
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


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda t: 2001 + t["a"], "years"),
        (lambda t: np.arange(30), "row numbers"),
        (lambda t: 310 + 40 * t["a"], "elevation"),
        (lambda t: 8, "effort"),
        (lambda t: 44.5 + t["a"] / 100, "whole numbers"),
        (lambda t: t["a"] - 90, "negative"),
        (lambda t: (t > 0).sum(axis=1), "number of species"),
        (lambda t: t.sum(axis=1), "total"),
    ],
)
def test_a_column_that_is_no_species_is_known_by_its_values(trees, column, message):
    table = trees.assign(V=column(trees))
    with pytest.raises(bd.InputError, match=f"{message}.*'V'|'V'.*{message}"):
        bd.read_table(table)
    for flag in "metadata", "drop":
        assert_counts(bd.read_table(table, **{flag: "V"}), trees)
    if message != "negative":
        assert_counts(bd.read_table(table, keep="V"), table)


def test_a_total_and_a_richness_do_not_hide_each_other(trees):
    table = trees.assign(N=trees.sum(axis=1), S=(trees > 0).sum(axis=1))
    for drop, message in ([], "number of species: 'S'"), (["S"], "'N' looks like a total"):
        with pytest.raises(bd.InputError, match=message):
            bd.read_table(table, drop=drop)


def test_repeats_are_kept_apart_on_request_and_presence_stays_presence(read):
    data = read("plot,a,a,A\nx,1,2,3\nx,4,5,6\n", keep="a,x")
    assert_counts(data, pd.DataFrame([[1, 2, 3], [4, 5, 6]], ["x", "x (2)"], ["a", "a (2)", "A"]))
    assert read("plot,a,A,b\nx,1,1,0\n", merge="a").counts.values.tolist() == [[1, 0]]


def test_cover_is_amounts_for_communities_and_is_presence_for_groups(trees, read):
    long = trees.stack().rename_axis(["plot", "species"])
    for data in (
        bd.read_table(trees * 5),
        read((trees.astype(str) + "%").to_csv()),
        read(long.to_csv(header=["Cover (%)"]), count="Cover (%)"),
    ):
        assert bd.fit_communities(data, 1, 1).attrs["model"] == "amounts"
        for model in "clumped", "independent":
            with pytest.raises(bd.InputError, match="looks like cover"):
                bd.fit_communities(data, 1, 1, model=model)
        tree = bd.fit_groups(data, "total", permutations=0, replicates=0)
        np.testing.assert_array_equal(tree.presence, trees > 0)
    counted = bd.fit_communities(bd.read_table(trees * 5, individuals=True), 1, 1)
    assert (counted.attrs["model"], counted.converged.all()) == ("clumped", True)


def test_what_is_past_a_limit_is_refused(tmp_path, trees):
    with pytest.raises(bd.InputError, match="2,000,000 species, and the limit is 1,000,000"):
        bd.fit_communities(sparse.csr_array((5, 2_000_000)))
    with pytest.raises(bd.InputError, match="60,000 fits"):
        bd.fit_communities(sparse.csr_array(np.eye(60) + 1), "1:60", 1000)
    with pd.ExcelWriter(tmp_path / "stray.xlsx") as book:
        trees.to_excel(book)
        book.sheets["Sheet1"]["XFD1000000"] = 1
    with pytest.raises(bd.InputError, match="Up to XFD1000000"):
        bd.read_table(tmp_path / "stray.xlsx")
    with zipfile.ZipFile(tmp_path / "huge.zip", "w") as archive:
        archive.writestr("RI_TREE.csv", "a,b")
        archive.infolist()[0].file_size = 10**13
    with pytest.raises(bd.InputError, match="bytes unpacked"):
        bd.read_fia(tmp_path / "huge.zip")
