"""Which plots of two surveys are compared: visits to one place, or else plots of one bin."""

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError
from ..inputs.dataset import read_with, text
from ..inputs.variables import numbers, per_plot, variables_like
from ..study import Comparison

FEWEST_IN_BIN = 4
WHOLE_AREA = "all"


def pair_plots(before: xr.Dataset, after: xr.Dataset, settings: Comparison) -> pd.DataFrame:
    """A row for each plot that is compared. Its attribute `regions` lists those of all plots."""
    plots = pd.concat(
        [
            _described(before, settings).assign(later=False),
            _described(after, settings).assign(later=True),
        ],
        ignore_index=True,
    )
    paired = plots[(plots["place"] != "") & _in_both(plots, "place", 1)]
    paired = paired.assign(pair=paired["place"], binned=False)
    rest = plots[~plots["region"].isin(paired["region"]) & (plots["bin"] != "")]
    binned = rest[_in_both(rest, "bin", FEWEST_IN_BIN)]
    compared = pd.concat([paired, binned.assign(pair=binned["bin"], binned=True)])
    if compared.empty:
        raise InputError(
            "No place was visited in both windows, and no latitude-longitude bin has "
            f"{FEWEST_IN_BIN} plots in each. Name each place (--plot), give lat "
            "and lon with --metadata, or widen --bin-degrees."
        )
    compared.attrs["regions"] = set(plots["region"])
    return compared


def _in_both(plots: pd.DataFrame, key: str, fewest: int) -> pd.Series:
    later = plots.groupby(["region", key])["later"]
    count = later.transform("sum")
    return (count >= fewest) & (later.transform("size") - count >= fewest)


def _described(data: xr.Dataset, settings: Comparison) -> pd.DataFrame:
    plots = pd.DataFrame({"row": np.arange(data.sizes["plot"]), "plot": text(data["plot"].values)})
    region = settings.region or ("state" if "fia" in read_with(data) else None)
    plots["region"] = _labels(data, [region]) if region else WHOLE_AREA
    if (blank := plots["region"] == "").any():
        raise InputError(f"Plot {plots['plot'][blank.idxmax()]!r} has no {region}.")
    naming = read_with(data).get("table", {}).get("plot", [])
    place = [name for name in naming if name.casefold() != settings.time.casefold()]
    place = place or (["location"] if "location" in data else [])
    unknown = settings.bins or (not place and data.attrs.get("numbered"))
    plots["place"] = "" if unknown else _labels(data, place or ["plot"])
    for axis, names, limit in ("lat", ["latitude"], 90), ("lon", ["long", "longitude"], 360):
        found = [variable for name in (axis, *names) for variable in variables_like(data, name)]
        plots[axis] = numbers(data[found[0]].to_series()).to_numpy() if found else np.nan
        if (plots[axis].abs() > limit).any():
            raise InputError(f"{found[0]!r} must be in decimal degrees.")
    # The small addition keeps 0.3 / 0.1 in the bin that starts at 0.3.
    corner = np.floor(plots[["lat", "lon"]] / settings.bin_degrees + 1e-9) * settings.bin_degrees
    names = [f"{lat:g},{lon:g}" for lat, lon in corner.itertuples(index=False)]
    plots["bin"] = np.where(corner.notna().all(axis=1), names, "")
    return plots


def _labels(data: xr.Dataset, columns: list[str]) -> np.ndarray:
    parts = (text(per_plot(data, column).values) for column in columns)
    return text(map("-".join, zip(*parts, strict=True)))
