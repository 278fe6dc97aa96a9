"""A run's groups, as every query reads them."""

import numpy as np
import xarray as xr

from ...errors import InputError
from ...store.schema import Run
from .variables import GROUPS


def groups_of(run: Run) -> xr.Dataset:
    tree = GROUPS.find(run)
    if tree is None or not {"replicate", "sigma", "function"} <= set(tree.dims):
        raise InputError("Give the whole result of fit_groups, or a run that has groups.")
    return tree if "selected_group" in tree else _with_selection(tree)


def _with_selection(tree: xr.Dataset) -> xr.Dataset:
    """Some stored runs selected a level of the paper's tree, and allowed for nothing."""
    level = tree.sel(replicate=0, sigma=int(tree["selected_sigma"].values))
    level = level.drop_vars(["replicate", "sigma"])
    return tree.assign(
        selected_group=level["group"],
        certainty=xr.full_like(level["group"], np.nan, float),
        cluster=tree["row"],
        measured=tree["observed"],
        adjusted=tree["observed"],
    )
