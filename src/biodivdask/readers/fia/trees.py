"""Which trees count, and what each stands for."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..settings import FiaFilter
from .tables import LOCATION

SUBPLOT_DIAMETER, SUBPLOT_TREES_PER_ACRE, MACROPLOT_TREES_PER_ACRE = 5.0, 6.018046, 0.999188
METRES_PER_INCH, ACRES_PER_HECTARE, MG_PER_POUND = 0.0254, 2.4710538147, 0.45359237e-3

LIVE = pc.field("STATUSCD") == 1
ON_THE_SUBPLOTS = (pc.field("SUBP") <= 4) | pc.field("SUBP").is_null()


def is_counted[T: (pd.Series, pc.Expression)](diameter: T, rules: FiaFilter) -> T:
    return (diameter >= rules.min_diameter) & (diameter < (rules.max_diameter or np.inf))


def is_forest(conditions: pd.DataFrame) -> pd.Series:
    return conditions["COND_STATUS_CD"] == 1


def forest_share(conditions: pd.DataFrame) -> pd.Series:
    """By visit. It is NaN where COND has no areas, unless all of the plot is forest."""
    forest, visit = is_forest(conditions), conditions["visit"]
    share = conditions["CONDPROP_UNADJ"].where(forest, 0).groupby(visit).sum(skipna=False)
    return share.mask(forest.groupby(visit).all(), 1)


def stands_in_forest(trees: pd.DataFrame, conditions: pd.DataFrame) -> np.ndarray:
    other = conditions.loc[~is_forest(conditions), ["visit", "CONDID"]].dropna()
    return ~pd.MultiIndex.from_frame(trees[list(other)]).isin(pd.MultiIndex.from_frame(other))


def is_on_macroplot(trees: pd.DataFrame, visits: pd.DataFrame) -> pd.Series:
    least = trees["visit"].map(visits["MACRO_BREAKPOINT_DIA"])
    by_size = trees["TPA_UNADJ"].isna() & (least > 0) & (trees["DIA"] >= least)
    return by_size | _stands_for(trees, MACROPLOT_TREES_PER_ACRE)


def of_another_design(trees: pd.DataFrame) -> pd.Series:
    """The visits whose trees were tallied on neither subplots nor macroplots, as with a prism."""
    usual = _stands_for(trees, SUBPLOT_TREES_PER_ACRE) | _stands_for(
        trees, MACROPLOT_TREES_PER_ACRE
    )
    return trees["visit"][~usual & trees["TPA_UNADJ"].notna() & (trees["DIA"] >= SUBPLOT_DIAMETER)]


def _stands_for(trees: pd.DataFrame, per_acre: float) -> pd.Series:
    return (trees["TPA_UNADJ"] / per_acre - 1).abs() <= 0.01


def on_subplot_footing(trees: pd.DataFrame, visits: pd.DataFrame) -> pd.Series:
    """1 for each tree, but for only one in six of a species' trees on a macroplot.

    The first is chosen by a hash of the place and the species, so it has no bias, and two visits
    round alike.
    """
    large = trees.loc[is_on_macroplot(trees, visits), ["visit", "SPCD"]]
    places = visits.loc[large["visit"], LOCATION].assign(SPCD=large["SPCD"].to_numpy())
    start = pd.util.hash_pandas_object(places, index=False).to_numpy() / 2**64
    step = MACROPLOT_TREES_PER_ACRE / SUBPLOT_TREES_PER_ACRE
    before = start + step * large.groupby(["visit", "SPCD"]).cumcount()
    return (np.floor(before + step) - np.floor(before)).reindex(trees.index, fill_value=1.0)


def per_hectare(trees: pd.DataFrame, measure: str, mass_column: str) -> pd.Series:
    """What each tree adds to its plot's stems, basal_area (m2), biomass or carbon (Mg)."""
    stems = trees["TPA_UNADJ"] * ACRES_PER_HECTARE
    if measure == "stems":
        return stems
    if measure == "basal_area":
        return stems * np.pi * (trees["DIA"] * METRES_PER_INCH / 2) ** 2
    if measure == "carbon":
        pounds = trees["CARBON_AG"]
    else:
        pounds = trees[mass_column] * (2 if mass_column == "CARBON_AG" else 1)
    return stems * MG_PER_POUND * pounds.where(pounds > 0)  # 0 stands for not estimated


def abundances(
    trees: pd.DataFrame, visits: pd.DataFrame, forest: pd.Series, abundance: str, mass_column: str
) -> pd.Series:
    """What each tree adds to `counts`. `forest` is the share of the plot that its row covers."""
    if abundance == "stems":
        return on_subplot_footing(trees, visits)
    return per_hectare(trees, abundance, mass_column) / forest
