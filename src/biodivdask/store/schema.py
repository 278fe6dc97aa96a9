"""The variables of a run, each declared once."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import xarray as xr

FORMAT_VERSION = 1


class Declared(NamedTuple):
    dims: tuple[str, ...]
    meaning: str


_FIT = ("replicate", "K")
COMMUNITIES = {
    "theta": Declared((*_FIT, "plot", "community"), "share of each community in a plot"),
    "phi": Declared((*_FIT, "community", "species"), "share of each species in a community"),
    "share": Declared((*_FIT, "community"), "share of all individuals in each community"),
    "log_likelihood": Declared(_FIT, "sum of y log(theta phi) at the maximum"),
    "aic": Declared(_FIT, "-2 log_likelihood + 2 (P(K-1) + K(S-1))"),
    "heldout": Declared(_FIT, "mean log-probability of a held-out individual"),
    "converged": Declared(_FIT, "whether EM stopped gaining before its limit of steps"),
    "agreement": Declared((*_FIT, "community"), "Bray-Curtis similarity to the best replicate"),
    "stability": Declared(("K",), "mean Bray-Curtis similarity between replicates"),
    "best_replicate": Declared(("K",), "replicate with the highest likelihood"),
    "selected_K": Declared((), "K with the lowest AIC"),
}


def build(
    declared: Mapping[str, Declared], values: Mapping[str, Any], coords: Mapping[Any, Any]
) -> xr.Dataset:
    variables = {
        name: (dims, values[name], {"long_name": meaning})
        for name, (dims, meaning) in declared.items()
    }
    return xr.Dataset(variables, coords)
