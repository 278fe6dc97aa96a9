"""Change between two surveys: pairing, and the estimate under the paper's model."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import biodivdask as bd
from biodivdask.methods.simulation.data import simulate_forest

from . import support
from .support import halved

QUICK = {"model": "independent", "k": 4, "replicates": 1, "sweeps": 256, "starts": 1}


def table_of(counts, **variables):
    return support.table_of(counts, **variables).assign_coords(plot=range(len(counts)))


def surveys(plots, region, decline=0, seed=0):
    """The second has 30% more trees. Community 3 is absent from every odd region."""
    forest, rng = simulate_forest(plots, species=60, k=4, seed=5), np.random.default_rng(seed)
    theta, trees = forest.theta + 1e-9, forest.counts.sum(axis=1)
    theta[region % 2 == 1, 3] = 0
    theta /= theta.sum(axis=1, keepdims=True)
    # In half the plots, so that the later survey still shows community 0 pure.
    later, lost = theta.copy(), theta[:, 0] * (np.arange(plots) % 2)
    lost *= decline / lost.mean()
    later[:, 0] -= lost
    later[:, 1] += lost
    counts = (
        rng.multinomial(trees, theta @ forest.phi),
        rng.multinomial(trees * 13 // 10, later @ forest.phi),
    )
    return [table_of(part, zone=region.astype(str)) for part in counts], theta


def labels_of(theta, change):
    """Each true community's number in the fit."""
    fitted = change.theta_before.values
    return np.corrcoef(theta[change.pair.values.astype(int)].T, fitted.T)[:4, 4:].argmax(axis=1) + 1


@pytest.mark.slow
@pytest.mark.parametrize("prior", ["learned", "uniform"])
def test_more_trees_are_not_change(prior):
    (before, after), theta = surveys(6000, np.arange(6000) % 50)
    change = bd.fit_change(after, before, region="zone", prior=prior, **QUICK)
    found = (change.change_low > 0) | (change.change_high < 0)
    assert found.size == 200
    assert 2 <= found.sum() <= 18  # 5%, give or take 2.6 standard deviations
    absent = change.sel(
        community=labels_of(theta, change)[3], region=[str(n) for n in range(1, 50, 2)]
    )
    assert abs(absent.change.mean()) < 0.002
    assert absent.holding.sum() < 0.2 * absent.pairs.sum()
    assert 0.45 < change.declining.weighted(change.holding).mean() < 0.55
    if prior == "uniform":  # the trap that the estimate avoids
        shrunk = (absent.theta_after - absent.theta_before)[absent.pair_region.isin(absent.region)]
        assert shrunk.mean() < -0.005


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "gaps"), [("learned", False), ("uniform", False), ("learned", True)]
)
def test_a_decline_of_three_points_is_found(prior, gaps):
    (before, after), theta = surveys(2000, np.zeros(2000, int), decline=0.03)
    if gaps:
        before = table_of(halved(before.counts.values))
    change = bd.fit_change(after, before, prior=prior, **QUICK)
    regional = change.sel(region="all", community=labels_of(theta, change))
    truth = np.array([-0.03, 0.03, 0, 0])
    assert regional.change_high[0] < 0 < regional.change_low[1]
    assert (abs(regional.change - truth) < 1.3 * (regional.change_high - regional.change)).all()
    np.testing.assert_allclose(change.pair_change.mean("pair"), change.change[0])
    np.testing.assert_allclose(change.pair_change.sum("community"), 0, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("decline", [0, 0.05])
def test_a_leading_species_that_the_baseline_never_surveyed(decline):
    (before, after), theta = surveys(3000, np.zeros(3000, int), decline)
    leading = simulate_forest(10, species=60, k=4, seed=5).phi[0].argmax()
    before["counts"] = before.counts.where(before.species != leading)
    change = bd.fit_change(after, before, **QUICK)
    regional = change.sel(region="all", community=labels_of(theta, change))
    np.testing.assert_allclose(regional.change, [-decline, decline, 0, 0], atol=0.01)
    assert "without their unsurveyed species" in change.attrs["notes"]


@pytest.mark.slow
def test_plots_are_paired_only_by_their_own_labels(table, tmp_path, cli):
    north = table[table["zone"] == "north"].drop(columns=["zone", "lat", "lon"])
    before, after = (
        north[north["Year"] == year].iloc[:, 2:].reset_index(drop=True) for year in (2001, 2011)
    )
    numbered = [bd.read_table(frame, keep="oak") for frame in (after, before)]
    for frames in numbered, (support.table_of(after), support.table_of(before)):
        with pytest.raises(bd.InputError, match="No place was visited in both"):
            bd.fit_change(*frames, k=2)
    long = north.melt(["Plot", "Year"], var_name="species", value_name="count").assign(stand=1)
    with pytest.raises(bd.InputError, match="identify a place with --plot"):
        bd.fit_change(long, 2001, years=2011)

    north["Plot"] = ["1.1", "1.10", "1.2", "1.20", "2", "3"] * 2
    north.loc[north["Year"] == 2011, "oak"] = 0
    north.to_csv(tmp_path / "t.csv", index=False)
    out = cli(
        "change",
        tmp_path / "t.csv",
        "--baseline=2001",
        "--years=2011",
        "--k=2",
        "--replicates=1",
        "--store",
        tmp_path,
    )[1]
    assert "from 6 remeasured plots" in out
    assert f"misses a loss: {before['oak'].sum() / 2400:.0%} of the earlier" in out


@pytest.mark.slow
def test_the_interval_includes_the_variation_between_plots():
    rng = np.random.default_rng(0)
    shares = rng.uniform(0.1, 0.9, (2, 30)).round(2)
    before, after = (table_of(np.round(1000 * np.column_stack([s, 1 - s]))) for s in shares)
    for pure in before, after:
        pure.counts.values[:10] = np.tile([[1000, 0], [0, 1000]], (5, 1))
    change = bd.fit_change(after, before, k=2, replicates=1, model="independent")
    change = change.sel(region="all", community=1)
    own = (after.counts - before.counts).values[:, 0] / 1000
    assert abs(change.change) == pytest.approx(abs(own.mean()), rel=0.05)
    margin = 2.045 * own.std(ddof=1) / np.sqrt(30)
    assert change.change_high - change.change == pytest.approx(margin, rel=0.05)


@pytest.fixture
def table():
    """In the north, plots are remeasured. In the south they are new, in two bins and a thin one."""
    rng, rows = np.random.default_rng(0), []
    for year, oak in (2001, 0.7), (2011, 0.3):
        north = [(f"n{n}", "north", 45.1) for n in range(6)]
        south = [(f"s{year}{n}", "south", 30.1 + n // 4) for n in range(11)]
        for plot, zone, lat in [*north, *south, (f"w{year}", "west", 40.0)]:
            share = {"n0": 1, "n1": 0}.get(plot, oak)
            counts = rng.multinomial(400, np.repeat([share, 1 - share], 2) / 2)
            rows.append([plot, year, zone, lat, -80.2, *counts])
    return pd.DataFrame(
        rows, columns=["Plot", "Year", "zone", "lat", "lon", "oak", "ash", "fir", "pine"]
    )


@pytest.mark.slow
def test_a_filter_keeps_a_species_that_became_rare(tmp_path, cli):
    rows = [
        (n, year, 9 + n, 5 * (year == 2001 or n == 0), 1 * (n == 0))
        for year in (2001, 2011)
        for n in range(6)
    ]
    pd.DataFrame(rows, columns=["plot", "year", "a", "b", "c"]).to_csv(
        tmp_path / "t.csv", index=False
    )
    options = "--baseline=2001", "--years=2011", "--k=2", "--min-plots=3", "--store", tmp_path
    assert cli("change", tmp_path / "t.csv", *options)[0] == 0
    assert bd.open_run(tmp_path)["data"].species.values.tolist() == ["a", "b"]
    assert "Species in fewer than 3 plots were left out" in bd.write_report(tmp_path).read_text()


@pytest.mark.slow
def test_tables_are_paired_or_binned(table, tmp_path, cli):
    table.to_csv(tmp_path / "wide.csv", index=False)
    long = table.melt(list(table)[:5], var_name="species", value_name="count")
    long.to_csv(tmp_path / "long.csv", index=False)
    options = "--baseline=2000:2004", "--years=2011", "--k=2", "--region=zone", "--metadata=lat,lon"
    options += ("--model=independent",)
    status, out, _ = cli("change", tmp_path / "wide.csv", "--store", tmp_path, *options)
    change = bd.open_run(tmp_path)["change"].to_dataset()
    assert status == 0
    for words in (
        "from 6 remeasured plots",
        "from 2 latitude-longitude bins",
        "no full bins: 'west'",
    ):
        assert words in out
    assert change.pair.values.tolist()[5:] == ["n5", "30,-80.5", "31,-80.5"]
    assert change.plots_before.sel(pair="n5") == "n5-2001"
    np.testing.assert_allclose(abs(change.change.sel(community=1)), [0.4 * 4 / 6, 0.4], atol=0.03)

    (tmp_path / "study.toml").write_text(
        "inputs = 'long.csv'\nstore = 'study'\n[table]\nmetadata = ['lat', 'lon']\n"
        "[communities]\nmodel = 'independent'\nk = 2\n"
        "[change]\nbaseline = [2000, 2004]\nyears = 2011\nregion = 'zone'"
    )
    studied = bd.run_study(tmp_path / "study.toml")["change"]
    np.testing.assert_allclose(abs(studied.change), abs(change.change), atol=0.003)
    shutil.rmtree(tmp_path / "study" / "runs")
    plan = cli("run", tmp_path / "study.toml", "--dry-run")[1]
    assert re.search(r"blocks of earlier plots +1 +1 ", plan)
    data = bd.read_table(table, plot="Plot,Year", metadata="zone,lat,lon")
    options = {"years": 2011, "k": 2, "region": "zone", "model": "independent"}
    from_python = bd.fit_change(data, (2000, 2004), **options)
    xr.testing.assert_equal(from_python, change)
    assert bd.fit_change(data, np.int64(2001), bins=True, **options).binned.all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "2001:2011"}, "must end before"),
        ({"baseline": 1990}, "No plot was visited in 1990-1990"),
        ({"time": "date"}, "no column 'date'"),
        ({}, "No place was visited in both"),
    ],
)
def test_what_cannot_be_compared_is_refused(table, options, message):
    unpaired = table[table["zone"] == "south"].drop(columns=["zone", "lat", "lon"])
    with pytest.raises(bd.InputError, match=message):
        bd.fit_change(unpaired, **{"baseline": 2001, "years": 2011, "k": 2} | options)


@pytest.mark.slow
def test_rhode_island_has_45_pairs(shared):
    source = shared / "fia" / "RI_CSV.zip"
    change = bd.fit_change(
        source, (2008, 2012), years=(2013, 2017), k="2:5", replicates=2, model="independent"
    )
    assert change.pairs.to_series().to_dict() == {"RI": 45}
    by_pairs = stats.t.ppf(0.975, 44) * change.pair_change.std("pair", ddof=1) / np.sqrt(45)
    for margin in change.change_high - change.change, change.change - change.change_low:
        added_by_phi = margin / by_pairs - 1
        assert 0.005 < added_by_phi.min() <= added_by_phi.max() < 0.3
    with pytest.raises(bd.InputError, match="keeps one visit"):
        bd.fit_change(bd.read_fia(source), (2008, 2012), years=(2013, 2017))


@pytest.mark.slow
def test_minnesota_has_2268_pairs(minnesota, tmp_path, cli):
    windows = "--baseline", "2003:2007", "--years", "2008:2012"
    status, out, _ = cli(
        "change",
        minnesota,
        *windows,
        "--k=11",
        "--replicates=2",
        "--sweeps=256",
        "--store",
        tmp_path,
    )
    assert status == 0
    assert "Change in MN at K = 11" in out
    assert "from 2,268 remeasured plots" in out
    assert abs(bd.open_run(tmp_path)["change"].change).max() < 0.03
