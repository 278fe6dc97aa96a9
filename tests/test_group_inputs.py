"""What `groups` reads, what it leaves out and what it refuses."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import biodivdask as bd

from .support import SOUTH

QUICK = {"replicates": 0, "permutations": 0}


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    presence = (np.arange(1, 32)[:, None] >> np.arange(5)) % 2
    table = pd.DataFrame(presence, columns=list("abcde"))
    table.insert(0, "plot", [f"p{number}" for number in range(31)])
    return table.assign(mass=(10 + 5 * table["b"] + rng.random(31)).round(2))


def test_any_abundance_serves_as_presence_and_no_plot_column_is_needed(table, tmp_path):
    expected = bd.fit_groups(table, "mass", **QUICK)
    cover = table.copy()
    cover[list("abcde")] *= np.random.default_rng(0).random((31, 5))
    table[["mass", *"abcde"]].to_csv(tmp_path / "first.csv", index=False)
    table.drop(columns="plot").to_csv(tmp_path / "last.csv", index=False, sep=";")
    table[[*"abc", "plot", *"de", "mass"]].to_csv(tmp_path / "middle.csv", index=False)
    cover.to_csv(tmp_path / "commas.csv", index=False, sep=";", decimal=",")
    long = table.melt(["plot", "mass"], var_name="species", value_name="count")
    for data in cover, table.drop(columns="plot"), long, *tmp_path.iterdir():
        tree = bd.fit_groups(data, "mass", **QUICK)
        np.testing.assert_array_equal(tree.group, expected.group)
        np.testing.assert_allclose(tree.predicted, expected.predicted)


def test_cover_classes_are_not_taken_for_measurements():
    classes = np.random.default_rng(0).choice([0] * 12 + [0.5, 0.5, 3, 15, 38], (30, 40))
    assert bd.read_table(pd.DataFrame(classes)).sizes["species"] == 40


def test_a_partition_from_a_dataframe(table):
    forms = pd.DataFrame({"species": list("abcde"), "form": [1, 2, 1, 2, 2]})
    for partition in forms, forms.set_index("species"):
        tree = bd.fit_groups(table, "mass", partition=partition, **QUICK)
        assert tree.given_group.values.tolist() == list("12122")
    with pytest.raises(bd.InputError, match="no group for 'e'"):
        bd.fit_groups(table, "mass", partition=dict(zip("abcde", [1, 1, 2, 2, pd.NA], strict=True)))


def test_a_few_new_plots_keep_all_their_species(table):
    tree = bd.fit_groups(table, "mass", **QUICK)
    expected = bd.predict_function(tree, table).predicted.values[0]
    species = table[list("bacde")]
    for rows in [2], [2, 4], [0, 1, 3, 7, 15, 30]:
        for new in species.iloc[rows], species.iloc[rows] > 0:
            np.testing.assert_allclose(bd.predict_function(tree, new).predicted[0], expected[rows])


def test_exclusions_are_reported_and_change_nothing_else(table):
    extra = pd.DataFrame(
        {
            "plot": ["bare", "blank", "na"],
            "a": [0, 1, 1],
            "rare": [0, 1, 0],
            "mass": [1, None, "NA"],
        }
    )
    untidy = pd.concat([table, extra], ignore_index=True).assign(never=0)
    tree = bd.fit_groups(untidy.fillna(dict.fromkeys([*"bcde", "rare"], 0)), "mass", **QUICK)
    xr.testing.assert_equal(tree.predicted, bd.fit_groups(table, "mass", **QUICK).predicted)
    assert tree.exclusion.to_series().value_counts().to_dict() == {
        "fewer than 2 species": 5,
        "no value of 'mass'": 2,
    }
    for words in "Empty plots left out: 1 ('bare')", "never occur left out: 1", "1 ('rare')":
        assert words in tree.attrs["notes"]


def with_cell(value):
    return lambda table: table.assign(mass=[value, *table["mass"][1:]])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(mass=0.1), [], "the same in every plot"),
        (lambda t: t.assign(mass=None), [], "no value of 'mass'"),
        (lambda t: t.head(6), [], "Too few plots: a tree needs 5 plots, and there are 3"),
        (lambda t: t.assign(a=1, b=1, c=1, d=1), [], "5 distinct compositions"),
        (lambda t: t.assign(a=1, b=1, c=1, d=1), ["--repeats", "keep"], "hold any out"),
        (lambda t: t.assign(other=t["mass"] * 2), [], "hold only 0 and 1: 'other'"),
        (lambda t: t.assign(flowers=t.index % 9), [], "hold only 0 and 1: 'flowers'"),
        (lambda t: t.assign(**t[list("abcde")] * 3, ph=6.5), [], "whole numbers: 'ph'"),
        (lambda t: t.assign(**t[list("abcde")] * 0.3, key=7), [], "0 in some plots: 'key'"),
        (with_cell("n.d."), [], "'mass' of plot 'p0' is 'n.d.', which is not a number"),
        (with_cell("1,050"), [], "is '1,050', which is not a number"),
        (with_cell(-999.9), [], "code for a missing value"),
        (lambda t: t.assign(**t[list("abcde")] * 3, y1=7, y2=9), ["--function", "y1"], "'y2'"),
        (with_cell(-9999), [], "code for a missing value"),
        (with_cell("inf"), [], "too large"),
        (with_cell(0), ["--mean", "geometric", "--min-species", 1], "no geometric mean"),
        (None, ["--function", "biomass"], "no column 'biomass'"),
        (None, ["--function", "mass,MASS"], "named twice"),
        (None, ["--weights", "1,2"], "one weight for each"),
        (None, ["--weights", "0"], "greater than 0"),
        (None, ["--permutations", 10], "can never pass"),
        (None, ["--repeats", "median"], "'mean' or 'keep'"),
        (None, ["--partition", "nowhere.csv"], "nowhere.csv"),
        (None, ["--partition", "t.csv"], "two columns"),
    ],
)
def test_bad_input_exits_2_before_any_work(
    table, tmp_path, monkeypatch, cli, change, options, message
):
    monkeypatch.chdir(tmp_path)
    (change(table) if change else table).to_csv("t.csv", index=False)
    status, out, errors = cli("groups", "t.csv", "--store", "store", "--function", "mass", *options)
    assert (status, out, errors.count("biodivdask: ")) == (2, "", 1)
    assert message in errors
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("species,form\na,grass\nb,legume\nc,grass\nd,forb\ne,forb\nz,tree\n", None),
        ("\ufeffa; grass\n\nb;legume \nc;grass\nd;forb\ne;forb\n", None),
        ("form,species\ngrass,a\nlegume,b\ngrass,c\nforb,d\nforb,e\n", None),
        ("a,grass\nb,legume\nc,grass\nd,forb\ne,\n", "no group for 'e'"),
        ("a,grass\nb,legume\nc,Grass\nd,forb\ne,forb\n", "'grass', 'Grass'"),
        ("a,grass\nb,legume\nc,grass\nd,forb\ne,forb\na,forb\n", "'a' twice"),
    ],
)
@pytest.mark.slow
def test_a_partition_from_a_file(table, tmp_path, cli, content, message):
    table.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "forms.csv").write_text(content, encoding="utf-8")
    options = ["--function", "mass", "--partition", tmp_path / "forms.csv", "--store", tmp_path]
    status, out, errors = cli("groups", tmp_path / "t.csv", *options)
    assert status == (2 if message else 0)
    assert (message or "The given partition is sigma = 3") in out + errors


def test_fia_carbon_and_growth(shared):
    data = bd.read_fia(shared / "fia" / "RI_CSV.zip", years=(2013, 2017))
    assert (data.growth.count(), data.growth.mean().round(3)) == (45, 1.554)
    assert (abs(data.carbon / data.biomass - 0.48) < 0.03).all()
    tree = bd.fit_groups(data, "growth", **QUICK)
    assert len(set(tree.row.values)) == tree.sizes["plot"] == 45


@pytest.mark.slow
def test_the_southern_plots_with_total_biomass(shared, tmp_path, cli):
    layout = ["--plot", "PLT_CN", "--metadata", "YEAR,LON,LAT", "--location", "pltID"]
    options = ["--function", "total", "--repeats", "keep", "--store", tmp_path]
    status, out, _ = cli("groups", SOUTH, *layout, *options)
    tree = bd.open_run(tmp_path)["groups"]
    assert status == 0
    assert "46,711 plots named by 'PLT_CN', 20 species" in out
    biomass = pd.read_csv(SOUTH).iloc[:, 5:]
    mixed = biomass[(biomass > 0).sum(axis=1) > 1]
    np.testing.assert_allclose(tree.observed[0], mixed.sum(axis=1))
    assert tree.selected_sigma > 1
    assert tree.heldout_efficiency.sel(sigma=tree.selected_sigma).mean() > 0.1
