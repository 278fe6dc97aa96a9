"""Questions to a fitted tree: its groups, their motifs and their effects."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import sparse_counts
from ...errors import InputError
from ...methods.labels import indicators
from ...methods.selection.data import motifs_of
from ...methods.tree.assemblages import Assemblages, means_by
from ...methods.tree.model import MotifModel
from ...store.schema import Run
from .inputs import averaging_of
from .stored import groups_of


def motif_table(tree: Run, sigma: int | None = None) -> pd.DataFrame:
    """The motifs of the selected groups, or of the paper's tree at `sigma`; highest function first.

    Each function has a row for each motif, named by its groups ("1+3"). `plots` counts the
    plots as fitted, so those that were averaged count once. For the selected groups, the function
    is without what place and the covariates add.
    """
    whole = groups_of(tree)
    fitted, group = as_fitted(whole), _groups_at(whole, sigma).values
    observed = adjusted_rows(whole) if sigma is None else fitted["observed"].values
    held = presence_of(fitted) @ indicators(np.where(group > 0, group, -1))
    held.sort_indices()
    by_plot = np.split(held.indices, held.indptr[1:-1])
    motif = ["+".join(map(str, groups)) or "none" for groups in by_plot]
    tables = {
        name: pd.Series(values)
        .groupby(motif)
        .pipe(_statistics)
        .sort_values("mean", ascending=False, kind="stable")
        for name, values in zip(fitted["function"].values, observed, strict=True)
    }
    return pd.concat(tables, names=["function", "motif"])


def commonest_motifs(motifs: pd.DataFrame, most: int) -> pd.DataFrame:
    """Of one function's rows, which keep their order."""
    return motifs[motifs["plots"].rank(method="first", ascending=False) <= most]


def _statistics(motifs: Any) -> pd.DataFrame:
    table = motifs.agg(plots="size", mean="mean", sd="std", min="min", max="max")
    return table.assign(q1=motifs.quantile(0.25), median=motifs.median(), q3=motifs.quantile(0.75))


def group_table(tree: Run, sigma: int | None = None) -> pd.DataFrame:
    """Each species' selected `group`, or that of the paper's tree at `sigma`, and its `plots`.

    Group 0 is too rare to place. `support` is the chance that a species belongs in its selected
    group. In the paper's tree it is how often subsamples keep it with another of its group.
    """
    fitted = groups_of(tree)
    group, support = _groups_at(fitted, sigma), fitted["certainty"]
    if sigma is not None:
        fellows = (group.values[:, None] == group.values) & ~np.eye(len(group), dtype=bool)
        support = fitted["support"].sel(sigma=sigma, drop=True).where(fellows).mean("other_species")
    plots = "species", presence_of(fitted).sum(axis=0)
    return xr.Dataset({"group": group, "plots": plots, "support": support}).to_dataframe()


def group_effects(tree: Run) -> pd.DataFrame:
    """What each selected group adds to each function, with its 95% interval.

    It compares plots with and without the group whose other species are as many and in the same
    groups, and is NaN if there are none to compare.
    """
    return _table_of(tree, "effect").rename_axis(["function", "group"])


def group_interactions(tree: Run) -> pd.DataFrame:
    """How much more two groups add together than apart. Above 0 they help each other."""
    table = _table_of(tree, "interaction").rename_axis(["function", "group", "other_group"])
    return table.query("group < other_group")


def _table_of(tree: Run, name: str) -> pd.DataFrame:
    if name not in (fitted := groups_of(tree)):
        raise InputError("This run has no effects of its groups. Run its command again.")
    return fitted[[name, f"{name}_low", f"{name}_high"]].to_dataframe()


def estimates(tree: Run, sigma: int | None = None) -> xr.Dataset:
    """`observed`, `modelled` and `predicted`, by the selected groups or the paper's tree."""
    fitted = groups_of(tree)
    if "heldout_prediction" not in fitted:  # its groups are a level of the tree
        sigma = sigma or int(fitted["selected_sigma"].values)
    if sigma is not None:
        return fitted[["observed", "modelled", "predicted"]].sel(sigma=level_of(fitted, sigma))
    motif = motifs_of(presence_of(as_fitted(fitted)), fitted["selected_group"].values - 1)
    adjusted, row = adjusted_rows(fitted), fitted["row"].values
    residuals = (adjusted - means_by(motif, adjusted)[:, motif])[:, row]
    observed = fitted["observed"].compute()
    predicted = means_by(row, fitted["heldout_prediction"].values)[:, row]
    return xr.Dataset(
        {
            "observed": observed,
            "modelled": observed - residuals,
            "predicted": observed.copy(data=predicted),
        },
        {"sigma": int(fitted["selected_sigma"].values)},
    )


def fitted_model(tree: xr.Dataset) -> MotifModel:
    fitted = as_fitted(tree)
    return MotifModel(
        Assemblages(presence_of(fitted)),
        np.ascontiguousarray(fitted["observed"].values),
        fitted["weight"].values,
        averaging_of(json.loads(fitted.attrs["settings"])),
    )


def as_fitted(tree: xr.Dataset) -> xr.Dataset:
    """Plots that were averaged count once."""
    return tree.isel(plot=np.unique(tree["row"], return_index=True)[1])


def adjusted_rows(tree: xr.Dataset) -> np.ndarray:
    return means_by(tree["row"].values, tree["adjusted"].values)


def presence_of(tree: xr.Dataset) -> sparse.csr_array:
    return sparse_counts(tree.rename(presence="counts"))


def selected_groups(tree: Run) -> pd.Series:
    return groups_of(tree)["selected_group"].to_series()


def _groups_at(tree: xr.Dataset, sigma: int | None) -> xr.DataArray:
    if sigma is None:
        return tree["selected_group"]
    return tree["group"].sel(replicate=0, sigma=level_of(tree, sigma), drop=True)


def level_of(tree: xr.Dataset, sigma: int) -> int:
    if sigma not in tree["sigma"].values.tolist():
        raise InputError(f"sigma = {sigma!r}, but the tree has levels 1 to {tree.sizes['sigma']}.")
    return int(sigma)
