"""FIA data as a Dataset: the counts, and what is known of each plot and species."""

from collections.abc import Mapping
from string import ascii_lowercase

import pandas as pd
import xarray as xr

from ...data.dataset import text
from ...data.provenance import as_read, with_notes
from ...errors import some
from ..settings import FiaFilter
from ..tables.names import Synonyms, accepted_names
from .inventory import Inventory
from .places import leading_conditions, place_variables, state_names, variable
from .species import UNITS, BySpecies
from .visits import KeptVisits


def read_plots(inventory: Inventory, rules: FiaFilter, synonyms: Synonyms = None) -> xr.Dataset:
    kept = KeptVisits(inventory, rules)
    visits = kept.visits
    trees = kept.trees[kept.trees["visit"].isin(visits.index)]
    accepted = accepted_codes(synonyms, trees)
    by_species = BySpecies(trees, visits.index.get_indexer(trees["visit"]), visits["CN"], accepted)
    amounts = trees["stems"]
    if rules.abundance != "stems":
        amounts = kept.per_forested_hectare(rules.abundance)[trees.index]
    data = by_species.dataset(by_species.matrix(amounts), inventory, rules.abundance)
    conditions = leading_conditions(kept.conditions).reindex(visits.index)
    data = data.assign(place_variables(inventory, visits, conditions) | _functions(kept))
    data = _with_dropped(data, kept)
    data = with_notes(data, *_of_visits(data, kept), *_of_trees(data, kept, amounts))
    if merges := [f"{old} as {new}" for old, new in accepted.items()]:
        data = with_notes(data, f"Counted: {some(merges)}.")
    recorded = rules.model_dump()
    if rules.years == "latest" or rules.evaluation:
        recorded["years"] = int(kept.years["min"].min()), int(kept.years["max"].max())
    if "latest" in (rules.years, rules.evaluation):
        recorded["latest"] = True
    return as_read(data, fia=recorded, **({"synonyms": dict(accepted)} if accepted else {}))


def accepted_codes(synonyms: Synonyms, trees: pd.DataFrame) -> Mapping[str, str]:
    return accepted_names(synonyms, pd.Series(trees["SPCD"].unique()).astype(int).astype(str))


def _functions(kept: KeptVisits) -> dict[str, xr.Variable]:
    visits = kept.visits

    def total(measure: str) -> pd.Series:
        return kept.per_forested_hectare(measure).groupby(kept.trees["visit"]).sum(skipna=False)

    biomass = total("biomass")
    by_key = biomass.reindex(kept.passing.index).set_axis(kept.passing["CN"])
    years = visits["REMPER"].where(visits["REMPER"] > 0)
    growth = (biomass[visits.index] - visits["PREV_PLT_CN"].map(by_key)) / years
    return {
        "biomass": variable(
            biomass[visits.index],
            "above-ground dry biomass of the counted trees",
            units="Mg ha-1",
            source=kept.inventory.mass_column,
        ),
        "carbon": variable(
            total("carbon")[visits.index],
            "above-ground carbon of the counted trees",
            units="Mg ha-1",
        ),
        "growth": variable(
            growth, "net change in biomass since the previous visit", units="Mg ha-1 yr-1"
        ),
        "basal_area": variable(
            total("basal_area")[visits.index], "basal area of the counted trees", units="m2 ha-1"
        ),
    }


def _with_dropped(data: xr.Dataset, kept: KeptVisits) -> xr.Dataset:
    states = pd.Series(kept.inventory.visits["STATECD"].unique()).sort_values()
    dropped = pd.DataFrame({r: n.reindex(states, fill_value=0) for r, n in kept.dropped.items()})
    meaning = {"long_name": "plot visits dropped by each rule, in the order applied"}
    return data.assign_coords(rule=text(dropped), state_read=text(state_names(states))).assign(
        dropped=("rule", dropped.sum().to_numpy(), meaning),
        dropped_by_state=(("state_read", "rule"), dropped.to_numpy(), meaning),
    )


def _of_visits(data: xr.Dataset, kept: KeptVisits) -> list[str]:
    plots, year, dropped = data.sizes["plot"], data["year"].values, data["dropped"].to_series()
    letters = dict(zip(dropped.index, ascii_lowercase, strict=False))
    years = kept.years.astype(str).agg("-".join, axis=1)
    by_state = pd.DataFrame(
        data["dropped_by_state"].values, data["state_read"].values, dropped.index
    )
    table = by_state.loc[:, dropped > 0].rename(columns=letters)
    table.insert(0, "kept", data["state"].to_series().value_counts().reindex(table.index).fillna(0))
    table = table.map("{:,.0f}".format)
    table.insert(0, "years", years.set_axis(state_names(years.index.to_series())))
    notes = [
        f"FIA: kept {plots:,} of {plots + dropped.sum():,} plot visits "
        f"({' '.join(sorted(set(data['state'].values)))}, {year.min()}-{year.max()}). Dropped:",
        *(f"{count:>9,}  {rule} ({letters[rule]})" for rule, count in dropped.items()),
        table.rename_axis(columns="state").to_string(na_rep="-"),
    ]
    if len(lost := table.index[table["kept"] == "0"]):
        notes.append(f"States with no plot left: {some(lost, 60)}.")
    if unknown := sorted(kept.inventory.unknown):
        notes.append(f"Visits that PLOT lacks: {len(unknown):,} ({some(unknown)}).")
    return notes


def _of_trees(data: xr.Dataset, kept: KeptVisits, amounts: pd.Series) -> list[str]:
    counted, inventory = int((amounts > 0).sum()), kept.inventory
    left_out = {**kept.uncounted, "on macroplots, to match subplots": len(amounts) - counted}
    left_out["others of dropped visits"] = kept.rows - counted - sum(left_out.values())
    reasons = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
    reasons = f" Left out: {reasons}." if reasons else ""
    notes = [f"Counted {counted:,} of {kept.rows:,} trees.{reasons}"]
    if units := UNITS.get(kept.rules.abundance):
        notes.append(f"The abundance is {kept.rules.abundance.replace('_', ' ')}, in {units}.")
    if inventory.mass_column == "CARBON_AG" and data["biomass"].notnull().any():
        notes.append("This release has no DRYBIO_AG, so biomass is twice CARBON_AG.")
    if len({frozenset(table.columns) for table in inventory.tables["TREE"]}) > 1:
        notes.append(
            "The TREE files differ in their columns, so they may come from different releases. "
            "Counts compare across releases, but biomass does not."
        )
    if missing := int(data["biomass"].isnull().sum()):
        notes.append(
            f"Biomass is missing on {missing:,} plots, where a counted tree has no "
            f"{inventory.mass_column} or TPA_UNADJ."
        )
    return notes
