"""Questions to the communities: their species, their plots, and the plots that they fit worst."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import gammaln, xlogy

from ..errors import InputError, some
from ..inputs.dataset import block_rows, sparse_counts
from ..inputs.variables import per_plot
from .parts import Run, part, parts


def best_fit(run: Run, k: int | None = None) -> xr.Dataset:
    """The best replicate at K (default: the selected one), lazily, without communities past K."""
    fits = part(run, "communities")
    k = int(fits["selected_K"].values) if k is None else k
    if k not in (tried := fits["K"].values.tolist()):
        raise InputError(f"K = {k!r} was not fitted. The run has K = {tried}.")
    at_k = fits.sel(K=k, community=slice(1, k))
    return at_k.sel(replicate=int(at_k["best_replicate"].values))


def posterior_at(run: Run, k: int) -> xr.Dataset | None:
    posterior = parts(run).get("posterior")
    sampled = posterior is not None and k in posterior["K"].values
    return posterior.sel(K=k, community=slice(1, k)) if posterior is not None and sampled else None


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
    data = part(run, "data")
    table, kept = plot_variables(data), np.ones(data.sizes["plot"], bool)
    for name, wanted in where.items():
        kept &= _matching(_variable(data, table, name), wanted).to_numpy()
    if "communities" in parts(run):
        shares = shares_of(best_fit(run, k)).add_prefix("community_").rename_axis(columns=None)
        table = table.join(shares, suffixes=("_", ""))
    return table[kept]


def _variable(data: xr.Dataset, table: pd.DataFrame, name: str) -> pd.Series:
    found = per_plot(data, name).name
    return table.index.to_series() if found == "plot" else table[found]


def _matching(values: pd.Series, wanted: Any) -> pd.Series:
    """2001 finds "2001", and "2001-05-01" a date."""
    ranged, kind = isinstance(wanted, slice), values.dtype.kind
    listed = wanted if pd.api.types.is_list_like(wanted) else [wanted]
    given = [wanted.start, wanted.stop] if ranged else listed
    try:
        if kind not in "biufM" and ranged and not all(isinstance(n, str | None) for n in given):
            values, kind = values.replace("", np.nan).astype(float), "f"
        like = pd.Timestamp if kind == "M" else float if kind in "biuf" else str
        given = [None if each is None else like(each) for each in given]
    except (TypeError, ValueError):
        raise InputError(
            f"{values.name!r} holds {some(values.unique())}, unlike {wanted!r}."
        ) from None
    if not ranged:
        return values.isin(given)
    low, high = given
    return values.between(
        values.min() if low is None else low, values.max() if high is None else high
    )


def plot_variables(data: xr.Dataset) -> pd.DataFrame:
    columns = {
        name: variable.values.astype(object) if variable.dtype.kind == "T" else variable.values
        for name, variable in data.variables.items()
        if variable.dims == ("plot",) and name != "plot"
    }
    return pd.DataFrame(columns, pd.Index(data["plot"].values, name="plot"))


def coordinates(data: xr.Dataset) -> np.ndarray | None:
    """The plots' longitudes and latitudes, if any has both."""
    table = plot_variables(data).select_dtypes("number").rename(columns=lambda n: str(n).lower())
    found = [table.filter(regex=f"^({name})$") for name in ("lon|long|longitude", "lat|latitude")]
    if any(columns.empty for columns in found):
        return None
    place = np.array([columns.iloc[:, 0] for columns in found], float)
    place[0] -= 360 * ((place[0] > 180) & (place[0] <= 360))
    in_degrees = not (np.abs(place) > [[180], [90]]).any()
    return place if in_degrees and np.isfinite(place).all(axis=0).any() else None


def shares_of(fit: xr.Dataset, name: str = "theta") -> pd.DataFrame:
    return pd.DataFrame(fit[name].transpose("plot", "community").to_pandas())


def communities_by(run: Run, variable: str, k: int | None = None) -> pd.DataFrame:
    """For each value of a variable, such as `forest_type_group`: its plots and mean shares."""
    data = part(run, "data")
    category = _variable(data, plot_variables(data), variable)
    grouped = shares_of(best_fit(run, k)).astype(float).groupby(category, dropna=False)
    means = grouped.mean().add_prefix("community_").rename_axis(columns=None)
    return pd.concat([grouped.size().rename("plots"), means], axis=1)


def worst_plots(run: Run, k: int | None = None, top: int | None = 20) -> pd.DataFrame:
    """The plots that are furthest from their fitted composition, allowing for their size.

    `z` is a plot's deviance in standard deviations above that of Poisson counts. It ranks
    plots; it is no test. `surprise` is the species that is most in excess.
    """
    data, best = part(run, "data"), best_fit(run, k)
    theta, phi = (best[name].values.astype(float) for name in ("theta", "phi"))
    counts, step, blocks = sparse_counts(data), block_rows(data) // 4 + 1, []
    for first in range(0, len(theta), step):
        seen = counts[first : first + step].toarray().astype(float)
        shares = np.where(np.isnan(seen), 0, np.maximum(theta[first : first + step] @ phi, 1e-30))
        seen = np.nan_to_num(seen)
        total, rows = seen.sum(axis=1, keepdims=True), np.arange(len(seen))
        expected = np.maximum(total * shares / shares.sum(axis=1, keepdims=True), 1e-300)
        terms = 2 * xlogy(seen, seen / expected)
        mean, variance = (np.interp(np.log(expected), *curve).sum(axis=1) for curve in _by_chance())
        worst = terms.argmax(axis=1)
        columns = {
            "individuals": total[:, 0],
            "deviance": terms.sum(axis=1),
            "z": (terms.sum(axis=1) - mean) / np.sqrt(variance),
            "surprise": data["species"].values[worst],
            "observed": seen[rows, worst],
            "expected": expected[rows, worst],
        }
        blocks.append(pd.DataFrame(columns))
    table = pd.concat(blocks).set_axis(pd.Index(data["plot"].values, name="plot"))
    return table.sort_values("z", ascending=False, kind="stable").iloc[:top]


@cache
def _by_chance() -> list[tuple[np.ndarray, np.ndarray]]:
    """The mean and variance of a Poisson count's deviance, by the log of its expectation."""
    expected, count = np.geomspace(1e-9, 100, 300), np.arange(250)[:, None]
    deviance = 2 * (xlogy(count, count / expected) - count + expected)
    chance = np.exp(xlogy(count, expected) - expected - gammaln(count + 1))
    mean = (chance * deviance).sum(axis=0)
    return [(np.log(expected), y) for y in (mean, (chance * deviance**2).sum(axis=0) - mean**2)]
