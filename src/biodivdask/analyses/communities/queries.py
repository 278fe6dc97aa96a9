"""Questions to the communities: their species, their plots, and the plots that they fit worst."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.special import gammaln, xlogy

from ...data.dataset import block_rows, sparse_counts, without_nan
from ...data.variables import plot_column, plot_variables
from ...display.tidy import beside_plots
from ...errors import InputError, some
from ...store.schema import DATA, Run, opened
from .variables import COMMUNITIES, POSTERIOR

ESTIMATE = ("theta", "phi", "share")
INTERVALS = ("theta_low", "theta_high", "phi_low", "phi_high")


def best_fit(run: Run, k: int | None = None) -> xr.Dataset:
    """The estimate at K (default: the selected one), lazily, without communities past K.

    Where the run has a posterior at K, `theta`, `phi` and `share` are its means, and the first two
    have `_low` and `_high`. All else is the best replicate's.
    """
    run = opened(run)
    fits = COMMUNITIES.of(run)
    labels = best_labels(fits, k)
    best = fits.sel(labels).sel(community=slice(1, labels["K"]))
    if (posterior := posterior_at(run, labels["K"])) is None:
        return best
    if "share" not in posterior:  # as in older stores
        share = overall_share(posterior["theta"].values, sparse_counts(DATA.of(run)))
        posterior["share"] = "community", share
    return best.assign({name: posterior[name].variable for name in (*ESTIMATE, *INTERVALS)})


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
    """Of the part `communities`. Stores from before there was a choice do not name it."""
    return fits.attrs.get("model", "independent")


def lasting_names(run: Run) -> list[str]:
    """Of the communities at the selected K. Only the runs of a named study have them."""
    run = opened(run)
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
    run = opened(run)
    data = DATA.of(run)
    table, kept = plot_variables(data), np.ones(data.sizes["plot"], bool)
    for name, wanted in where.items():
        kept &= _matching(plot_column(data, name), wanted).to_numpy()
    if COMMUNITIES.find(run) is not None:
        table = beside_plots(table, share_columns(run, k))
    return table[kept]


def _matching(values: pd.Series, wanted: Any) -> pd.Series:
    """2001 finds "2001", and "2001-05-01" a date."""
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
    except (TypeError, ValueError):
        raise InputError(
            f"{values.name!r} holds {some(values.unique())}, unlike {wanted!r}."
        ) from None
    if not isinstance(wanted, slice):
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


def communities_by(run: Run, variable: str, k: int | None = None) -> pd.DataFrame:
    """For each value of a variable, such as `forest_type_group`: its plots and mean shares."""
    run = opened(run)
    category = plot_column(DATA.of(run), variable)
    grouped = share_columns(run, k).astype(float).groupby(category, dropna=False)
    return pd.concat([grouped.size().rename("plots"), grouped.mean()], axis=1)


def worst_plots(run: Run, k: int | None = None, top: int | None = 20) -> pd.DataFrame:
    """The plots that are furthest from their fitted composition, allowing for their size.

    `z` is a plot's deviance in standard deviations above that of Poisson counts. It ranks
    plots; it is no test. `surprise` is the species that is most in excess.
    """
    run = opened(run)
    data, best = DATA.of(run), best_fit(run, k)
    theta, phi = (best[name].values.astype(float) for name in ("theta", "phi"))
    counts, species = sparse_counts(data), data["species"].values
    step = block_rows(data) // 4 + 1  # a block is held several times over
    blocks = []
    for first in range(0, len(theta), step):
        plots = slice(first, first + step)
        blocks.append(_deviances(counts[plots].toarray(), theta[plots] @ phi, species))
    table = pd.concat(blocks).set_axis(pd.Index(data["plot"].values, name="plot"))
    return table.sort_values("z", ascending=False, kind="stable").iloc[:top]


def _deviances(counts: np.ndarray, fitted: np.ndarray, species: np.ndarray) -> pd.DataFrame:
    shares = np.where(np.isnan(counts), 0, np.maximum(fitted, 1e-30))
    seen = np.nan_to_num(counts.astype(float))
    total = seen.sum(axis=1, keepdims=True)
    expected = np.maximum(total * shares / shares.sum(axis=1, keepdims=True), 1e-300)
    terms = 2 * xlogy(seen, seen / expected)
    log_expected, means, variances = _poisson_deviance()
    mean = np.interp(np.log(expected), log_expected, means).sum(axis=1)
    variance = np.interp(np.log(expected), log_expected, variances).sum(axis=1)
    rows, worst = np.arange(len(seen)), terms.argmax(axis=1)
    columns = {
        "individuals": total[:, 0],
        "deviance": terms.sum(axis=1),
        "z": (terms.sum(axis=1) - mean) / np.sqrt(variance),
        "surprise": species[worst],
        "observed": seen[rows, worst],
        "expected": expected[rows, worst],
    }
    return pd.DataFrame(columns)


@cache
def _poisson_deviance() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log of a Poisson count's expectation, and the mean and variance of its deviance."""
    expected, count = np.geomspace(1e-9, 100, 300), np.arange(250)[:, None]
    deviance = 2 * (xlogy(count, count / expected) - count + expected)
    chance = np.exp(xlogy(count, expected) - expected - gammaln(count + 1))
    mean = (chance * deviance).sum(axis=0)
    return np.log(expected), mean, (chance * deviance**2).sum(axis=0) - mean**2
