"""Files in the shapes that the field's tools give them. Each kind has a file, and a second case."""

import shlex
import shutil

import pytest

import biodivdask as bd

from .support import PROJECT
from .tables import as_advised, size_and_total

CASES = PROJECT / "tests" / "cases"
GBIF = {"plot": "locationID", "count": "individualCount"}
WOODS = [f"p{n},{n % 7},{3 * n % 11},{5 * n % 13 * 2},{n % 4 * 7}" for n in range(1, 25)]
TREES = 24, 4, sum(int(cell) for row in WOODS for cell in row.split(",")[1:])


def woods(name=None, value=None, first_row=None):
    """24 plots of four species, perhaps with another column, or a row above them."""
    rows = [row + (f",{value(n, row)}" if name else "") for n, row in enumerate(WOODS)]
    header = "plot,oak,pine,ash,elm" + (f",{name}" if name else "")
    return "\n".join(filter(None, [header, first_row, *rows]))


def row_total(n, row):
    return sum(map(int, row.split(",")[1:])) + (n in (3, 9))


@pytest.fixture
def source(case, tmp_path):
    if "\n" not in case:
        return CASES / case
    (tmp_path / "table.txt").write_text(case)
    return tmp_path / "table.txt"


@pytest.mark.parametrize(
    ("case", "flags", "expected"),
    [
        ("blank_beside_count.csv", {"blank": "missing"}, (2, 2, 514)),
        ("plot,a,b\nx,7,1\nx,NA,2\ny,1,1\n", {"blank": "missing", "merge": "x"}, (2, 2, 12)),
        ("biom_export.tsv", {}, (3, 5, 56)),
        ("Feature ID\ts1\ts2\ttaxonomy\nf1\t1\t2\tk__A; p__B\nf2\t0\t4\tk__A\n", {}, (2, 2, 7)),
        ("genus_and_epithet.csv", {"plot": "plot"}, (3, 5, 23)),
        ("site,Genus,Species\nx,Salix,alba\nx,Abies,alba\ny,Salix,alba\n", {}, (2, 2, 3)),
        ("biotime_like.csv", {"plot": "PLOT", "count": "sum.allrawdata.ABUNDANCE"}, (3, 5, 28)),
        (
            "p,g,e,n\nx,Poa,sp,1\nx,Carex,sp,2\n",
            {"plot": "p", "species": "g,e", "count": "n"},
            (1, 2, 3),
        ),
        ("na_species_from_r.csv", {"missing": "NA"}, (3, 2, 4)),
        ("plot,species,count\nx,none,0\ny,vole,2\nz,None,\n", {"missing": "none"}, (1, 1, 2)),
        ("plot,species\nx,DM\nx,NA\ny,PP\n", {}, (2, 3, 3)),
        ("empty_traps.csv", {}, (3, 2, 10)),
        ("trap,species\nt1,\nt2,vole\nt2,vole\nt3,\n", {}, (1, 1, 2)),
        ("kraken_mpa.tsv", {"transpose": True}, (3, 3, 54)),
        ("clade_name\tu\tv\nk__A\t9\t5\nk__A|p__B\t6\t1\nk__A|p__C\t2\t4\n", {}, (2, 2, 13)),
        ("clade_name\tu\tv\nk__A\t1\t0\nk__A|p__B\t6\t1\nk__A|p__C\t2\t4\n", {}, (2, 3, 14)),
        ("rownames_spe.csv", {"join": CASES / "rownames_env.csv"}, (4, 3, 30)),
        (
            ",oak,elm\n3,1,2\n1,0,5\n4,2,2\n2,1,0\n",
            {"join": CASES / "rownames_env.csv"},
            (4, 2, 13),
        ),
        ("braun_blanquet.csv", {"metadata": "yield"}, (5, 4, 143.7)),
        ("plot,species,cover\nx,Poa,r\nx,Iris,5\ny,Poa,2B\n", {"count": "cover"}, (2, 2, 107.6)),
        ("ebird_x.csv", {"metadata": "yield"}, (4, 3, 7)),
        ("plot,wren,jay\np,x,12\nq,0,3\n", {}, (2, 2, 3)),
        ("gbif_quote.tsv", GBIF, (3, 3, 17)),
        (
            'plot\tspecies\tnote\nx\ta\t"big" one\ny\tb\t"6 in\nz\ta\t"\n',
            {"plot": "plot"},
            (3, 2, 3),
        ),
        ("gbif_short_rows.tsv", GBIF, (3, 3, 17)),
        ("plot,species,count,note\nx,a,1\nx,b,2,wet\ny,a,3\n", {"plot": "plot"}, (2, 2, 6)),
        ("dwca.zip", GBIF, (3, 3, 17)),
        ("tiny.biom", {}, (3, 2, 17)),
        ("pcord.csv", {}, (4, 3, 30)),
        ("2,Stands\n3,Spp\n,Q,C,Q\n,a,b,c\ns1,1,0,2\ns2,3,1,0\n", {}, (2, 3, 7)),
        ("cover_tenths.csv", {}, (6, 6, 172.3)),
        (
            "plot,a,b,c,d\nu,.5,9,0,2\nv,.5,0,.5,3\nw,.5,4,7,0\nx,.5,0,2,.5\ny,.5,3,0,6\n",
            {},
            (5, 4, 39.5),
        ),
        ("dominant_species.csv", {}, (5, 6, 405)),
        (woods("maple", lambda n, _: 30 + n * n), {}, (24, 5, TREES[2] + 5044)),
        ("stray_cell.xlsx", {}, (2, 2, 15)),
        ("site,day,species\nx,1,fox\nx,2,fox\nx,3,fox\n", {"bin": "site,day=7"}, (1, 1, 3)),
        (
            "clade_name\tu\tv\nk__A\t100\t100\nk__A|p__B|c__D\t66.67\t1\nk__A|p__C\t33.34\t99\n",
            {},
            (2, 2, 200.01),
        ),
        ("clade_name\tNCBI_tax_id\tu\tv\nk__A\t2\t3\t1\nk__B\t2157\t0\t4\n", {}, (2, 2, 8)),
        ("two_cutoffs.shared", {"plot": "Group", "where": "label=0.01"}, (3, 4, 26)),
        ("name,oak,elm\nNorth ridge,1,2\nUpper river,3,0\n", {}, (2, 2, 6)),
        ("plot,species,taxonomicStatus\nx,a,accepted\nx,b,synonym\n", {"plot": "plot"}, (1, 2, 2)),
    ],
)
def test_a_plain_case_is_read_with_no_question(source, flags, expected):
    assert size_and_total(bd.read_table(source, **flags)) == expected


@pytest.mark.parametrize(
    ("case", "flags", "question", "expected"),
    [
        ("species_in_rows.csv", {}, "rows look like species", (3, 5, 43)),
        ("name,u,v\nCarex_nigra,1,0\nPoa_annua,2,5\n", {}, "rows look like species", (2, 2, 8)),
        ("camtrap_levels.csv", {"plot": "deploymentID"}, "observationLevel=event", (2, 2, 6)),
        ("plot,species,observationType\nx,fox,animal\nx,man,human\n", {}, "=animal", (1, 1, 1)),
        ("census_status.csv", {"plot": "quadrat", "species": "sp"}, "status=A", (3, 3, 5)),
        ("plot,species,dead\nx,oak,1\nx,oak,1\nx,elm,0\n", {}, "dead=0", (1, 1, 1)),
        ("gbif_absent.tsv", {"plot": "locationID"}, "occurrenceStatus=PRESENT", (3, 3, 4)),
        ("plot,species,present\nx,a,no\nx,b,yes\ny,a,no\n", {}, "present=yes", (1, 1, 1)),
        ("canopy_height.csv", {}, "'canopy height (m)'", None),
        (woods("litter [g/m2]", lambda n, _: n % 5), {}, "'litter [g/m2]'", TREES),
        ("soil_code.csv", {}, "'soil'", None),
        (woods("grazing", lambda n, _: 1 + n % 3), {}, "codes of a category", TREES),
        ("total_off_by_one.csv", {}, "'All' looks like a total", None),
        (woods("N", row_total), {}, "'N' looks like a total", TREES),
        ("second_header_row.csv", {}, "'SPCD' does not look like a plot", None),
        (woods(first_row="unit,stems,stems,stems,stems"), {}, "--drop unit", TREES),
        ("code_999.csv", {}, "'999' looks like a code", None),
        (woods(first_row="p0,9999,0,0,0"), {}, "--missing 9999", TREES),
        ("function_9999.csv", {"metadata": "biomass"}, "--missing 9999", None),
        (woods("y1", lambda n, _: 99999 if n == 2 else n), {"metadata": "y1"}, "'99999'", TREES),
        ("members_unnamed.csv", {}, "--members mix", (6, 3, 11)),
        ("sown,dry\na+b,2.5\na,1\nb+c,3.5\na+c,2\n", {}, "--members sown", (4, 3, 7)),
        ("two_cutoffs.shared", {}, "cutoffs '0.01', '0.03'", (3, 3, 26)),
        (
            "LABEL\tGROUP\tNUMOTUS\tA\tB\nunique\tg\t2\t1\t2\n0.1\tg\t2\t3\t0\n",
            {},
            "cutoffs",
            (1, 2, 3),
        ),
        ("plot,a,b\nx,+,7\ny,10,.\n", {}, "--scale domin", (2, 2, 137.6)),
        ("plot,species,n\nx,a,5\nx,b,2\n", {"plot": "plot"}, "--count n", (1, 2, 7)),
        ("plot,species,n\nx,a,5\nx,b,2\ny,a,0\n", {"where": "n>0"}, "--count n", (1, 2, 7)),
        ("plot,species,cover\nx,a,r\nx,b,2a\ny,a,+\n", {}, "--count cover", (2, 2, 10.6)),
        ("plot,species,pa\nx,a,TRUE\nx,b,FALSE\ny,a,TRUE\n", {}, "pa", (2, 1, 2)),
        ("plot,species,status\nx,a,alive\nx,b,Alive\ny,a,dead\n", {}, "status=", (1, 2, 2)),
        ("plot,species,status\nx,a,native\nx,b,exotic\n", {}, "--drop status", (1, 2, 2)),
        ("na_species_from_r.csv", {}, "--missing NA", (3, 2, 4)),
        ("plot,species,count\nx,DM,2\ny,NA,NA\n", {}, "--missing NA", (1, 1, 2)),
        ("plot,oak,elm\nx,1,2\ny,0,5\n", {"where": "oak>0"}, "--metadata oak", (1, 1, 2)),
        ("ID,u,v\nCarex nigra,1,0\nPoa annua,2,5\n", {}, "rows look like species", (2, 2, 8)),
        ("name,u,v\nASV1,1,0\nASV2,2,5\nASV3,1,1\n", {}, "rows look like species", (2, 3, 10)),
        (woods("zone", lambda n, _: "2a" if n % 2 else "2b"), {}, "--metadata zone", TREES),
        (woods("seen", lambda n, _: "x"), {}, "--metadata seen", TREES),
        ("plot,a,b\nx,+,17\ny,40,0\n", {}, "--scale +=0.5", (2, 2, 57.5)),
    ],
)
def test_a_doubtful_case_is_asked_about_and_the_offered_flags_settle_it(
    source, flags, question, expected
):
    data, asked = as_advised(source, **flags)
    assert question in asked
    if expected:
        assert size_and_total(data) == expected
    else:
        assert size_and_total(data)[:2] == (40, 6)
        assert data.counts.max() < 100


@pytest.mark.parametrize(
    ("case", "flags", "message"),
    [
        ("cornell.cep", {}, "Cornell condensed file.*read.cep"),
        ("triples_no_header.txt", {}, "needs a header"),
        ("4,oak,north\n2,elm,north\n1,oak,south\n", {}, "needs a header"),
        ("dominant_species.csv", {"keep": "nonsense"}, "--keep names 'nonsense'"),
        ("soil_code.csv", {"metadata": "soil", "keep": "soil=sand"}, "--keep names 'soil=sand'"),
        ("dominant_species.csv", {"merge": "nonsense"}, "--merge names 'nonsense'"),
        ("dominant_species.csv", {"missing": "-99"}, "--missing names '-99'"),
        ("plot,species,count\nx,a,1\n,b,2\ny,a,3\n,c,1\n", {}, "plot"),
        ("plot,Épicéa\nx,1\n", {"encoding": "ascii"}, "not text in ascii"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(source, flags, message):
    with pytest.raises(bd.InputError, match=message):
        bd.read_table(source, **flags)


@pytest.mark.parametrize(
    "case", ["cover_classes.csv", "plot,a,b,c\nx,15,0,38\ny,63,15,3\nz,38,63,15\nw,0,3,0\n"]
)
def test_the_middles_of_classes_are_amounts(source, cli):
    assert "with the model 'amounts'" in cli("inspect", source)[1]
    assert "with the model 'clumped'" in cli("inspect", source, "--individuals")[1]


@pytest.mark.parametrize("metadata", [["C/N", "C_N"], ["C_N", "C/N"]])
@pytest.mark.parametrize(("function", "mean"), [("C/N", 28.25), ("C_N", 861.5)])
@pytest.mark.slow
def test_an_exact_name_wins(metadata, function, mean):
    data = bd.read_table(CASES / "twin_columns.csv", metadata=metadata)
    tree = bd.fit_groups(data, function, repeats="keep", permutations=0, replicates=0)
    assert (tree.sizes["plot"], tree.observed.mean()) == (12, mean)


def test_all_doubts_come_in_one_message_that_ends_in_a_command(tmp_path, cli):
    rows = woods("All", row_total, first_row="SPCD,802,125,540,970,0").replace("p4,4,", "p4,999,")
    rows = [f'{row},"{"dry" if n % 3 else "wet, flat"}"' for n, row in enumerate(rows.splitlines())]
    (path := tmp_path / "my plots.csv").write_text("\n".join(rows))
    status, _, message = cli("inspect", path, "--drop", "p24")
    assert (status, message.count("\n- ")) == (2, 4)
    program, *arguments = shlex.split(message.splitlines()[-1])
    status, account, _ = cli(*arguments)
    assert (program, status) == ("biodivdask", 0)
    assert "To analyse: 23 plots and 4 species" in account


@pytest.mark.parametrize(
    ("folder", "expected", "note"),
    [
        ("fia_no_dia", (2, 3, 22), "4 live but with no diameter"),
        ("fia_stray", (3, 3, 35), "Counted 35 of 35 trees."),
        ("fia_design_501", (3, 3, 35), "Counted 35 of 35 trees."),
    ],
)
def test_fia_cases(folder, expected, note):
    data = bd.read_fia(CASES / folder)
    assert (size_and_total(data), note in data.attrs["notes"]) == (expected, True)


@pytest.mark.parametrize("table", ["TREE", "PLOT"])
def test_quotes_that_swallow_rows_of_fia_are_refused(tmp_path, table):
    shutil.copytree(CASES / "fia_quotes", tmp_path, dirs_exist_ok=True)
    if table == "PLOT":
        trees, plots = tmp_path / "RI_TREE.csv", tmp_path / "RI_PLOT.csv"
        trees.write_text(trees.read_text().replace('"', ""))
        plots.write_text(plots.read_text().replace(",\n", ',"\n', 2))
    with pytest.raises(bd.InputError, match=f"quotation mark .*RI_{table}.csv"):
        bd.read_fia(tmp_path)
