"""FIA data as a Dataset: the counts, and what is known of each plot and species."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr
from scipy import sparse

from ...errors import InputError, some
from ...progress import Progress
from ...study import Coverage, DataMart, FiaFilter, Filters
from ..dataset import from_matrix, text, with_notes, with_sources
from ..fetch import local_files
from ..filters import filtered
from ..names import Synonyms, accepted_names
from ..species import with_unsurveyed
from .states import STATES
from .tables import LOCATION, REFERENCE_TABLES, Release, Table, find_tables, schema_of
from .visits import Selection

MG_PER_HECTARE = 0.00112085116  # in a pound per acre
ACRES_PER_HECTARE, METRES_PER_INCH = 2.4710538147, 0.0254

Source = str | os.PathLike[str]


def read_fia(
    source: Source | Iterable[Source], *more: Source, unsurveyed: Any = (), **rules: Any
) -> xr.Dataset:
    """Read FIA plots from state zips, table zips, CSV files or folders, and SQLite files.

    The rules default to the filter of Valle et al. (2014): `years` (first and last, such as
    `(2008, 2012)`, or "latest"; default all), `min_diameter=5.0` inches, `max_diameter=None`,
    `min_trees=10`, `min_forested=1.0` and `designs=[1]`. The result's `dropped` counts the plot
    visits that each rule removed. `unsurveyed`, `synonyms`, `min_plots` and `min_total`
    are as in `read_table`. A source such as
    "fia:MN,IN" is downloaded, with the settings of `fetch_fia`.
    """
    datamart, filters = DataMart.take(rules), Filters.take(rules)
    checked, coverage = FiaFilter.checked(**rules), Coverage.checked(unsurveyed=unsurveyed)
    sources = [source] if isinstance(source, str | os.PathLike) else list(source)
    paths = local_files([os.fspath(each) for each in (*sources, *more)], datamart, Progress())
    with find_tables(paths) as release:
        data = read_release(release, checked, filters.synonyms)
    return filtered(with_unsurveyed([data], coverage), filters)[0]


def read_release(release: Release, rules: FiaFilter, synonyms: Synonyms = None) -> xr.Dataset:
    names, types = (_reference(release.tables[kind]) for kind in REFERENCE_TABLES)
    selection = Selection(release.tables, rules)
    visits = selection.visits
    trees = selection.trees.loc[selection.trees["visit"].isin(visits.index), ["visit", "SPCD"]]
    species, codes = pd.factorize(trees["SPCD"].astype(int), sort=True)
    if accepted := accepted_names(synonyms, labels := pd.Series(codes).astype(str)):
        if not (labels := labels.replace(accepted)).str.isdecimal().all():
            raise InputError("Synonyms of FIA's species must be codes (SPCD), on both sides.")
        places, codes = pd.factorize(labels.astype(int), sort=True)
        species = places[species]
    plots = visits.index.get_indexer(trees["visit"])
    data = from_matrix(
        sparse.csr_array((np.ones(len(trees)), (plots, species)), (len(visits), len(codes))),
        visits["CN"],
        codes,
    )
    data = data.assign(_plot_variables(selection, types))
    if names is not None:
        names = names.reindex(codes).fillna("")
        data = data.assign_coords(
            common_name=("species", text(names["COMMON_NAME"])),
            scientific_name=(
                "species",
                text((names["GENUS"] + " " + names["SPECIES"]).str.strip()),
            ),
        )
    data = data.assign_coords(rule=text(selection.dropped))
    data["dropped"] = (
        "rule",
        list(selection.dropped.values()),
        {"long_name": "plot visits dropped by each rule, in the order applied"},
    )
    hashes = {path: content.result() for path, content in release.hashing.items()}
    data = with_sources(data, hashes, fia=selection.rules.model_dump())
    merges = [f"{old} as {new}" for old, new in accepted.items()]
    return with_notes(data, *_account(data, selection), f"Counted: {some(merges)}." * bool(merges))


def _reference(tables: list[Table]) -> pd.DataFrame | None:
    for table in tables:
        key, batches = (
            table.used[0],
            [schema_of(table.used).empty_table(), *table.batches(table.used)],
        )
        return pa.concat_tables(batches).to_pandas().dropna(subset=key).groupby(key).first()
    return None


def _plot_variables(selection: Selection, types: pd.DataFrame | None) -> dict[str, xr.Variable]:
    visits, trees = selection.visits, selection.trees

    def variable(values: pd.Series, meaning: str, **attrs: str) -> xr.Variable:
        values = values.reindex(visits.index)
        array = values.to_numpy() if pd.api.types.is_numeric_dtype(values) else text(values)
        return xr.Variable("plot", array, {"long_name": meaning, **attrs})

    def per_acre(per_tree: pd.Series) -> pd.Series:
        return (per_tree * trees["TPA_UNADJ"]).groupby(trees["visit"]).sum(skipna=False)

    codes = visits[LOCATION].astype(int).astype(str)
    location = codes["STATECD"].str.cat(codes[LOCATION[1:]], sep="-")
    state = visits["STATECD"].map(STATES).astype(object).fillna(codes["STATECD"])
    pounds = trees[selection.mass_column] * (2 if selection.mass_column == "CARBON_AG" else 1)
    biomass = per_acre(pounds) * MG_PER_HECTARE
    by_key = biomass.reindex(selection.passing.index).set_axis(selection.passing["CN"])
    years = visits["REMPER"].where(visits["REMPER"] > 0)
    growth = (biomass - visits["PREV_PLT_CN"].map(by_key)) / years
    square_metres = np.pi * (trees["DIA"] * METRES_PER_INCH / 2) ** 2
    forest_type = _leading_forest_type(selection.conditions)
    variables = {
        "lat": variable(visits["LAT"], "latitude, as displaced by FIA", units="degrees_north"),
        "lon": variable(visits["LON"], "longitude, as displaced by FIA", units="degrees_east"),
        "year": variable(visits["INVYR"].astype(int), "inventory year (INVYR)"),
        "state": variable(state, "state"),
        "location": variable(location, "STATECD-UNITCD-COUNTYCD-PLOT, the same at every visit"),
        "forest_type": variable(forest_type, "FORTYPCD that covers most of the plot"),
        "biomass": variable(
            biomass,
            "above-ground dry biomass of the counted trees",
            units="Mg ha-1",
            source=selection.mass_column,
        ),
        "carbon": variable(
            per_acre(trees["CARBON_AG"]) * MG_PER_HECTARE,
            "above-ground carbon of the counted trees",
            units="Mg ha-1",
        ),
        "growth": variable(
            growth, "net change in biomass since the previous visit", units="Mg ha-1 yr-1"
        ),
        "basal_area": variable(
            per_acre(square_metres) * ACRES_PER_HECTARE,
            "basal area of the counted trees",
            units="m2 ha-1",
        ),
    }
    if types is not None:
        group = forest_type.map(types["TYPGRPCD"])
        variables["forest_type_name"] = variable(forest_type.map(types["MEANING"]), "forest type")
        variables["forest_type_group"] = variable(group.map(types["MEANING"]), "forest type group")
    return variables


def _leading_forest_type(conditions: pd.DataFrame) -> pd.Series:
    """The type with the most area. Of several types with no areas, none is taken."""
    forest = conditions[conditions["COND_STATUS_CD"] == 1]
    areas = forest.groupby(["visit", "FORTYPCD"], as_index=False)["CONDPROP_UNADJ"].sum(min_count=1)
    areas = areas[areas["CONDPROP_UNADJ"].notna() | ~areas.duplicated("visit", keep=False)]
    largest = areas.sort_values("CONDPROP_UNADJ", ascending=False, kind="stable")
    return largest.drop_duplicates("visit").set_index("visit")["FORTYPCD"]


def _account(data: xr.Dataset, selection: Selection) -> list[str]:
    kept, year = data.sizes["plot"], data["year"].values
    states = " ".join(sorted(set(data["state"].values)))
    notes = [
        f"FIA: kept {kept:,} of {kept + sum(selection.dropped.values()):,} plot visits "
        f"({states}, {year.min()}-{year.max()}). Dropped:",
        *(f"{count:>9,}  {rule}" for rule, count in selection.dropped.items()),
    ]
    if lost := selection.states - set(selection.visits["STATECD"]):
        notes.append(f"States with no plot left: {some(STATES.get(s, s) for s in sorted(lost))}.")
    if selection.mass_column == "CARBON_AG" and data["biomass"].notnull().any():
        notes.append("This release has no DRYBIO_AG, so biomass is twice CARBON_AG.")
    if selection.releases_differ:
        notes.append(
            "The TREE files differ in their columns, so they may come from different releases. "
            "Counts compare across releases, but biomass does not."
        )
    if missing := int(data["biomass"].isnull().sum()):
        notes.append(
            f"Biomass is missing on {missing:,} plots, where a counted tree has no "
            f"{selection.mass_column} or TPA_UNADJ."
        )
    return notes
