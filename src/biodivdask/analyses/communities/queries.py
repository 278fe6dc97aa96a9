"""Questions to the communities: their estimate, their species and their plots."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import sparse_counts, without_nan
from ...data.variables import plot_column, plot_variables
from ...display.tidy import beside_plots
from ...errors import InputError, some
from ...methods.mixture.align import FOUND
from ...store.schema import DATA, Run, opened
from .variables import COMMUNITIES, POSTERIOR

ESTIMATE = ("theta", "phi", "share")
OF_POSTERIOR = (*ESTIMATE, "clump_size")
INTERVALS = ("theta_low", "theta_high", "phi_low", "phi_high")


def best_fit(run: Run, k: int | None = None) -> xr.Dataset:
    """The estimate at K (default: the selected one), lazily, without communities past K.

    Where the run has a posterior at K, `theta`, `phi`, `share` and `clump_size` are its means, and
    the first two have `_low` and `_high`. All else is the best replicate's.
    """
    run = opened(run, COMMUNITIES)
    fits = COMMUNITIES.of(run)
    labels = best_labels(fits, k)
    if "found" not in fits:  # as in older stores
        fits = fits.assign(found=(fits["agreement"] >= FOUND).sum("replicate"))
    best = fits.sel(labels).sel(community=slice(1, labels["K"]))
    if (posterior := posterior_at(run, labels["K"])) is None:
        return best
    if "share" not in posterior:  # as in older stores
        share = overall_share(posterior["theta"].values, sparse_counts(DATA.of(run)))
        posterior["share"] = "community", share
    names = [name for name in (*OF_POSTERIOR, *INTERVALS) if name in posterior]
    return best.assign({name: posterior[name].variable for name in names})


def has_intervals(best: xr.Dataset) -> bool:
    return "theta_low" in best


def best_labels(fits: xr.Dataset, k: int | None = None) -> dict[str, int]:
    """The K that stands for a run, and the best replicate there."""
    k = int(fits["selected_K"].values) if k is None else k
    if k not in (tried := fits["K"].values.tolist()):
        raise InputError(f"K = {k!r} was not fitted. The run has K = {tried}.")
    return {"K": k, "replicate": int(fits["best_replicate"].sel(K=k).values)}


def overall_share(theta: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
    """Each community's share of all that was seen. An empty plot has no theta, and no weight."""
    totals = without_nan(counts).sum(axis=1).astype(float)
    return totals @ np.nan_to_num(theta.astype(float)) / totals.sum()


def model_of(fits: xr.Dataset) -> str:
    """Of `communities` or `posterior`. Stores from before there was a choice do not name it."""
    return fits.attrs.get("model", "independent")


def lasting_names(run: Run) -> list[str]:
    """Of the communities at the selected K. Only the runs of a named study have them."""
    run = opened(run, COMMUNITIES)
    # By its stored name, since that analysis imports this one.
    revision = run.children.get("revision") if isinstance(run, xr.DataTree) else None
    if revision is None or "name" not in revision:
        return []
    return revision.dataset["name"].values.tolist()


def posterior_at(run: Run, k: int) -> xr.Dataset | None:
    """With its diagnostics. For the estimate, ask `best_fit`."""
    posterior = POSTERIOR.find(run)
    if posterior is None or k not in posterior["K"].values:
        return None
    return posterior.sel(K=k, community=slice(1, k))


def community_species(
    run: Run, k: int | None = None, top: int | None = 5, by: str = "dominant"
) -> pd.DataFrame:
    """Each community's `top` species, `by` "dominant" or "distinctive".

    `phi` is a species' share of the community, and `fidelity` the community's share of the species.
    Dominant species have the highest `phi`, and distinctive ones the highest product of the two.
    """
    if by not in ("dominant", "distinctive"):
        raise InputError(f"by = {by!r}: give 'dominant' or 'distinctive'.")
    best = best_fit(run, k)
    phi = best["phi"].astype(float).load()
    individuals = phi * best["share"]
    fidelity = individuals / individuals.sum("community")
    table = xr.Dataset({"phi": phi, "fidelity": fidelity, "distinctiveness": phi * fidelity})
    rows = table.drop_vars(["K", "replicate"]).to_dataframe(["community", "species"])
    key = "phi" if by == "dominant" else "distinctiveness"
    ranked = rows.sort_values(["community", key], ascending=[True, False], kind="stable")
    return ranked if top is None else ranked.groupby("community").head(top)


def plot_table(run: Run, k: int | None = None, **where: Any) -> pd.DataFrame:
    """The plots' variables, and their share of each community, as columns `community_1` and on.

    `where` selects by any variable: a value, a list of values, or a slice with both ends included.
    """
    run = opened(run, COMMUNITIES)
    data = DATA.of(run)
    table, kept = plot_variables(data), np.ones(data.sizes["plot"], bool)
    for name, wanted in where.items():
        kept &= _matching(plot_column(data, name), wanted).to_numpy()
    if COMMUNITIES.find(run) is not None:
        table = beside_plots(table, share_columns(run, k))
    return table[kept]


def _matching(values: pd.Series, wanted: Any) -> pd.Series:
    """2001 finds "2001", "edge" finds "Edge", and "2001-05-01" a date."""
    if isinstance(wanted, slice):
        given = [wanted.start, wanted.stop]
    else:
        given = wanted if pd.api.types.is_list_like(wanted) else [wanted]
    try:
        is_text = values.dtype.kind not in "biufM"
        range_of_numbers = isinstance(wanted, slice) and not all(
            isinstance(end, str | None) for end in given
        )
        if is_text and range_of_numbers:
            values = values.replace("", np.nan).astype(float)
        given = [None if each is None else _comparable(each, values) for each in given]
    except TypeError, ValueError:
        raise InputError(
            f"{values.name!r} holds {some(values.unique())}, unlike {wanted!r}."
        ) from None
    if not isinstance(wanted, slice):
        if is_text:
            return values.astype(str).str.casefold().isin([str(each).casefold() for each in given])
        return values.isin(given)
    low, high = given
    return values.between(
        values.min() if low is None else low, values.max() if high is None else high
    )


def _comparable(value: Any, values: pd.Series) -> Any:
    if values.dtype.kind == "M":
        return pd.Timestamp(value)
    return float(value) if values.dtype.kind in "biuf" else str(value)


def shares_of(fit: xr.Dataset, name: str = "theta") -> pd.DataFrame:
    return pd.DataFrame(fit[name].transpose("plot", "community").to_pandas())


def share_columns(run: Run, k: int | None) -> pd.DataFrame:
    return shares_of(best_fit(run, k)).add_prefix("community_").rename_axis(columns=None)
