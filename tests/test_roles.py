"""The plots' place, time and coordinates, whichever analysis or figure asks for them."""

import numpy as np
import pandas as pd
import pytest

import biodivdask as bd

QUICK = {"model": "independent", "k": 2, "replicates": 1, "sweeps": 128, "starts": 1, "workers": 1}


def stands(oak, plots=8, **columns):
    """The first two are pure, so that the communities are known."""
    oaks = np.array([100, 0, *[oak] * (plots - 2)])
    return pd.DataFrame({**columns, "oak": oaks, "pine": 100 - oaks})


def read(table, **layout):
    return bd.read_table(table, individuals=True, keep="oak,pine", **layout)


@pytest.mark.parametrize("metadata", [{}, {"location": ["north", "south"] * 4}])
def test_two_tables_are_paired_by_their_named_plot_column(metadata):
    before, after = (
        read(
            stands(oak, site=list("abcdefgh"), **metadata)[::order],
            plot="Site",
            metadata=metadata.keys(),
        )
        for oak, order in [(70, 1), (30, -1)]
    )
    change = bd.fit_change(after, before, **QUICK)
    assert change.pair.values.tolist() == list("abcdefgh")
    np.testing.assert_allclose(abs(change.pair_change[:, 0]), [0, 0, *[0.4] * 6], atol=0.02)


def test_the_plot_column_keeps_its_name_in_every_query(tmp_path):
    years = np.arange(2001, 2009)
    data = read(stands(30, time=years), plot="time", unsurveyed={"time": {2008: "pine"}})
    assert data.counts.isnull().any("species").values.tolist() == [False] * 7 + [True]
    bd.fit_communities(data, 2, 1, store=tmp_path, intervals="none", workers=1)
    figure, theta = bd.figures.along(tmp_path, "time"), bd.best_fit(tmp_path).theta
    np.testing.assert_allclose(figure.axes[0].lines[0].get_xydata(), np.c_[years, theta[:, 0]])
    assert figure.axes[-1].get_xlabel() == "time"
    assert list(bd.plot_table(tmp_path, Time=slice(2002, 2003)).index) == ["2002", "2003"]
    assert list(bd.communities_by(tmp_path, "time").index) == list(map(str, years))


@pytest.mark.parametrize("degrees", [1e-4, 1e-5, 1e-6])
def test_fine_bins_stay_apart(degrees):
    lon = -123.25 + degrees * (np.arange(8) // 4 + 0.5)
    before, after = (
        read(
            stands(oak, plot=[f"{oak}-{n}" for n in range(8)], lat=45.125, lon=lon),
            metadata="lat,lon",
        )
        for oak in (70, 30)
    )
    change = bd.fit_change(after, before, bin_degrees=degrees, **QUICK)
    corners = sorted(float(pair.split(",")[1]) for pair in change.pair.values)
    assert corners == pytest.approx([-123.25, -123.25 + degrees], abs=degrees / 100)
    np.testing.assert_allclose(np.sort(abs(change.pair_change[:, 0])), [0.2, 0.4], atol=0.02)


def test_maps_and_change_take_the_same_coordinates(tmp_path):
    columns = {"Longitude": 10.0, "Long": 270 + np.arange(8) / 10, "LATITUDE": 45.0}
    before, after = (
        read(stands(oak, plot=list("abcdefgh"), **columns), metadata=columns.keys())
        for oak in (70, 30)
    )
    change = bd.fit_change(after, before, store=tmp_path, **QUICK)
    np.testing.assert_allclose(change.lon, columns["Long"])
    drawn = bd.figures.maps(tmp_path).axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(np.sort(drawn[:, 0]), columns["Long"] - 360)
    assert bd.figures.change_map(tmp_path).axes[0].get_xlim()[0] == pytest.approx(-90, abs=0.1)

    metres = after.assign(LATITUDE=after.LATITUDE * 1e5)
    bd.fit_communities(metres, 2, 1, store=tmp_path, intervals="none", workers=1)
    for ask in lambda: bd.figures.maps(tmp_path), lambda: bd.fit_change(metres, before):
        with pytest.raises(bd.InputError, match="'LATITUDE' must be in decimal degrees"):
            ask()


@pytest.mark.parametrize(
    ("metadata", "kept_together"),
    [([], "20 places, by 'site'"), (["location"], "10 places, by 'location'")],
)
@pytest.mark.slow
def test_change_pairs_places_and_groups_keeps_locations_together(tmp_path, metadata, kept_together):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.poisson(0.7, (60, 20))).add_prefix("s")
    table = table.assign(site=np.arange(60) // 3, harvest=[1, 2, 3] * 20)
    table.assign(**dict.fromkeys(metadata, np.arange(60) // 6)).to_csv(
        tmp_path / "t.csv", index=False
    )
    (tmp_path / "s.toml").write_text(
        f'inputs = "t.csv"\nstore = "."\n[table]\nmetadata = {metadata}\n'
        "[communities]\nk = 2\nreplicates = 1\nsweeps = 128\n"
        '[change]\nbaseline = 1\nyears = "2:3"\ntime = "harvest"\n'
        '[groups]\nfunction = "total"\npermutations = 0\nreplicates = 0'
    )
    run = bd.run_study(tmp_path / "s.toml", workers=1)
    assert run["change"].pairs.item() == 20
    assert f"visits to {kept_together}" in run["groups"].attrs["notes"]


def test_a_change_pairs_by_the_plot_columns_in_their_order_whatever_they_are_called():
    def survey(oak, year, location):
        columns = {"season": "wet", "census_tract": list("abcdefgh"), "year": year}
        table = stands(oak, **columns, location=location)
        return read(table, plot=list(columns), metadata="location")

    change = bd.fit_change(survey(30, 2011, "North"), survey(70, 2001, "N"), **QUICK)
    assert change.pair.values.tolist() == [f"wet-{tract}" for tract in "abcdefgh"]


def test_variables_added_after_reading_take_their_roles(tmp_path):
    data = read(stands(30, plot=list("abcdefgh"), lat="45°N"), metadata="lat")
    data = data.assign(latitude=("plot", 45 + np.arange(8) / 10), lon=("plot", np.full(8, -93)))
    bd.fit_communities(data, 2, 1, store=tmp_path, intervals="none", workers=1)
    drawn = bd.figures.maps(tmp_path).axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(np.sort(drawn[:, 1]), data.latitude)
