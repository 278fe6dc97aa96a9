"""Stands: all of FIA's forest, and not only the plots that communities are fitted to.

They are a Dataset like any other, so they are chosen and pooled in the same way. Beside `counts`
they have amounts by species, and each knows its stratum. A stand that is left out adds nothing.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr
from scipy import sparse

from .dataset import sparse_counts
from .provenance import provenance_of, with_provenance

type Kind = Literal["evaluated", "remeasured"]
ESTIMATED = ("stems", "basal_area", "biomass", "carbon")
CHANGING = ("stems", "basal_area")
COMPONENTS = ("growth", "recruitment", "death", "harvest")
AGAINST_STANDS = "--bin, --unsurveyed, or choice of plots by their biomass, basal area or the like"


class Sampled(NamedTuple):
    """Each has a value for each stand."""

    visit: np.ndarray  # which may have several stands
    stratum: np.ndarray
    visits: np.ndarray  # in the stratum, with forest or not
    hectares: np.ndarray  # of the stratum
    spread: np.ndarray  # what the variance between its visits adds to that of a total
    forest: np.ndarray  # the stand's share of its plot


def as_stands(
    data: xr.Dataset, kind: Kind, sampled: Sampled, amounts: Mapping[str, xr.Variable]
) -> xr.Dataset:
    design = {f"sampled_{name}": ("plot", values) for name, values in sampled._asdict().items()}
    tables = {f"amount_{name}": table for name, table in amounts.items()}
    return with_provenance(data.assign(design).assign(tables), stands=kind)


def sampling_of(stands: xr.Dataset) -> Sampled:
    return Sampled(*(stands[f"sampled_{name}"].values for name in Sampled._fields))


def amounts_of(stands: xr.Dataset, name: str) -> sparse.csr_array:
    """By stand and species, per hectare of plot."""
    return sparse_counts(stands, f"amount_{name}")


def visits_of(data: xr.Dataset) -> np.ndarray:
    return sampling_of(data).visit if provenance_of(data).stands else data["plot"].values
