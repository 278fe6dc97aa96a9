"""What PLOT and COND say of a place, under readable names."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from ...data.dataset import text
from ...data.numerals import MISSING, as_numbers
from .inventory import Inventory
from .states import STATES
from .tables import LOCATION, reference
from .trees import is_forest

METRES_PER_FOOT, AGE_NOT_MEASURED = 0.3048, [998, 999]
OWNERS = {10: "national forest", 20: "other federal", 30: "state and local", 40: "private"}
DISTURBANCES = {  # by the tens of DSTRBCD1
    0: "undisturbed", 1: "insects", 2: "disease", 3: "fire", 4: "animals", 5: "weather",
    6: "vegetation", 7: "unknown", 8: "people", 9: "geological",
}  # fmt: skip


def variable(values: pd.Series, meaning: str, **attrs: str) -> xr.Variable:
    array = values.to_numpy() if pd.api.types.is_numeric_dtype(values) else text(values)
    return xr.Variable("plot", array, {"long_name": meaning, **attrs})


def state_names(codes: pd.Series) -> pd.Series:
    return codes.map(STATES).astype(object).fillna(codes.astype(int).astype(str)).astype(str)


def leading_conditions(conditions: pd.DataFrame) -> pd.DataFrame:
    """By visit, its largest forest condition, but with the forest type that has the most area."""
    forest = conditions[is_forest(conditions)]
    areas = forest.groupby(["visit", "FORTYPCD"], as_index=False)["CONDPROP_UNADJ"].sum(min_count=1)
    return _largest(forest).assign(FORTYPCD=_largest(areas)["FORTYPCD"])


def _largest(parts: pd.DataFrame) -> pd.DataFrame:
    """Of several with no areas, none is taken."""
    parts = parts[parts["CONDPROP_UNADJ"].notna() | ~parts.duplicated("visit", keep=False)]
    in_order = parts.sort_values("CONDPROP_UNADJ", ascending=False, kind="stable")
    return in_order.drop_duplicates("visit").set_index("visit")


def place_variables(
    inventory: Inventory, visits: pd.DataFrame, conditions: pd.DataFrame
) -> dict[str, xr.Variable]:
    """Both tables have one row for each of a Dataset's plots."""
    codes = visits[LOCATION].astype(int).astype(str)
    location = codes["STATECD"].str.cat(codes[LOCATION[1:]], sep="-")
    state, forest_type = state_names(visits["STATECD"]), conditions["FORTYPCD"]
    county = codes["STATECD"].str.zfill(2) + codes["COUNTYCD"].str.zfill(3)
    variables = {
        "lat": variable(visits["LAT"], "latitude, as displaced by FIA", units="degrees_north"),
        "lon": variable(visits["LON"], "longitude, as displaced by FIA", units="degrees_east"),
        "year": variable(visits["INVYR"].astype(int), "inventory year (INVYR)"),
        "state": variable(state, "state"),
        "unit": variable(state + "-" + codes["UNITCD"], "state and survey unit"),
        "county": variable(county, "FIPS code of the county"),
        "location": variable(location, "STATECD-UNITCD-COUNTYCD-PLOT, the same at every visit"),
        "forest_type": variable(forest_type, "FORTYPCD that covers most of the plot"),
    }
    variables |= _where_recorded(visits, conditions)
    if (types := reference(inventory.tables["REF_FOREST_TYPE"])) is not None:
        group = forest_type.map(types["TYPGRPCD"])
        variables["forest_type_name"] = variable(forest_type.map(types["MEANING"]), "forest type")
        variables["forest_type_group"] = variable(group.map(types["MEANING"]), "forest type group")
    for column, kind in inventory.requested.items():
        if column != "PLOT":
            values = (visits if kind == "PLOT" else conditions)[column]
            variables.setdefault(column.lower(), variable(_typed(values), f"{column} of {kind}"))
    return variables


def _where_recorded(
    visits: pd.DataFrame, conditions: pd.DataFrame
) -> Iterator[tuple[str, xr.Variable]]:
    age = conditions["STDAGE"].mask(conditions["STDAGE"].isin(AGE_NOT_MEASURED))
    disturbance = (conditions["DSTRBCD1"] // 10).map(DISTURBANCES)
    for name, values, meaning, attrs in [
        ("ecoregion", visits["ECOSUBCD"].replace("", None), "ecological subsection", {}),
        ("elevation", visits["ELEV"] * METRES_PER_FOOT, "elevation", {"units": "m"}),
        ("stand_age", age, "age of the stand", {"units": "years"}),
        ("ownership", conditions["OWNGRPCD"].map(OWNERS), "group of owners", {}),
        ("disturbance", disturbance, "main disturbance since the previous visit", {}),
    ]:
        if values.notna().any():
            yield name, variable(values, meaning, **attrs)


def _typed(values: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(values) or str(values.name).endswith("CN"):
        return values
    words = values.fillna("")
    numbers, given = as_numbers(words), ~words.str.lower().isin(MISSING)
    return numbers if numbers[given].notna().all() else words
