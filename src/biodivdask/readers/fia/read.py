"""FIA data as a Dataset: the counts, and what is known of each plot and species."""

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr
from scipy import sparse

from ...data.dataset import from_matrix, text
from ...data.provenance import as_read, with_notes, with_provenance
from ...data.roles import with_roles
from ...errors import InputError, some
from ...locations import in_full
from ..settings import FiaFilter
from ..tables.names import Synonyms, accepted_names
from .states import STATES
from .tables import LOCATION, REFERENCE_TABLES, Release, Table, schema_of
from .visits import KeptVisits

MG_PER_HECTARE = 0.00112085116  # in a pound per acre
ACRES_PER_HECTARE = 2.4710538147
TO_HECTARES = {"basal_area": ACRES_PER_HECTARE, "biomass": MG_PER_HECTARE, "carbon": MG_PER_HECTARE}
UNITS = {"basal_area": "m2 ha-1", "biomass": "Mg ha-1"}


def read_release(release: Release, rules: FiaFilter, synonyms: Synonyms = None) -> xr.Dataset:
    names, types = (_reference(release.tables[kind]) for kind in REFERENCE_TABLES)
    kept = KeptVisits(release.tables, rules)
    visits = kept.visits
    trees = kept.trees.loc[kept.trees["visit"].isin(visits.index), ["visit", "SPCD"]]
    species, codes = pd.factorize(trees["SPCD"].astype(int), sort=True)
    labels = pd.Series(codes).astype(str)
    if accepted := accepted_names(synonyms, labels):
        if not (labels := labels.replace(accepted)).str.isdecimal().all():
            raise InputError("Synonyms of FIA's species must be codes (SPCD), on both sides.")
        places, codes = pd.factorize(labels.astype(int), sort=True)
        species = places[species]
    plots = visits.index.get_indexer(trees["visit"])
    if rules.abundance == "stems":
        amounts = np.ones(len(trees))
    else:
        amounts = kept.per_acre(rules.abundance).loc[trees.index].to_numpy()
        amounts = amounts * TO_HECTARES[rules.abundance]
    counts = sparse.csr_array((amounts, (plots, species)), (len(visits), len(codes)))
    data = from_matrix(counts, visits["CN"], codes)
    if units := UNITS.get(rules.abundance):
        measure = rules.abundance.replace("_", " ")
        data["counts"].attrs = {"long_name": f"{measure} of the counted trees", "units": units}
        data = with_provenance(data, not_counts=f"the abundance is {measure}, in {units}")
    data = data.assign(_plot_variables(kept, types))
    if names is not None:
        names = names.reindex(codes).fillna("")
        data = data.assign_coords(
            common_name=("species", text(names["COMMON_NAME"])),
            scientific_name=(
                "species",
                text((names["GENUS"] + " " + names["SPECIES"]).str.strip()),
            ),
        )
    data = data.assign_coords(rule=text(kept.dropped))
    data["dropped"] = (
        "rule",
        list(kept.dropped.values()),
        {"long_name": "plot visits dropped by each rule, in the order applied"},
    )
    hashes = {in_full(path): content.result() for path, content in release.hashing.items()}
    data = with_notes(with_provenance(data, input_hashes=hashes), *_account(data, kept))
    if merges := [f"{old} as {new}" for old, new in accepted.items()]:
        data = with_notes(data, f"Counted: {some(merges)}.")
    recorded = kept.rules.model_dump() | ({"latest": True} if rules.years == "latest" else {})
    synonyms_used = {"synonyms": dict(accepted)} if accepted else {}
    return with_roles(as_read(data, fia=recorded, **synonyms_used))


def _reference(tables: list[Table]) -> pd.DataFrame | None:
    if not tables:
        return None
    columns = tables[0].used
    rows = pa.concat_tables([schema_of(columns).empty_table(), *tables[0].batches(columns)])
    return rows.to_pandas().dropna(subset=columns[0]).groupby(columns[0]).first()


def _plot_variables(kept: KeptVisits, types: pd.DataFrame | None) -> dict[str, xr.Variable]:
    visits = kept.visits

    def variable(values: pd.Series, meaning: str, **attrs: str) -> xr.Variable:
        values = values.reindex(visits.index)
        array = values.to_numpy() if pd.api.types.is_numeric_dtype(values) else text(values)
        return xr.Variable("plot", array, {"long_name": meaning, **attrs})

    def total(measure: str) -> pd.Series:
        by_visit = kept.per_acre(measure).groupby(kept.trees["visit"])
        return by_visit.sum(skipna=False) * TO_HECTARES[measure]

    codes = visits[LOCATION].astype(int).astype(str)
    location = codes["STATECD"].str.cat(codes[LOCATION[1:]], sep="-")
    state = visits["STATECD"].map(STATES).astype(object).fillna(codes["STATECD"])
    biomass = total("biomass")
    by_key = biomass.reindex(kept.passing.index).set_axis(kept.passing["CN"])
    years = visits["REMPER"].where(visits["REMPER"] > 0)
    growth = (biomass - visits["PREV_PLT_CN"].map(by_key)) / years
    forest_type = _leading_forest_type(kept.conditions)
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
            source=kept.mass_column,
        ),
        "carbon": variable(
            total("carbon"),
            "above-ground carbon of the counted trees",
            units="Mg ha-1",
        ),
        "growth": variable(
            growth, "net change in biomass since the previous visit", units="Mg ha-1 yr-1"
        ),
        "basal_area": variable(
            total("basal_area"),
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


def _account(data: xr.Dataset, kept: KeptVisits) -> list[str]:
    plots, year = data.sizes["plot"], data["year"].values
    states = " ".join(sorted(set(data["state"].values)))
    notes = [
        f"FIA: kept {plots:,} of {plots + sum(kept.dropped.values()):,} plot visits "
        f"({states}, {year.min()}-{year.max()}). Dropped:",
        *(f"{count:>9,}  {rule}" for rule, count in kept.dropped.items()),
    ]
    left_out = dict(kept.trees_read)
    rows, counted = left_out.pop("all"), int(kept.trees["visit"].isin(kept.visits.index).sum())
    left_out["others of dropped visits"] = rows - counted - sum(left_out.values())
    reasons = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
    notes.append(
        f"Counted {counted:,} of {rows:,} trees.{f' Left out: {reasons}.' if reasons else ''}"
    )
    if kept.unknown:
        notes.append(
            f"Visits that PLOT lacks: {len(kept.unknown):,} ({some(sorted(kept.unknown))})."
        )
    if units := UNITS.get(kept.rules.abundance):
        notes.append(f"The abundance is {kept.rules.abundance.replace('_', ' ')}, in {units}.")
    if lost := kept.states - set(kept.visits["STATECD"]):
        notes.append(f"States with no plot left: {some(STATES.get(s, s) for s in sorted(lost))}.")
    if kept.mass_column == "CARBON_AG" and data["biomass"].notnull().any():
        notes.append("This release has no DRYBIO_AG, so biomass is twice CARBON_AG.")
    if kept.releases_differ:
        notes.append(
            "The TREE files differ in their columns, so they may come from different releases. "
            "Counts compare across releases, but biomass does not."
        )
    if missing := int(data["biomass"].isnull().sum()):
        notes.append(
            f"Biomass is missing on {missing:,} plots, where a counted tree has no "
            f"{kept.mass_column} or TPA_UNADJ."
        )
    return notes
