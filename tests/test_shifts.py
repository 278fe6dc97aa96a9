"""Shifts: LDATS's against its published results and brute force, and ours on known series."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

import biodivdask as bd

from .drivers import SERIES, parts_of, scattered, series, surveyed


def plain_segment(shares, times):
    angle = 2 * np.pi * times / 4.5
    terms = np.column_stack([np.ones(len(times)), np.sin(angle), np.cos(angle)])

    def loss(coefficients):
        return -(shares * log_softmax(terms @ coefficients.reshape(3, -1), axis=1)).sum()

    return -minimize(loss, np.zeros(3 * shares.shape[1])).fun


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_dynamic_programming_equals_trying_every_cut(seed):
    rng, times = np.random.default_rng(seed), np.arange(12)
    shares = scattered(np.where(times[:, None] < 5, [0.9, 0.1], [0.1, 0.9]), 20, rng).clip(0.01)
    shares /= shares.sum(axis=1, keepdims=True)
    found = bd.find_shifts(shares, times, season=4.5, method="ldats", max_shifts=2)
    scores = {(a, b): plain_segment(shares[a:b], times[a:b]) for a, b in combinations(range(13), 2)}
    for number in range(3):
        cuts = list(combinations(range(1, 12), number))
        totals = np.array([sum(map(scores.get, pairwise((0, *cut, 12)))) for cut in cuts])
        parameters = number + 3 * (number + 1)
        assert found.log_likelihood[number] == pytest.approx(totals.max(), abs=1e-3)
        expected = -2 * softmax(totals) @ totals + 2 * parameters
        assert found.criterion[number] == pytest.approx(expected, abs=1e-2)


@pytest.mark.slow
def test_portals_published_change_points(shared):
    shares = pd.read_csv(shared / "community/portal_published_theta.csv", index_col="period")
    dates = pd.read_csv(shared / "community/portal_samples.csv", index_col="period")["date"]
    found = bd.find_shifts(shares, dates, method="ldats")
    assert found.selected_shifts == 4 and found.log_likelihood[4] >= -325.52
    assert_allclose(found.log_likelihood[1:4], [-412.52, -359.52, -339.44], atol=0.01)
    assert_allclose(found.criterion[1:5], [865.8, 780.8, 761.7, 756.0], atol=0.5)
    lows, highs = (
        ["1983-11", "1988-08", "1998-08", "2009-07"],
        ["1984-08", "1996-01", "1999-12", "2010-11"],
    )
    months = found.time.values.astype("datetime64[M]").astype(str)
    assert (lows <= months).all() and (months <= highs).all()
    for ours, published in (found.time_low, lows), (found.time_high, highs):
        assert (
            abs(ours.values - np.array(published, "datetime64[D]")) < np.timedelta64(100, "D")
        ).all()


@pytest.mark.slow
def test_portals_shifts_from_its_counts(shared):
    folder = shared / "community"
    data = bd.read_table(folder / "portal_counts.csv", join=folder / "portal_samples.csv")
    found = parts_of(data, k=6, shifts={"time": "date"})["shifts"]
    for published in np.array(["1984-04-15", "1999-06-15", "2010-01-15"], "datetime64[D]"):
        assert abs(found.time.values - published).min() < np.timedelta64(200, "D")


@pytest.mark.slow
@pytest.mark.parametrize("kind", SERIES)
def test_only_abrupt_shifts_are_found(kind):
    right, covered = [], []
    for seed in range(30):
        plots, theta, _, true = series(kind, seed)
        found = bd.find_shifts(theta, plots["date"])
        right.append(found.selected_shifts == len(true))
        if right[-1]:
            covered += list((found.time_low.values <= true) & (true <= found.time_high.values))
    assert np.mean(right) >= 0.85
    assert kind != "shifting" or np.mean(covered) >= 0.9


@pytest.fixture
def stepped():
    rng, years = np.random.default_rng(0), np.delete(np.arange(1970, 2015), [3, 4, 20, 21, 22])
    means = np.where(years[:, None] < 1991, [0.7, 0.2, 0.1], [0.2, 0.2, 0.6])
    return pd.DataFrame(scattered(means, 80, rng), pd.Index(years, name="year"), list("abc"))


def test_a_shift_in_a_gap_spans_the_gap_however_the_table_is_written(stepped):
    found = bd.find_shifts(stepped)
    assert [found[n].item() for n in ("time_low", "time", "time_high")] == [1989, 1991, 1993]
    assert_allclose(found.regime_share, [stepped.loc[:1989].mean(), stepped.loc[1993:].mean()])
    in_percent = (100 * stepped).reset_index().sample(frac=1, random_state=0)
    assert_allclose(bd.find_shifts(in_percent, "year").chance, found.chance, atol=1e-6)
    for spelling in "{}-07-20", "20/07/{}", "7/20/{}", "20 Jul {}":
        dated = bd.find_shifts(stepped, stepped.index.map(spelling.format))
        assert dated.time_low.values.astype("datetime64[D]").astype(str) == "1989-07-20"
    packed = bd.find_shifts(stepped, stepped.index * 10_000 + 720)
    assert packed.time_low.values == dated.time_low.values
    steps = bd.figures.shifts(found).axes[0].lines[1].get_xydata()
    assert_allclose(steps[:2], np.c_[[1970, 1991], found.regime_share[:, 0]])


def test_a_site_that_joins_late_is_no_shift():
    rng, years = np.random.default_rng(1), np.r_[0:30, 0:30, 15:30, 15:30]
    site = np.repeat(list("abcd"), [30, 30, 15, 15])
    shares = scattered(np.where(site[:, None] < "c", [0.8, 0.2], [0.1, 0.9]), 60, rng)
    assert bd.find_shifts(shares, years).time.values.tolist() == [14.5]
    assert bd.find_shifts(shares, years, location=site).selected_shifts == 0
    shares[years > 21] = 0.6 * shares[years > 21] + [0.4, 0]
    assert bd.find_shifts(shares, years, location=site).time.values.tolist() == [21.5]


def test_sites_neither_make_a_shift_nor_hide_one():
    rng, years = np.random.default_rng(3), np.repeat(np.arange(40), 3)
    rising = scattered(np.column_stack([0.2 + years / 65, 0.8 - years / 65]), 200, rng)
    replaced = np.tile(np.arange(3), 40) + 3 * (years >= 20)
    assert bd.find_shifts(rising, years, location=replaced).selected_shifts == 0
    height = 25 * years + rng.uniform(-2, 2, 120)  # measured again at each visit
    shares = scattered(np.where(height[:, None] < 512, [0.8, 0.2], [0.2, 0.8]), 40, rng)
    assert bd.find_shifts(shares, height, location=years).time.item() == pytest.approx(512, abs=3)


def test_rounding_is_no_shift():
    percent = np.linspace(40, 46, 60).round()
    assert bd.find_shifts(np.column_stack([percent, 100 - percent])).selected_shifts == 0


@pytest.mark.slow
def test_a_gradient_of_many_plots_with_many_communities():
    rng = np.random.default_rng(2)
    height = rng.uniform(0, 2000, 20_000)
    logits = np.outer(height / 1000, rng.normal(size=12))
    assert bd.find_shifts(scattered(softmax(logits, axis=1), 2, rng), height).selected_shifts == 0
    logits[height > 1234, :2] += [2, -2]
    found = bd.find_shifts(scattered(softmax(logits, axis=1), 2, rng), height)
    assert 1200 < found.time_low.item() < 1234 < found.time_high.item() < 1270


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda t: t[:4], {}, "at least 5"),
        (lambda t: 7 * t, {}, "add up to 1 or 100"),
        (lambda t: t.mask(t > 0.7), {}, "add up to 1 or 100"),
        (lambda t: t, {"time": "when"}, "no column 'when'"),
        (lambda t: t, {"time": [1, 2]}, "40 rows of shares, and 2"),
        (lambda t: t, {"season": 1}, "cannot show a --season"),
        (lambda t: t, {"season": "year"}, "holds numbers"),
        (lambda t: t, {"shortest": 30}, "at most 20"),
        (lambda t: t.rename("01/02/{}".format), {}, "which number is the day"),
    ],
)
def test_bad_input(stepped, change, settings, message):
    with pytest.raises(bd.InputError, match=message):
        bd.find_shifts(change(stepped), **settings)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["clumped", "presence", "amounts", "independent"])
def test_the_command_its_report_and_its_exports(way, tmp_path, cli):
    plots, theta, totals, true = series("shifting", 3)
    theta = theta**2 / (theta**2).sum(axis=1, keepdims=True)
    data, _ = surveyed(plots, theta, totals // 2, 3, way, clumping=15)
    dates = pd.to_datetime(plots["date"]).dt.strftime("%d.%m.%Y")
    data.counts.to_pandas().add_prefix("s").assign(date=dates).to_csv(tmp_path / "plots.csv")
    flags = f"--model={way}", "--k=3", "--replicates=1", "--sweeps=128", "--starts=1", "--workers=1"
    store = tmp_path / "store"
    status, out, errors = cli(
        "shifts", tmp_path / "plots.csv", "--time=date", "--store", store, *flags
    )
    assert status == 0, errors
    found = bd.open_run(store)["shifts"]
    assert (abs(found.time.values - true) < np.timedelta64(100, "D")).all()
    days = found.time_low.values.astype("datetime64[D]").astype(str)
    assert all(day in out for day in days)
    if way == "clumped":
        assert all(day in bd.write_report(store).read_text() for day in days)
        bd.export(store, tmp_path / "out", "csv,svg,netcdf")
        assert pd.read_csv(tmp_path / "out/shifts.csv")["time_low"].tolist() == days.tolist()
