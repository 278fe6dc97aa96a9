"""Questions to a fitted tree: its groups and its motifs."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import sparse_counts
from ...errors import InputError
from ...methods.tree.assemblages import Assemblages
from ...methods.tree.model import MotifModel
from ...store.schema import Run
from .inputs import averaging_of
from .variables import GROUPS


def motif_table(tree: Run, sigma: int | None = None) -> pd.DataFrame:
    """The motifs that occur at `sigma` (default: the selected one), highest function first.

    Each function has a row for each motif, named by its groups ("1+3"). `plots` counts the
    plots as fitted, so those that were averaged count once.
    """
    fitted, presence = fitted_rows(tree)
    group = fitted["group"].sel(replicate=0, sigma=level_of(fitted, sigma)).values
    held = presence @ sparse.csr_array(group[:, None] == np.arange(group.max() + 1))
    held.sort_indices()
    motif = ["+".join(map(str, groups)) for groups in np.split(held.indices, held.indptr[1:-1])]
    tables = {
        name: pd.Series(values)
        .groupby(motif)
        .pipe(_statistics)
        .sort_values("mean", ascending=False, kind="stable")
        for name, values in zip(fitted["function"].values, fitted["observed"].values, strict=True)
    }
    return pd.concat(tables, names=["function", "motif"])


def commonest_motifs(motifs: pd.DataFrame, most: int) -> pd.DataFrame:
    """Of one function's rows, which keep their order."""
    return motifs[motifs["plots"].rank(method="first", ascending=False) <= most]


def _statistics(motifs: Any) -> pd.DataFrame:
    table = motifs.agg(plots="size", mean="mean", sd="std", min="min", max="max")
    return table.assign(q1=motifs.quantile(0.25), median=motifs.median(), q3=motifs.quantile(0.75))


def group_table(tree: Run, sigma: int | None = None) -> pd.DataFrame:
    """Each species' `group` at `sigma` (default: the selected one), and the `plots` that hold it.

    `support` is how often subsamples keep it with another of its group; NaN if it is alone.
    """
    fitted = _whole(tree)
    presence = sparse_counts(fitted.rename(presence="counts"))
    level = fitted.sel(replicate=0, sigma=level_of(fitted, sigma))
    group = level["group"].values
    fellows = (group[:, None] == group) & ~np.eye(len(group), dtype=bool)
    support = level["support"].where(fellows).mean("other_species")
    columns = {
        "group": level["group"],
        "plots": ("species", presence.sum(axis=0)),
        "support": support,
    }
    return xr.Dataset(columns).drop_vars(["replicate", "sigma"]).to_dataframe()


def fitted_model(tree: Run) -> MotifModel:
    fitted, presence = fitted_rows(tree)
    return MotifModel(
        Assemblages(presence),
        np.ascontiguousarray(fitted["observed"].values),
        fitted["weight"].values,
        averaging_of(json.loads(fitted.attrs["settings"])),
    )


def _whole(tree: Run) -> xr.Dataset:
    whole = GROUPS.find(tree)
    if whole is None or not {"replicate", "sigma", "function"} <= set(whole.dims):
        raise InputError("Give the whole result of fit_groups, or a run that has groups.")
    return whole


def as_fitted(tree: xr.Dataset) -> xr.Dataset:
    """Plots that were averaged count once."""
    return tree.isel(plot=np.unique(tree["row"], return_index=True)[1])


def selected_groups(tree: xr.Dataset) -> pd.Series:
    return tree["group"].sel(replicate=0, sigma=level_of(tree, None)).to_series()


def fitted_rows(tree: Run) -> tuple[xr.Dataset, sparse.csr_array]:
    fitted = as_fitted(_whole(tree))
    return fitted, sparse_counts(fitted.rename(presence="counts"))


def level_of(tree: xr.Dataset, sigma: int | None) -> int:
    if sigma is not None and sigma not in tree["sigma"].values.tolist():
        raise InputError(f"sigma = {sigma!r}, but the tree has levels 1 to {tree.sizes['sigma']}.")
    return int(sigma or tree["selected_sigma"].values)
