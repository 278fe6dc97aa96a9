"""Which of FIA's visits are kept, and which trees are counted."""

import numpy as np
import pandas as pd
import pytest

import biodivdask as bd

from .fia_tables import WINDOW, dropped, inventory, write


@pytest.mark.parametrize(
    ("file", "years", "plots", "species", "trees", "biomass"),
    [
        ("RI_CSV.zip", (2008, 2012), 68, 30, 2056, 161.070),
        ("RI_CSV.zip", (2013, 2017), 54, 32, 1631, 170.918),
        ("older_release/RI_CSV.zip", (2008, 2012), 68, 30, 2056, 152.773),
        ("older_release/RI_CSV.zip", (2013, 2017), 54, 32, 1631, 160.064),
        ("GU_CSV.zip", (2000, 2004), 9, 24, 337, np.nan),  # each plot has trees of 0 lb
        ("GU_CSV.zip", (2010, 2014), 16, 36, 477, np.nan),
    ],
)
def test_reference_figures(shared, file, years, plots, species, trees, biomass):
    data = bd.read_fia(shared / "fia" / file, years=years)
    assert data.counts.shape == (plots, species)
    assert data.counts.sum() == trees
    assert data.biomass.values.mean() == pytest.approx(biomass, abs=5e-4, nan_ok=True)


@pytest.mark.parametrize(
    ("years", "shape", "trees"), [((2003, 2007), (2507, 71), 64458), (WINDOW, (2611, 66), 67221)]
)
@pytest.mark.slow
def test_minnesota(minnesota, years, shape, trees):
    data = bd.read_fia(minnesota, years=years)
    assert (data.counts.shape, data.counts.sum()) == (shape, trees)
    assert data.biomass.isnull().all()
    assert (data.basal_area > 0).all()


def test_of_two_visits_in_a_window_the_latest_that_passes_is_kept(tmp_path):
    tables = inventory(
        {"PLOT": 1, "INVYR": 2012, "trees": [{"SPCD": 129}] * 11},
        {"PLOT": 1, "INVYR": 2008},
        {"PLOT": 2, "INVYR": 2008},
        {"PLOT": 2, "INVYR": 2012, "trees": [{}] * 3},
        {"PLOT": 2, "INVYR": 2013},
        {"PLOT": 2, "INVYR": 2009, "COUNTYCD": 5},
    )
    data = bd.read_fia(write(tmp_path, tables), years=WINDOW)
    assert list(data.location.values) == ["44-1-3-1", "44-1-3-2", "44-1-5-2"]
    assert list(data.year.values) == [2012, 2008, 2009]
    assert data["plot"].values[0] == "440000000000000001"
    assert data.counts.values.tolist() == [[11, 0], [0, 10], [0, 10]]
    assert dropped(data)["not the plot's latest visit"] == 1


PART_FOREST = [{"CONDPROP_UNADJ": 0.75}, {"CONDPROP_UNADJ": 0.25, "COND_STATUS_CD": 2}]
NOT_COUNTED = [{"DIA": 4.9, "TPA_UNADJ": 74.965282}, {"STATUSCD": 2}, {"DIA": None}]


@pytest.mark.parametrize(
    ("visit", "rule", "option"),
    [
        ({"INVYR": 9999}, "off the panel", None),
        ({"PLOT_STATUS_CD": 2}, "without forest", None),
        ({"KINDCD": 0, "DESIGNCD": 101}, "periodic", {"designs": [1, 101]}),
        ({"KINDCD": 4}, "modelled", None),
        ({"QA_STATUS": 4}, "production", None),
        ({"conditions": []}, "COND", None),
        ({"conditions": PART_FOREST}, "not fully forested", {"min_forested": 0.75}),
        ({"conditions": PART_FOREST}, "not fully forested", {"min_forested": 0}),
        ({"trees": [{}] * 10 + [{"DIA": 30, "TPA_UNADJ": 3.7}]}, "another size", None),
        (
            {"trees": [{}] * 9 + [{"SUBP": 101, "TPA_UNADJ": 3.7}]},
            "fewer than 10",
            {"min_trees": 9},
        ),
        ({"trees": [{}] * 9 + NOT_COUNTED}, "fewer than 10", {"min_trees": 9}),
        ({"trees": [{}] * 9 + NOT_COUNTED}, "fewer than 10", {"min_diameter": 1}),
    ],
)
def test_each_rule_is_counted_and_each_threshold_is_an_option(tmp_path, visit, rule, option):
    write(tmp_path, inventory({"trees": [{"DIA": 5.0}] * 10}, visit))
    data = bd.read_fia(tmp_path)
    [(reason, count)] = dropped(data).items()
    assert (rule in reason, count, data.sizes["plot"]) == (True, 1, 1)
    if option:
        assert bd.read_fia(tmp_path, **option).sizes["plot"] == 2


def test_any_code_of_an_annual_design_is_read_unless_some_are_listed(tmp_path):
    codes = [1, 115, 501, 601]
    write(tmp_path, inventory(*({"DESIGNCD": code, "QA_STATUS": 7} for code in codes)))
    assert bd.read_fia(tmp_path).sizes["plot"] == 4
    assert dropped(bd.read_fia(tmp_path, designs=[1, 501])) == {
        "of a design other than 1 or 501": 2
    }


def test_six_trees_on_a_macroplot_count_as_one_but_all_have_their_biomass(tmp_path):
    large = [{"SPCD": 202, "DIA": 30, "TPA_UNADJ": 0.999188}]
    visits = [{"trees": [{}] * 10 + large * 9}] * 99
    data = bd.read_fia(write(tmp_path, inventory(*visits)))
    firs = data.counts.sel(species="202").values
    assert set(firs) == {1, 2}
    assert firs.mean() == pytest.approx(9 * 0.999188 / 6.018046, abs=0.15)
    assert f"{891 - firs.sum()} on macroplots" in data.attrs["notes"]
    np.testing.assert_allclose(data.biomass, 500 * (60.18046 + 8.992692) * 0.00112085116)


def test_each_state_has_its_row_in_the_account(tmp_path):
    write(tmp_path, inventory({}, {}, {"QA_STATUS": 2}))
    data = bd.read_fia(write(tmp_path, inventory({"KINDCD": 0}, state=27), "MN"))
    lost = data.dropped_by_state.to_series()
    assert lost[lost > 0].to_dict() == {
        ("MN", "periodic or modelled"): 1,
        ("RI", "not a production plot"): 1,
    }
    rows = [line.split() for line in data.attrs["notes"].splitlines()]
    assert ["RI", "2010-2010", "2", "0", "1"] in rows
    assert "States with no plot left: 'MN'" in data.attrs["notes"]


@pytest.mark.slow
@pytest.mark.parametrize("state", ["AK", "ME", "OK", "WA"])
def test_the_annual_visits_of_real_states_pass_whatever_their_design(shared, tmp_path, state):
    plots = pd.read_csv(shared / "fia" / "designs" / f"{state}_PLOT.csv.gz", dtype={"CN": str})
    forest = plots.query("PLOT_STATUS_CD == 1")
    small = forest[["CN"]].assign(DIA=10, TPA_UNADJ=6.018046)
    large = small.assign(DIA=40, TPA_UNADJ=np.where(forest["MACRO_BREAKPOINT_DIA"] > 0, 1, 6.018))
    trees = pd.concat([small, large]).rename(columns={"CN": "PLT_CN"}).assign(STATUSCD=1, SPCD=202)
    conditions = pd.DataFrame({"PLT_CN": forest["CN"], "COND_STATUS_CD": 1})
    write(tmp_path, {"PLOT": plots, "COND": conditions, "TREE": trees}, state)
    data = bd.read_fia(tmp_path, min_trees=1)
    passing = data.sizes["plot"] + data.dropped.sel(rule="not the plot's latest visit")
    assert passing == len(forest.query("KINDCD > 0 and INVYR < 9999"))
    years = bd.read_fia(tmp_path, min_trees=1, years="latest").year
    cycle = {"AK": (2004, 2013), "ME": (2011, 2015), "OK": (2009, 2014), "WA": (2005, 2014)}
    assert (years.min(), years.max()) == cycle[state]


def test_every_tree_is_counted_or_reported(tmp_path):
    visits = {"trees": [{}] * 10 + NOT_COUNTED}, {"trees": [{}] * 4}, {"INVYR": 1999}
    (tmp_path / "my_plot.csv").write_text("name,area\nhome,1\n")
    notes = bd.read_fia(write(tmp_path, inventory(*visits)), years=WINDOW).attrs["notes"]
    assert (
        "Counted 10 of 27 trees. Left out: 1 dead or gone, 1 live but with no diameter, "
        "1 of another size, 14 others of dropped visits."
    ) in notes
