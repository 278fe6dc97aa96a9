"""Every forest condition of an evaluation, with its live trees and its weight."""

import json

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import xarray as xr

from ...data.provenance import with_notes
from ...data.stands import ESTIMATED, Sampled, as_stands
from ...errors import InputError, some
from ..settings import FiaFilter
from ..tables.names import Synonyms
from .evaluations import Stratification
from .inventory import Inventory, require_coverage
from .places import place_variables, state_names
from .read import accepted_codes
from .species import BySpecies
from .trees import (
    LIVE,
    ON_THE_SUBPLOTS,
    SUBPLOT_DIAMETER,
    abundances,
    is_counted,
    is_forest,
    is_on_macroplot,
    per_hectare,
)

MOST_UNMEASURED = 0.01  # of a state's basal area, in trees that lack a measure


def read_evaluated(
    inventory: Inventory, design: Stratification, rules: FiaFilter, synonyms: Synonyms
) -> xr.Dataset:
    """No filter applies, but `counts` has the trees that the filter would count."""
    for kind, columns in ("COND", ["CONDID", "CONDPROP_UNADJ"]), ("TREE", ["CONDID", "TPA_UNADJ"]):
        for table in inventory.tables[kind]:
            table.require(columns)
    visits = _forest_visits(inventory, design)
    conditions, found, _ = inventory.conditions(visits)
    if not found.all():
        raise InputError(f"COND lacks the evaluation's visits {some(visits['CN'][~found])}.")
    stands = conditions[is_forest(conditions)].sort_values(["visit", "CONDID"], ignore_index=True)
    if stands["CONDPROP_UNADJ"].hasnans or stands.duplicated(["visit", "CONDID"]).any():
        raise InputError("Each forest condition needs one row in COND, with its CONDPROP_UNADJ.")
    trees, found, _ = inventory.trees(visits, LIVE & ON_THE_SUBPLOTS & pc.field("DIA").is_valid())
    require_coverage("TREE", visits, found)
    keys = pd.MultiIndex.from_frame(stands[["visit", "CONDID"]])
    rows = keys.get_indexer(pd.MultiIndex.from_frame(trees[["visit", "CONDID"]]))
    trees, rows, own = trees[rows >= 0], rows[rows >= 0], visits.loc[stands["visit"]]

    labels = own["CN"].to_numpy() + "-" + stands["CONDID"].astype(int).astype(str)
    by_species = BySpecies(trees, rows, labels, accepted_codes(synonyms, trees))
    share = pd.Series(stands["CONDPROP_UNADJ"].to_numpy()[rows], trees.index)
    counted = trees[is_counted(trees["DIA"], rules)]
    counts = abundances(counted, visits, share, rules.abundance, inventory.mass_column)
    counts = by_species.matrix(counts.reindex(trees.index).replace(np.inf, 0).fillna(0))
    data = by_species.dataset(counts, inventory, rules.abundance)
    data = data.assign(place_variables(inventory, own, stands))

    adjusted = trees.assign(TPA_UNADJ=trees["TPA_UNADJ"] * _adjustment(trees, visits))
    amounts = {}
    for measure in ESTIMATED:
        values, note = _measured(adjusted, visits, measure, inventory.mass_column)
        amounts[measure], data = by_species.variable(values), with_notes(data, note)
    on_macroplot = (stands["PROP_BASIS"] == "MACR").to_numpy()
    factor = np.where(on_macroplot, own["ADJ_FACTOR_MACR"], own["ADJ_FACTOR_SUBP"])
    sampled = Sampled(
        visit=own["CN"].to_numpy(),
        stratum=own["stratum"].to_numpy(),
        visits=own["P2POINTCNT"].to_numpy(),
        hectares=own["hectares"].to_numpy(),
        spread=own["spread"].to_numpy(),
        forest=stands["CONDPROP_UNADJ"].to_numpy() * factor,
    )
    return as_stands(data, "evaluated", sampled, amounts).assign_attrs(
        evaluations=json.dumps(_in_words(design.evaluations))
    )


def _forest_visits(inventory: Inventory, design: Stratification) -> pd.DataFrame:
    """With their strata, whose weights are right only if every visit is at hand."""
    visits = inventory.visits.assign(stratum=inventory.visits["CN"].map(design.stratum))
    visits = visits[visits["stratum"].notna()]
    expected = design.strata["P2POINTCNT"]
    found = visits["stratum"].value_counts().reindex(expected.index, fill_value=0)
    if len(wrong := expected.index[found != expected]) or found.sum() < len(visits):
        where = design.strata["EVALID"][wrong].astype(int).unique()
        raise InputError(
            f"The strata have {expected.sum():,.0f} visits, but PLOT and POP_PLOT_STRATUM_ASSGN "
            f"give them {len(visits):,}, and disagree in the evaluations {some(where)}. Are the "
            "tables complete, and from one release?"
        )
    return visits[visits["PLOT_STATUS_CD"] == 1].join(design.strata, on="stratum")


def _adjustment(trees: pd.DataFrame, visits: pd.DataFrame) -> pd.Series:
    """For the parts of a stratum's plots that could not be sampled."""
    micro, sub, macro = (
        trees["visit"].map(visits[f"ADJ_FACTOR_{size}"]) for size in ("MICR", "SUBP", "MACR")
    )
    return sub.mask(trees["DIA"] < SUBPLOT_DIAMETER, micro).mask(
        is_on_macroplot(trees, visits), macro
    )


def _measured(
    trees: pd.DataFrame, visits: pd.DataFrame, measure: str, mass_column: str
) -> tuple[pd.Series, str]:
    """A few trees without a value add nothing, as in FIA's own estimates. Many make it unknown."""
    values = per_hectare(trees, measure, mass_column)
    if not (lacking := values.isna()).any():
        return values, ""
    size, state = trees["DIA"] ** 2, trees["visit"].map(visits["STATECD"])
    share = (size * lacking).groupby(state).sum() / size.groupby(state).sum()
    note = f"Live trees with no {measure.replace('_', ' ')}: {lacking.sum():,}."
    if len(unknown := share.index[share > MOST_UNMEASURED]):
        note += f" It is therefore not estimated in {some(state_names(unknown.to_series()), 60)}."
    return values.fillna(0).mask(state.isin(unknown)), note


def _in_words(evaluations: pd.DataFrame) -> dict[str, str]:
    """Each one's place and years, by EVALID."""
    places = (
        evaluations["LOCATION_NM"].replace("", None).fillna(state_names(evaluations["STATECD"]))
    )
    years = evaluations[["START_INVYR", "END_INVYR"]].map("{:.0f}".format).agg("-".join, axis=1)
    return {f"{evalid:.0f}": words for evalid, words in (places + " " + years).items()}
