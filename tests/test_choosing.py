"""Choosing rows and columns, pooling them, and accounting for every individual."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import biodivdask as bd

from .tables import assert_counts, reported

STEMS = """plot,site,date,lat,family,species,dbh,count
a1,A,2020-05-01,40.1,Fagaceae,Quercus alba,12.5,1
a1,A,2020-05-01,40.1,Fagaceae,Quercus rubra,30,2
a2,A,2020-05-31,40.3,Pinaceae,Pinus strobus,8,4
b1,B,2020-06-01,40.6,Fagaceae,Fagus sylvatica,,8
b2,B,2021-06-30,-0.2,Fagaceae,Quercus alba,41,16
"""
BRIEF = "--k=1", "--replicates=1", "--model=independent", "--intervals=none", "--workers=1"


@pytest.mark.parametrize(
    ("where", "total"),
    [
        ("site=A", 7),
        ("SITE = b", 24),
        ("plot=a1,b2", 19),
        ("plot!=a*", 24),
        ("dbh>=12.5", 19),
        ("dbh=8:30", 7),
        ("dbh=30.0", 2),
        ("dbh=", 8),
        ("dbh!=", 23),
        ("date<=2020-05-31", 7),
        ("date>2020-05-31T12:00Z", 24),
        ("genus=Quercus", 19),
        ("species!=*chloroplast*", 31),
        (["site=A", "dbh<20"], 5),
        ({"site": "A", "dbh": [8, 30]}, 6),
    ],
)
def test_where_keeps_the_rows_that_meet_it(read, where, total):
    data = read(STEMS, plot="plot", where=where)
    assert (data.counts.sum(), reported(data)) == (total, 31 - total)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"where": "site=A,C"}, "names 'C', but 'site' holds 'A', 'B'"),
        ({"where": "dbh>99"}, "Nothing has dbh>99"),
        ({"where": ["site=A", "plot=b1"]}, "No row is left"),
        ({"where": "site>1"}, "needs numbers"),
        ({"where": "colour=red"}, "no 'colour'"),
        ({"where": "site"}, "write a column"),
        ({"bin": "date=fortnight"}, "A bin's size"),
        ({"bin": "lat=1,lat=2"}, "a column twice"),
        ({"rank": "order"}, "no rank 'order'"),
        ({"metadata": "z*"}, r"no column 'z\*'"),
        ({"scale": "best"}, "--scale is"),
    ],
)
def test_a_choice_that_matches_nothing_is_refused(read, flags, message):
    with pytest.raises(bd.InputError, match=message):
        read(STEMS, plot="plot", **flags)


def test_a_long_table_keeps_what_is_constant_in_a_plot(read):
    data = read(STEMS, plot="plot")
    assert set(data) == {"counts", "site", "date", "lat"}
    assert data.lat.values.tolist() == [40.1, 40.3, 40.6, -0.2]
    assert "Columns not used: 'dbh'." in data.attrs["notes"]


def test_columns_by_range_and_pattern_and_a_condition_on_a_joined_table(trees):
    table = trees.assign(env_1=1.5, env_2=-2, first="x", between=2001, last=7)
    soils = pd.DataFrame({"soil": ["sand", "clay"] * 15}, trees.index)
    data = bd.read_table(table, metadata="ENV_*", drop="first:last", join=soils, where="soil=clay")
    assert_counts(data, trees[1::2])
    assert set(data) == {"counts", "env_1", "env_2", "soil"}
    assert_counts(bd.read_table(trees.join(soils), where="soil=sand"), trees[::2])


@pytest.mark.parametrize(
    ("bins", "totals"),
    [
        ("lat=0.5", {"-0.25": 16, "40.25": 7, "40.75": 8}),
        ("lat=0.1", {"-0.15": 16, "40.15": 3, "40.35": 4, "40.65": 8}),
        ("date=month", {"2020-05-01": 7, "2020-06-01": 8, "2021-06-01": 16}),
        ("site,date=year", {"A 2020-01-01": 7, "B 2020-01-01": 8, "B 2021-01-01": 16}),
    ],
)
def test_plots_are_made_by_binning(read, bins, totals):
    long = read(STEMS, bin=bins)
    assert long.counts.sum("species").to_series().to_dict() == totals
    table = read(STEMS, plot="plot")
    wide = table.counts.to_pandas().join(table[["site", "date", "lat"]].to_pandas())
    binned = bd.read_table(wide, metadata="site,date,lat", bin=bins)
    xr.testing.assert_equal(binned.counts, long.counts.reset_coords(drop=True))


def test_dates_are_read_only_where_the_day_is_clear(read):
    content = "date,species\n01/02/2020,a\n{}/2020,b\n"
    assert read(content.format("25/02"), bin="date=month").sizes["plot"] == 1
    assert read(content.format("02/25"), bin="date=month").sizes["plot"] == 2
    with pytest.raises(bd.InputError, match="which number is the day"):
        read(content.format("03/02"), bin="date=month")


def test_species_are_pooled_by_rank_from_a_column_a_name_or_a_file(read, tmp_path):
    def totals(data):
        return data.counts.sum("plot").to_series().to_dict()

    assert totals(read(STEMS, plot="plot", rank="Family")) == {"Fagaceae": 27, "Pinaceae": 4}
    assert totals(read(STEMS, plot="plot", rank="genus"))["Quercus"] == 19
    shouted = STEMS.replace("Fagaceae,Fagus", "FAGACEAE.,Fagus")
    assert sorted(totals(read(shouted, plot="plot", rank="family")).values()) == [4, 27]
    (keyed := tmp_path / "orders.csv").write_text("order,code\nPoales,f1\nPoales,f2\n")
    assert totals(read("plot,f1,f2\nx,1,2\n", taxonomy=keyed, rank="order")) == {"Poales": 3}
    gaps = "plot,family,species\nx,,Poa annua\ny,Poaceae,Poa annua\n"
    assert totals(read(gaps, rank="family")) == {"Poaceae": 2}
    with pytest.raises(bd.InputError, match="no rank 'genus'"):
        read("plot,Red maple,Red oak\nx,1,2\n", rank="genus")
    (path := tmp_path / "taxonomy.tsv").write_text(
        "Feature ID\tTaxon\tConfidence\nf1\td__B; p__X; c__same\t1\nf2\td__B; p__Y; c__same\t1\n"
        "f3\td__B; p__Y; c__\t1\nf4\td__B; p__Y(98); c__same\t1\n"
    )
    content = "plot,f1,f2,f3,f4,f5\nx,1,2,4,8,16\n"
    assert totals(read(content, taxonomy=path, rank="class")) == {
        "B;X;same": 1,
        "B;Y;same": 10,
        "unassigned Y": 4,
        "unassigned": 16,
    }
    assert totals(read(content, taxonomy=path, where="phylum=Y")) == {"f2": 2, "f3": 4, "f4": 8}


def test_fia_is_chosen_and_pooled_by_the_same_flags(shared):
    source, window = shared / "fia" / "RI_CSV.zip", {"years": "2008:2012"}
    whole = bd.read_fia(source, **window)
    oaks = bd.read_fia(source, where=["lat>41.7", "genus=Quercus"], **window)
    is_oak = [name.startswith("Quercus") for name in whole.scientific_name.values]
    xr.testing.assert_equal(oaks.counts, whole.counts[whole.lat.values > 41.7, is_oak])
    assert oaks.counts.sum() + reported(oaks) == 2056
    pooled = bd.read_fia(source, bin="lat=0.25,lon=0.25", rank="genus", **window)
    assert pooled.counts.sel(species="Quercus").sum() == whole.counts[:, is_oak].sum()
    assert (pooled.counts.sum(), set(pooled.lat.values % 0.25)) == (2056, {0.125})


def test_by_gives_a_run_for_each_site(trees, tmp_path, cli):
    trees.assign(site=["north", "south"] * 15).to_csv(path := tmp_path / "trees.csv")
    command = "communities", path, "--by", "site", "--store", tmp_path, *BRIEF
    assert cli(*command, "--where", "plot!=p0", "--where", "plot!=p2")[1].count("Run: ") == 2
    assert_counts(bd.open_run(tmp_path, study="trees site=north")["data"], trees[4::2])
    (study := tmp_path / "woods.toml").write_text(
        "inputs = 'trees.csv'\nstore = 'study'\nby = 'site'\nwhere = ['plot!=p1']\n[communities]\n"
        "k = 1\nreplicates = 1\nmodel = 'independent'\nintervals = 'none'"
    )
    first, again = (bd.run_study(study, workers=1) for _ in range(2))
    assert_counts(first["site=south"]["data"], trees[3::2])
    assert [run.attrs["id"] for run in again.values()] == list(bd.runs(tmp_path / "study").index)


RECORDS = st.lists(
    st.tuples(
        st.sampled_from(["p1", "p2", "p3"]),
        st.sampled_from(["Acer rubrum", "Acer nigrum", "Pinus rigida", ""]),
        st.sampled_from([0, 1, 2, 7, 12, None]),
    ),
    max_size=9,
)
FLAGS = st.fixed_dictionaries(
    {"blank": st.sampled_from(["missing", "zero"])},
    optional={
        "where": st.sampled_from(["plot!=p1", "genus=Acer"]),
        "drop": st.sampled_from(["p2", "Acer nigrum"]),
        "unsurveyed": st.just("Acer rubrum"),
        "bin": st.just("plot"),
        "rank": st.just("genus"),
        "min_plots": st.just(2),
        "min_total": st.just(5),
    },
)


@given(RECORDS, FLAGS, st.booleans())
def test_every_individual_is_kept_or_reported(records, flags, as_wide):
    always = [(plot, name, 9) for plot in ("p0", "p4") for name in ("Acer nigrum", "Acer opalus")]
    always += [("p1", "Acer rubrum", 3), ("p2", "Pinus rigida", 2)]
    table = pd.DataFrame(records + always, columns=["plot", "species", "count"])
    if as_wide:
        named = table[table["species"] != ""]
        table = named.groupby(["plot", "species"])["count"].sum(min_count=1).unstack()
    data = bd.read_table(table, **flags)
    total = np.nansum(table if as_wide else table["count"])
    assert np.nansum(data.counts) + reported(data) == total
