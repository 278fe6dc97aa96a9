import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import biodivdask as bd
from biodivdask.analyses.change.settings import Change
from biodivdask.readers.inputs import read_inputs
from biodivdask.readers.settings import Inputs

WINDOW = (2008, 2012)


def inventory(*visits, state=44):
    """Tables for visits given as changes to a plain one: ten red maples on a forest plot."""
    tables = {"PLOT": [], "COND": [], "TREE": []}
    for number, changes in enumerate(visits, 1):
        changes, key = dict(changes), f"{state}00000000000000{number:02}"
        for condition in changes.pop("conditions", [{}]):
            plain = {"PLT_CN": key, "COND_STATUS_CD": 1, "CONDPROP_UNADJ": 1, "FORTYPCD": 505}
            tables["COND"].append(plain | condition)
        for tree in changes.pop("trees", [{}] * 10):
            plain = {"CN": f"{state}{len(tables['TREE'])}", "PLT_CN": key, "STATUSCD": 1}
            plain |= {"SPCD": 316, "DIA": 10.0, "TPA_UNADJ": 6.018046, "DRYBIO_AG": 500.0}
            tables["TREE"].append(plain | tree)
        plain = {"CN": key, "STATECD": state, "UNITCD": 1, "COUNTYCD": 3, "PLOT": number}
        plain |= {"INVYR": 2010, "PLOT_STATUS_CD": 1, "DESIGNCD": 1, "LAT": 41.5, "LON": -71.5}
        tables["PLOT"].append(plain | changes)
    return {name: pd.DataFrame(rows) for name, rows in tables.items()}


def write(folder, tables, prefix="RI", **options):
    for name, table in tables.items():
        table.to_csv(folder / f"{prefix}_{name}.csv", index=False, **options)
    return folder


def dropped(data):
    return {rule: n for rule, n in data.dropped.to_series().items() if n}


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


@pytest.mark.parametrize("form", ["folder", "files", "table zips", "sqlite", "zipped sqlite"])
def test_every_container_gives_the_same_data(shared, tmp_path, form):
    state = shared / "fia" / "GU_CSV.zip"
    with zipfile.ZipFile(state) as archive:
        files = [tmp_path / archive.extract(name, tmp_path) for name in archive.namelist()]
    source = {"folder": tmp_path, "files": files}.get(form)
    if "sqlite" in form:
        source = tmp_path / "FIADB #1?.db"
        with closing(sqlite3.connect(source)) as database:
            for file in files:
                table = pd.read_csv(file, dtype={"CN": str, "PLT_CN": str}).copy()
                table.to_sql(file.stem[3:].lower(), database)
        files = [source]
    if "zip" in form:
        source = [file.with_suffix(".zip") for file in files]
        for file, packed in zip(files, source, strict=True):
            with zipfile.ZipFile(packed, "w") as archive:
                archive.write(file, file.name)
    data = bd.read_fia(source, years=(2000, 2004))
    xr.testing.assert_allclose(
        data, bd.read_fia(state, years=(2000, 2004))[list(data)].reset_coords(drop=True)
    )


def test_states_join_in_any_order_and_releases_do_not_share_biomass(shared):
    files = [shared / "fia" / "RI_CSV.zip", shared / "fia" / "GU_CSV.zip"]
    data = bd.read_fia(files, years=(2000, 2012))
    xr.testing.assert_equal(data, bd.read_fia(*reversed(files), years=(2000, 2012)))
    guam = data.sel(plot=data.state == "GU")
    assert (guam.sizes["plot"], guam.counts.sum()) == (9, 337)
    assert guam.biomass.isnull().all()
    assert "different releases" in data.attrs["notes"]
    assert data.biomass.sel(plot=data.state == "RI").notnull().all()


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


def test_values_are_of_the_forested_part(tmp_path):
    halves = [{"CONDID": n, "COND_STATUS_CD": n, "CONDPROP_UNADJ": 0.5} for n in (1, 2)]
    half = {"conditions": halves, "trees": [{"CONDID": 1}] * 5 + [{"CONDID": 2}] * 3}
    data = bd.read_fia(write(tmp_path, inventory({}, half)), min_forested=0.5, min_trees=5)
    assert data.counts.values.tolist() == [[10], [5]]
    assert data.biomass[1] == pytest.approx(data.biomass[0].item())
    assert "3 outside the forest" in data.attrs["notes"]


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


def test_only_the_needed_columns_are_required(tmp_path):
    spare = ["LAT", "LON", "CONDPROP_UNADJ", "FORTYPCD", "TPA_UNADJ", "DRYBIO_AG"]
    tables = {name: t.drop(columns=spare, errors="ignore") for name, t in inventory({}).items()}
    data = bd.read_fia(write(tmp_path, tables))
    assert data.counts.sum() == 10
    assert data[["lat", "biomass", "basal_area", "forest_type"]].to_dataarray().isnull().all()
    with pytest.raises(bd.InputError, match="CONDPROP_UNADJ"):
        bd.read_fia(tmp_path, min_forested=0.5)


@pytest.mark.parametrize(
    "options",
    [{"sep": ";"}, {"sep": "\t"}, {"quoting": 1}, {"encoding": "utf-8-sig"}, {"na_rep": "NA"}],
)
def test_dialects_and_letter_case(tmp_path, options):
    tables = inventory({}, {"LAT": None})
    clean = bd.read_fia(write(tmp_path, tables))
    lower = {name: table.rename(columns=str.lower) for name, table in tables.items()}
    xr.testing.assert_equal(bd.read_fia(write(tmp_path, lower, **options)), clean)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("TREE", lambda t: t.drop(columns="SPCD"), "RI_TREE.csv has no column SPCD"),
        ("TREE", lambda t: t.assign(SPCD=None), "SPCD is empty"),
        ("TREE", lambda t: t.assign(DIA="ten"), "in DIA.*'ten'"),
        ("TREE", lambda t: t.assign(PLT_CN="1"), "TREE has no rows for the 2 forest plots"),
        ("TREE", lambda t: pd.concat([t, t]), "is repeated"),
        ("TREE", lambda t: t[:0], "no rows"),
        ("TREE", lambda t: t.assign(STATUSCD=2), "No plot passes the filter"),
        ("PLOT", lambda t: t.assign(CN="4.4E+17"), "rounded"),
        ("PLOT", lambda t: t.assign(INVYR=1999), "years run from 1999 to 1999"),
    ],
)
def test_bad_tables_are_named(tmp_path, name, damage, message):
    tables = inventory({}, {})
    write(tmp_path, tables | {name: damage(tables[name])})
    with pytest.raises(bd.InputError, match=message):
        bd.read_fia(tmp_path, years=WINDOW)


def test_a_state_without_one_of_its_tables_is_not_dropped_silently(tmp_path):
    write(write(tmp_path, inventory({})), inventory({}, state=27), "MN")
    (tmp_path / "MN_PLOT.csv").rename(tmp_path / "MN_PLOTGEOM.csv")
    with pytest.raises(bd.InputError, match=r"no PLOT table to go with .*MN_COND"):
        bd.read_fia(tmp_path)


def test_a_biomass_of_zero_is_missing(tmp_path):
    data = bd.read_fia(write(tmp_path, inventory({"trees": [{"DRYBIO_AG": 0}] * 10}, {})))
    assert (data.basal_area > 0).all()
    assert data.biomass.isnull().values.tolist() == [True, False]


def test_a_plot_table_that_was_cut_at_a_lines_end_is_refused(tmp_path):
    tables = inventory({}, {}, {})
    write(tmp_path, tables | {"PLOT": tables["PLOT"][:2]})
    with pytest.raises(bd.InputError, match="PLOT lacks 1 visits that COND has"):
        bd.read_fia(tmp_path)


def test_every_tree_is_counted_or_reported(tmp_path):
    visits = {"trees": [{}] * 10 + NOT_COUNTED}, {"trees": [{}] * 4}, {"INVYR": 1999}
    (tmp_path / "my_plot.csv").write_text("name,area\nhome,1\n")
    notes = bd.read_fia(write(tmp_path, inventory(*visits)), years=WINDOW).attrs["notes"]
    assert (
        "Counted 10 of 27 trees. Left out: 1 dead or gone, 1 live but with no diameter, "
        "1 of another size, 14 others of dropped visits."
    ) in notes


def test_a_table_given_twice_is_not_counted_twice(tmp_path):
    write(tmp_path, inventory({}))
    with zipfile.ZipFile(tmp_path / "RI_TREE.zip", "w") as archive:
        archive.write(tmp_path / "RI_TREE.csv", "RI_TREE.csv")
    with pytest.raises(bd.InputError, match="both hold plot visit"):
        bd.read_fia(tmp_path)


@pytest.mark.parametrize("name", ["RI_CSV.zip", "RI.db"])
def test_a_broken_download_is_named(tmp_path, name):
    (tmp_path / name).write_text("<html>Service unavailable</html>")
    with pytest.raises(bd.InputError, match=f"Cannot read .*{name}"):
        bd.read_fia(tmp_path / name)
