"""Which plots of two surveys are compared: visits to one place, or else plots of one bin."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from ...data.dataset import text
from ...data.provenance import provenance_of
from ...data.roles import coordinates_of, roles_of
from ...data.variables import per_plot
from ...errors import InputError
from .settings import Comparison

FEWEST_IN_BIN = 4
WHOLE_AREA = "all"


def pair_plots(
    before: xr.Dataset, after: xr.Dataset, settings: Comparison
) -> tuple[pd.DataFrame, set[str]]:
    """A row for each plot that is compared, and the regions of all the plots."""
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
    compared["number"] = compared.groupby(["region", "pair"]).ngroup()
    return compared, set(plots["region"])


def regions_of(data: xr.Dataset, settings: Comparison) -> tuple[str | None, np.ndarray]:
    """The column, and each plot's value."""
    region = settings.region or ("state" if provenance_of(data).is_fia else None)
    return region, _labels(data, [region]) if region else text([WHOLE_AREA] * data.sizes["plot"])


def _in_both(plots: pd.DataFrame, key: str, fewest: int) -> pd.Series:
    later = plots.groupby(["region", key])["later"]
    count = later.transform("sum")
    return (count >= fewest) & (later.transform("size") - count >= fewest)


def _described(data: xr.Dataset, settings: Comparison) -> pd.DataFrame:
    plots = coordinates_of(data)
    plots["row"], plots["plot"] = np.arange(len(plots)), text(data["plot"].values)
    region, plots["region"] = regions_of(data, settings)
    if (blank := plots["region"] == "").any():
        raise InputError(f"Plot {plots['plot'][blank.idxmax()]!r} has no {region}.")
    plots["place"] = "" if settings.bins else _places(data, settings.time)
    plots["bin"] = _bins(plots[["lat", "lon"]], settings.bin_degrees)
    return plots


def _places(data: xr.Dataset, time: str) -> np.ndarray | str:
    """Any other time that names a plot, such as its season, must match as well."""
    roles = roles_of(data)
    if columns := roles.naming_apart_from(time) or roles.place:
        return _labels(data, columns)
    return "" if provenance_of(data).numbered else text(data["plot"].values)


def _bins(coordinates: pd.DataFrame, degrees: float) -> np.ndarray:
    """Named by their south-west corners, with the digits to tell neighbours apart."""
    # The small addition keeps 0.3 / 0.1 in the bin that starts at 0.3.
    corners = np.floor(coordinates.to_numpy() / degrees + 1e-9) * degrees
    names = [f"{lat:.15g},{lon:.15g}" for lat, lon in corners.tolist()]
    return np.where(np.isfinite(corners).all(axis=1), names, "")


def _labels(data: xr.Dataset, columns: Sequence[str]) -> np.ndarray:
    parts = (text(per_plot(data, column).values) for column in columns)
    return text(map("-".join, zip(*parts, strict=True)))
