"""Change in stems and basal area, on all of FIA's remeasured forest."""

import numpy as np
import pandas as pd
import pytest

import biodivdask as bd

from .fia_tables import inventory, write

BRIEF = {"k": 1, "replicates": 1, "starts": 1, "sweeps": 128, "workers": 1, "progress": False}
WINDOWS = {"baseline": (2003, 2007), "years": (2008, 2012)}
PER_HECTARE = 6.018046 * 2.4710538147
PINE, OAK = {"SPCD": 105}, {"SPCD": 833}


def remeasured(*fates):
    """Plots of ten pines and ten oaks. Each fate is what five years do to the pines."""
    visits = []
    for number, fate in enumerate(fates):
        before = [tree | {"CN": f"{number}-{n}"} for n, tree in enumerate([PINE, OAK] * 10)]
        after = [
            tree
            | {"CN": tree["CN"] + "b", "PREV_TRE_CN": tree["CN"]}
            | (fate if n % 2 == 0 else {})
            for n, tree in enumerate(before)
        ]
        visits += [
            {"PLOT": number, "INVYR": 2005, "trees": before},
            {"PLOT": number, "trees": after},
        ]
    return visits


def test_every_fate_has_its_component_also_on_plots_that_the_filter_drops(tmp_path):
    visits = remeasured({}, {"DIA": 12}, {"STATUSCD": 2}, {"STATUSCD": 3}, {}, {})
    visits[1]["trees"].append({"CN": "new", **OAK})
    visits[7]["trees"].pop()  # which leaves too few
    visits[9] |= {"PLOT_STATUS_CD": 2, "conditions": [{"COND_STATUS_CD": 2}], "trees": []}
    visits[11]["conditions"] = [{"CONDPROP_UNADJ": 0.5}, {"COND_STATUS_CD": 5}]
    change = bd.fit_change(write(tmp_path, inventory(*visits)), **WINDOWS, **BRIEF)
    here, each = change.isel(region=0, community=0), PER_HECTARE / 5 / 5
    assert (here.pairs, here.remeasured, change.attrs["weights"]) == (3, 5, "")
    assert here.amount_components.sel(measure="stems").to_series().to_dict() == pytest.approx(
        {
            "growth": 0,
            "recruitment": each,
            "death": -10 * each,
            "harvest": -10 * each,
            "other": -21 * each,
        }
    )
    growth = here.amount_components.sel(measure="basal_area", component="growth")
    assert growth == pytest.approx(10 * each * np.pi * 0.0254**2 * (36 - 25))
    assert here.species_relative_change.sel(measure="stems", species="105") == pytest.approx(-0.6)


def test_a_stand_counts_for_its_earlier_type_and_unlinked_trees_have_no_components(tmp_path):
    visits = remeasured({}, {}, {"STATUSCD": 3})
    visits[5]["conditions"] = [{"FORTYPCD": 999}]
    visits[3]["trees"] = [tree | {"PREV_TRE_CN": None} for tree in visits[3]["trees"]]
    write(tmp_path, inventory(*visits))
    change = bd.fit_change(tmp_path, region="forest_type", **WINDOWS, **BRIEF).isel(region=0)
    assert (float(change.region), change.remeasured) == (505, 3)
    assert change.relative_change[0] == pytest.approx(-1 / 6)
    assert change.amount_components.isnull().all()


@pytest.mark.slow
def test_plots_can_be_chosen_by_what_only_fitted_plots_have(shared, tmp_path, cli):
    flags = [f"--{name}={value}" for name, value in BRIEF.items() if name != "progress"]
    flags += ["--baseline=2008:2012", "--years=2013:2018", "--store", tmp_path]
    command = "change", shared / "fia" / "RI_CSV.zip", *flags
    assert "amounts was not measured" in cli(*command, "--where=basal_area>10")[1]
    assert cli(*command, "--by=ownership")[1].count("Stems per hectare in RI") == 2


@pytest.mark.slow
def test_extra_plots_are_weighted_by_their_stratum(shared, tmp_path, cli):
    flags = [f"--{name}={value}" for name, value in BRIEF.items() if name != "progress"]
    source, windows = shared / "fia" / "RI_CSV.zip", ["--baseline=2008:2012", "--years=2013:2018"]
    out = cli("change", source, *windows, "--region=ownership", "--store", tmp_path, *flags)[1]
    assert "weighted by the strata of the evaluations 441801" in out
    weighted = bd.open_run(tmp_path)["change"].to_dataset()
    assert weighted.region.values.tolist() == ["private", "state and local"]
    np.testing.assert_allclose(weighted.amount_components.sum("component"), weighted.amount_change)
    bd.export(tmp_path, tmp_path / "out")
    table = pd.read_csv(tmp_path / "out" / "change_in_amounts.csv")
    np.testing.assert_allclose(table["death"], weighted.amount_components[:, :, 2].values.ravel())
    assert "weighted by the strata" in bd.write_report(tmp_path).read_text()
    older = shared / "fia" / "older_release" / "RI_CSV.zip"
    out = cli("change", older, *windows, "--region=ownership", "--store", tmp_path, *flags)[1]
    plain = bd.open_run(tmp_path)["change"].amount.values
    assert "unweighted" in out
    assert 1e-3 < abs(plain / weighted.amount.values - 1).max() < 0.1


def test_declining_counts_only_the_plots_that_hold_a_community():
    rng, own = np.random.default_rng(0), np.arange(60)[:, None] % 3 == np.arange(6) // 2
    before = pd.DataFrame(rng.poisson(30 * own), [f"p{n}" for n in range(60)], list("abcdef"))
    after = before // [2, 2, 1, 1, 1, 1]
    change = bd.fit_change(after, before, **BRIEF | {"k": 3}).isel(region=0)
    assert change.holding.values.tolist() == [20, 20, 20]
    assert sorted(change.declining.values) == [0, 0, 1]


@pytest.mark.slow
def test_minnesotas_jack_pine_declines_in_full(minnesota):
    change = bd.fit_change(minnesota, **WINDOWS, **BRIEF)
    pine = change.sel(region="MN", measure="stems", species="105")
    trees, place = pd.read_csv(minnesota / "MN_TREE.csv"), ["UNITCD", "COUNTYCD", "PLOT"]
    trees["pines"] = trees.eval("STATUSCD == 1 and DIA >= 5 and SPCD == 105")
    visits = trees.groupby([*place, "INVYR"], as_index=False)["pines"].sum()
    sides = [
        visits[visits["INVYR"].between(*years)].groupby(place).last() for years in WINDOWS.values()
    ]
    before, after = pd.concat([side["pines"] for side in sides], axis=1, join="inner").sum()
    assert pine.species_relative_change == pytest.approx(after / before - 1)
    assert pine.species_relative_change_high < -0.1
