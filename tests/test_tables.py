import csv
import gzip
import io
import zipfile
from pathlib import Path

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


def test_metadata_and_compound_plot_names(read):
    content = "site,year,mass g/m2,code,a,Y\nx,2010,1.5,007,1,2\nx,2011,NA,008,3,4\n"
    data = read(content, plot="site,year", metadata=["mass g/m2", "code"], keep="Y")
    assert list(data["plot"].values) == ["x-2010", "x-2011"]
    assert list(data.species.values) == ["a", "Y"]
    assert list(data.year.values) == [2010, 2011]
    assert list(data.code.values) == ["007", "008"]
    np.testing.assert_array_equal(data["mass g_m2"], [1.5, np.nan])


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


@pytest.mark.parametrize(
    ("cells", "separator"),
    [("A-B-C B", None), ('"A,B,C" B', None), ('"A + B+C+A" B', None), ("ABC B", "")],
)
def test_members_in_one_cell(read, cells, separator):
    first, second = cells.rsplit(" ", 1)
    data = read(f"mix,mass\n{first},2.5\n{second},1\n,0\n", members="mix", separator=separator)
    assert_counts(data, pd.DataFrame([[1, 1, 1], [0, 1, 0], [0, 0, 0]], list("123"), list("ABC")))
    assert data.mass.values.tolist() == [2.5, 1, 0]


@pytest.fixture
def trees():
    counts = np.random.default_rng(0).poisson(2, (30, 8))
    return pd.DataFrame(
        counts, pd.Index([f"p{n}" for n in range(30)], name="plot"), list("abcdefgh")
    )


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


def test_a_transposed_table_is_joined_by_the_column_that_names_plots(read):
    sites = pd.DataFrame({"order": [1, 2], "plot": [2, 1], "mass": [20, 10]})
    data = read("species,1,2\na,1,0\nb,2,5\n", transpose=True, join=sites)
    assert data.mass.values.tolist() == [10, 20]
    with pytest.raises(bd.InputError, match="--join-on"):
        read("species,1,2\na,1,0\n", transpose=True, join=sites.rename(columns={"plot": "p"}))


def test_repeats_are_kept_apart_on_request_and_presence_stays_presence(read):
    data = read("plot,a,a,A\nx,1,2,3\nx,4,5,6\n", keep="a,x")
    assert_counts(data, pd.DataFrame([[1, 2, 3], [4, 5, 6]], ["x", "x (2)"], ["a", "a (2)", "A"]))
    assert read("plot,a,A,b\nx,1,1,0\n", merge="a").counts.values.tolist() == [[1, 0]]


def test_cover_is_refused_for_communities_and_is_presence_for_groups(trees, read):
    long = trees.stack().rename_axis(["plot", "species"])
    for data in (
        bd.read_table(trees * 5),
        read((trees.astype(str) + "%").to_csv()),
        read(long.to_csv(header=["Cover (%)"]), count="Cover (%)"),
    ):
        with pytest.raises(bd.InputError, match="looks like cover"):
            bd.fit_communities(data, 1, 1)
        tree = bd.fit_groups(data, "total", permutations=0, replicates=0)
        np.testing.assert_array_equal(tree.presence, trees > 0)
    assert bd.fit_communities(bd.read_table(trees * 5, individuals=True), 1, 1).converged.all()


def test_synonyms_and_filters_are_reported_by_inspect_and_stored(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("plot,soil,a,b,old,rare\nx,wet,5,1,2,0\ny,,0,4,3,0\nz,dry,1,0,0,9\n")
    Path("names.csv").write_text("Accepted;Synonym\nb;old\nc;unused\n")
    flags = ["t.csv", "--metadata=soil", "--synonyms=names.csv", "--min-plots=2", "--min-total=2"]
    status, report, _ = cli("inspect", *flags)
    assert status == 0
    for words in (
        "('old as b')",
        "2 plots and 2 species, with a total of 15",
        "b 10, a 5.",
        "soil: text, 'wet'; missing on 1 plots",
        "Rare species: 'rare'",
        "Small plots: 'z'",
        "suits both",
    ):
        assert words in report
    summary = cli("communities", *flags, "--store=s", "--k=1", "--intervals=none", "--workers=1")[1]
    assert "Species in fewer than 2 plots left out: 1 ('rare')" in summary
    assert report.startswith(bd.open_run("s")["data"].attrs["report"])


def test_fia_takes_synonyms_and_filters(shared):
    whole = bd.read_fia(shared / "fia" / "RI_CSV.zip").counts.to_pandas()
    data = bd.read_fia(shared / "fia" / "RI_CSV.zip", synonyms={837: 833}, min_plots=5)
    whole["833"] += whole.pop("837")
    assert_counts(data, whole.loc[:, (whole > 0).sum() >= 5])


def test_matrices_and_arrays_fit_as_their_table_does(trees):
    expected = bd.fit_communities(trees, 2, 1).log_likelihood.item()
    for data in (
        sparse.coo_matrix(trees.to_numpy()),
        xr.DataArray(trees.to_numpy().T, dims=["species", "site"]),
        trees.astype(pd.SparseDtype(int, 0)),
    ):
        assert bd.fit_communities(data, 2, 1).log_likelihood.item() == expected


def test_what_is_past_a_limit_is_refused(tmp_path, trees):
    with pytest.raises(bd.InputError, match="2,000,000 species, and the limit is 1,000,000"):
        bd.fit_communities(sparse.csr_array((5, 2_000_000)))
    with pytest.raises(bd.InputError, match="60,000 fits"):
        bd.fit_communities(sparse.eye_array(60) * 2, "1:60", 1000)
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


def years(*numbers):
    return {"metadata": ["block", "sown_richness", *(f"biomass_{year}" for year in numbers)]}


FUNCTION, PLACE = {"metadata": "function"}, "lon,lat,basal_area"


@pytest.mark.parametrize(
    ("file", "layout", "shape", "total"),
    [
        ("portal_counts", {"join": "portal_samples"}, (436, 21), 25_963),
        ("portal_counts_adjusted", {}, (436, 21), 26_540),
        ("portal_published_phi", {"transpose": True}, (4, 21), 4),
        ("portal_published_theta", {}, (436, 4), 436),
        ("bci_counts", {"join": "bci_sites"}, (50, 225), 21_457),
        ("mite_counts", {"join": "mite_sites"}, (70, 35), 9_800),
        (
            "costa_rica_trees_long",
            {"plot": "site,year", "join": "costa_rica_sites"},
            (110, 321),
            122_391,
        ),
        ("costa_rica_trees_long", {"plot": "subplot,year"}, (10_993, 321), 122_391),
        ("microbiome_counts_long", {}, (2179, 2699), 347_980_987),
        ("utah_trees_presence", {}, (386, 13), None),
        ("bbs_detections", {"join": "bbs_sites"}, (3080, 383), 710_702),
        ("langenheder_xylose_48h", {"metadata": "oxidation"}, (63, 6), 6 * 32),
        ("cedar_creek_biomass", {"metadata": "y2004,y2005,y2006"}, (91, 16), None),
        ("jena_biomass", years(2003, *range(2005, 2025)), (76, 60), None),
        ("clark_butyrate", FUNCTION, (1562, 25), None),
        ("kuebbing_biomass", FUNCTION, (281, 8), None),
        ("ghedini_phytoplankton", FUNCTION, (51, 5), None),
        ("east_counts_1223x42", {"metadata": PLACE}, (1223, 42), None),
        ("east_counts_1617x98", {}, (1617, 98), 157_859),
        ("east_density_9149x263", {"metadata": f"{PLACE},standAge"}, (9149, 263), None),
        (
            "south_biomass_46711x20",
            {"plot": "PLT_CN", "metadata": "pltID,YEAR,LON,LAT"},
            (46_711, 20),
            None,
        ),
    ],
)
def test_real_tables_read_to_their_shapes_and_totals(shared, file, layout, shape, total):
    def path(name):
        return next(shared.rglob(f"{name}.csv*"))

    data = bd.read_table(
        path(file), **layout | ({"join": path(layout["join"])} if "join" in layout else {})
    )
    total = total or pd.read_csv(path(file))[data.species.values].sum().sum()
    assert (data.counts.shape, data.counts.sum().item()) == (shape, pytest.approx(total, abs=1e-2))
    assert "unjoined_plot" not in data.coords
    if "metadata" in layout:
        with pytest.raises(bd.InputError, match="--metadata"):
            bd.read_table(path(file))


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ("portal_samples", "do not look like species: 'date'"),
        ("costa_rica_sites", "not a number"),
        ("bci_sites", "do not look like species: 'UTM.EW'"),
        ("mite_sites", "do not look like species: 'x'"),
        ("bbs_sites", "do not look like species: 'latitude'"),
        ("microbiome_taxa", "species column"),
        ("cedar_creek_functclust", "not a number"),
    ],
)
def test_real_tables_that_hold_no_community_are_refused(shared, file, reason):
    with pytest.raises(bd.InputError, match=reason):
        bd.read_table(shared / "community" / f"{file}.csv")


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
