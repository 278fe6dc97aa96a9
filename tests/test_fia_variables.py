"""What is known of FIA's plots and species: abundances, functions, places and names."""

import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import biodivdask as bd
from biodivdask.analyses.change.settings import Change
from biodivdask.readers.inputs import read_inputs
from biodivdask.readers.settings import Inputs

from .fia_tables import WINDOW, dropped, inventory, write


@pytest.mark.parametrize(
    ("file", "abundance", "units"),
    [
        ("RI_CSV.zip", "basal_area", "m2 ha-1"),
        ("RI_CSV.zip", "biomass", "Mg ha-1"),
        ("older_release/RI_CSV.zip", "biomass", "Mg ha-1"),
    ],
)
def test_basal_area_and_biomass_agree_with_pandas(shared, file, abundance, units):
    source, options = shared / "fia" / file, {"years": WINDOW, "min_diameter": 1}
    stems, data = (bd.read_fia(source, abundance=a, **options) for a in ("stems", abundance))
    with zipfile.ZipFile(source) as archive:
        [name] = [name for name in archive.namelist() if name.endswith("RI_TREE.csv")]
        trees = pd.read_csv(archive.open(name), dtype={"PLT_CN": str}, low_memory=False)
    trees = trees.query("STATUSCD == 1 and DIA >= 1")
    if abundance == "basal_area":
        each = np.pi / 4 * (trees["DIA"] * 0.0254) ** 2
    else:
        each = trees.get("DRYBIO_AG", 2 * trees["CARBON_AG"]) * 0.45359237 / 1000
    per_hectare = each * trees["TPA_UNADJ"] / 0.40468564224
    expected = per_hectare.groupby([trees["PLT_CN"], trees["SPCD"].astype(int).astype(str)]).sum()
    expected = expected.unstack(fill_value=0).loc[stems["plot"].values, stems["species"].values]
    np.testing.assert_allclose(data.counts, expected, rtol=1e-7)
    np.testing.assert_allclose(data.counts.sum("species"), data[abundance])
    xr.testing.assert_equal(data.counts > 0, stems.counts > 0)
    assert data.counts.units == data[abundance].units == units
    assert units in data.attrs["not_counts"]
    assert "not_counts" not in stems.attrs
    partly = bd.read_fia(source, abundance=abundance, unsurveyed="316", **options)
    assert partly.counts.units == units


@pytest.mark.parametrize("lack", [{"DRYBIO_AG": None}, {"DRYBIO_AG": 0}, {"TPA_UNADJ": None}])
def test_a_plot_is_dropped_rather_than_understated(tmp_path, lack):
    """Nor does the plot's older visit take its place."""
    lacking = {"trees": [{}] * 10 + [lack]}
    write(tmp_path, inventory(lacking, {}, {"PLOT": 1, "INVYR": 2005}))
    data = bd.read_fia(tmp_path, abundance="biomass")
    assert list(data.location.values) == ["44-1-3-2"]
    assert dropped(data)["with a counted tree that has no DRYBIO_AG or TPA_UNADJ"] == 1
    kept = bd.read_fia(tmp_path, abundance="basal_area").sizes["plot"]
    assert kept == (1 if "TPA_UNADJ" in lack else 2)
    write(tmp_path, inventory(lacking))
    with pytest.raises(bd.InputError, match=r"No plot has its biomass.*no DRYBIO_AG"):
        bd.read_fia(tmp_path, abundance="biomass")


@pytest.mark.slow
def test_the_abundance_is_a_flag_and_a_key_and_leaves_the_groups_alone(shared, tmp_path, cli):
    source = shared / "fia" / "RI_CSV.zip"
    assert "is basal area, in m2 ha-1" in cli("inspect", source, "--abundance", "basal_area")[1]
    status, _, error = cli("inspect", source, "--abundance", "volume")
    assert (status, "basal_area" in error) == (2, True)
    (study := tmp_path / "study.toml").write_text(
        f"inputs = '{source}'\nstore = 'store'\n[groups]\nfunction = 'biomass'\nmax_groups = 3\n"
        "permutations = 0\n[fia]\n"
    )
    stems = bd.run_study(study, workers=1)
    study.write_text(study.read_text() + "abundance = 'biomass'")
    amounts = bd.run_study(study, workers=1)  # from the extracts that the first run kept
    np.testing.assert_allclose(amounts["data"].counts.sum("species"), stems["data"].biomass)
    xr.testing.assert_equal(amounts["groups"].to_dataset(), stems["groups"].to_dataset())
    assert "abundance was its biomass" in bd.write_report(tmp_path / "store").read_text()


def test_both_windows_of_a_change_have_the_abundance(shared):
    inputs = Inputs.checked(inputs=shared / "fia" / "RI_CSV.zip", fia={"abundance": "basal_area"})
    _, *surveys = read_inputs(inputs, [Change.checked(baseline=WINDOW, years=(2013, 2017))])
    assert [data.sizes["plot"] for data in surveys] == [68, 54]
    for data in surveys:
        np.testing.assert_allclose(data.counts.sum("species"), data.basal_area)


def test_names_come_from_reference_tables_beside_the_input(shared):
    data = bd.read_fia(shared / "fia" / "RI_CSV.zip", years=WINDOW)
    maple = data.sel(species="316")
    assert (maple.common_name.item(), maple.scientific_name.item()) == ("red maple", "Acer rubrum")
    assert set(data.forest_type_group.values[data.forest_type == 505]) == {"Oak / hickory group"}
    assert data.dropped.sum() + data.sizes["plot"] == 702


def test_values_are_of_the_forested_part(tmp_path):
    halves = [{"CONDID": n, "COND_STATUS_CD": n, "CONDPROP_UNADJ": 0.5} for n in (1, 2)]
    half = {"conditions": halves, "trees": [{"CONDID": 1}] * 5 + [{"CONDID": 2}] * 3}
    data = bd.read_fia(write(tmp_path, inventory({}, half)), min_forested=0.5, min_trees=5)
    assert data.counts.values.tolist() == [[10], [5]]
    assert data.biomass[1] == pytest.approx(data.biomass[0].item())
    assert "3 outside the forest" in data.attrs["notes"]


def test_columns_of_plot_and_cond_by_default_on_request_and_where_named(shared, tmp_path):
    source = shared / "fia" / "RI_CSV.zip"
    with zipfile.ZipFile(source) as archive:
        plots, parts, places = (
            pd.read_csv(archive.open(f"RI_{name}.csv"), dtype={"CN": str, "PLT_CN": str})
            for name in ("PLOT", "COND", "PLOTGEOM")
        )
    data = bd.read_fia(source, years=WINDOW, columns="Slope,prop_basis", where="INTENSITY=1")
    keys = data["plot"].values
    plots, places = plots.set_index("CN").loc[keys], places.set_index("CN").reindex(keys)
    parts = parts.sort_values("CONDPROP_UNADJ").groupby("PLT_CN").last().loc[keys]
    assert (set(plots["INTENSITY"]), set(data.prop_basis.values)) == ({1}, {"SUBP"})
    assert data.county.values.tolist() == [f"44{code:03}" for code in plots["COUNTYCD"]]
    assert data.ecoregion.values.tolist() == places["ECOSUBCD"].fillna("").str.strip().tolist()
    np.testing.assert_allclose(data.elevation, plots["ELEV"] * 0.3048)
    np.testing.assert_array_equal([data.slope, data.stand_age], parts[["SLOPE", "STDAGE"]].T)
    np.testing.assert_array_equal(data.ownership == "private", parts["OWNGRPCD"] == 40)
    np.testing.assert_array_equal(data.disturbance == "undisturbed", parts["DSTRBCD1"] == 0)
    with pytest.raises(bd.InputError, match="Neither PLOT nor COND has a column 'hue'"):
        bd.read_fia(source, columns="hue")


def test_woodland_species_are_marked(shared, tmp_path):
    write(tmp_path, inventory({"trees": [{}] * 10 + [{"SPCD": 65}]}))
    data = bd.read_fia(tmp_path, shared / "fia" / "REF_SPECIES.csv")
    assert data.woodland.to_series().to_dict() == {"65": "yes", "316": "no"}


def test_a_table_is_joined_by_any_variable_of_the_plots(tmp_path):
    write(tmp_path, inventory({}, {"COUNTYCD": 5}, {"COUNTYCD": 7}, {}, state=1), "AL")
    (rain := tmp_path / "rain.txt").write_text("County;rain\n1003;900\n1005;1200\n")
    data = bd.read_fia(tmp_path, join=rain)
    np.testing.assert_array_equal(data.rain, [900, 900, 1200, np.nan])
    assert bd.read_fia(tmp_path, join=rain, where="rain>1000").county.values.tolist() == ["01005"]
    rain.write_text(f"PLT_CN,deer\n{data['plot'].values[1]},many\n")
    assert bd.read_fia(tmp_path, join=rain).deer.values.tolist() == ["", "many", "", ""]
    rain.write_text("county,condprop_unadj\n1003,7\n1005,9\n")
    assert bd.read_fia(tmp_path, join=rain, where="condprop_unadj>8").sizes["plot"] == 1
    rain.write_text("county,lat\n1003,41.5\n")
    with pytest.raises(bd.InputError, match="their own 'lat'"):
        bd.read_fia(tmp_path, join=rain)
    rain.write_text("parish,rain\n1003,900\n")
    with pytest.raises(bd.InputError, match="Name its key as the plots do"):
        bd.read_fia(tmp_path, join=rain)


def test_plot_variables(tmp_path):
    areas = [(0.4, 103), (0.3, 505), (0.3, 505)]
    conditions = [{"CONDPROP_UNADJ": area, "FORTYPCD": code} for area, code in areas]
    visits = {"conditions": conditions}, {"trees": [{}] * 10 + [{"DRYBIO_AG": None}]}
    data = bd.read_fia(write(tmp_path, inventory(*visits)))
    plot, hectares = data.isel(plot=0), 4 * np.pi * (24 * 0.3048) ** 2 / 1e4
    assert plot.biomass == pytest.approx(10 * 500 * 0.45359237e-3 / hectares, rel=1e-5)
    assert plot.basal_area == pytest.approx(10 * np.pi * 0.127**2 / hectares, rel=1e-5)
    assert (plot.lat, plot.lon, plot.state, plot.forest_type) == (41.5, -71.5, "RI", 505)
    assert np.isnan(data.biomass[1])


def test_a_biomass_of_zero_is_missing(tmp_path):
    data = bd.read_fia(write(tmp_path, inventory({"trees": [{"DRYBIO_AG": 0}] * 10}, {})))
    assert (data.basal_area > 0).all()
    assert data.biomass.isnull().values.tolist() == [True, False]
