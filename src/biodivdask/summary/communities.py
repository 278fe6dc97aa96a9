"""The sweep across K, and the communities at the chosen one."""

import xarray as xr

from ..inputs.dataset import size_of
from ..queries.communities import best_fit
from .text import leading_species, species_names, table


def describe_communities(fits: xr.Dataset) -> list[str]:
    return [
        f"Fitted {size_of(fits)}; replicates at each K: {fits.sizes['replicate']}.",
        _table_by_k(fits),
        _choice(fits),
        _communities(fits),
    ]


def _table_by_k(fits: xr.Dataset) -> str:
    aic = fits["aic"].min("replicate")
    columns = {
        "K": (fits["K"], "{}"),
        "log-likelihood": (fits["log_likelihood"].max("replicate"), "{:,.0f}"),
        "AIC": (aic, "{:,.0f}"),
        "above best": (aic - aic.min(), "{:,.0f}"),
        "held-out": (fits["heldout"].mean("replicate"), "{:.4f}"),
        "stability": (fits["stability"], "{:.2f}"),
        "converged": (fits["converged"].sum("replicate"), f"{{}}/{fits.sizes['replicate']}"),
    }
    return table(columns)


def _choice(fits: xr.Dataset) -> str:
    chosen = [f"AIC chooses K = {fits['selected_K'].values}."] * (fits.sizes["K"] > 1)
    return "\n".join([*chosen, *doubts(fits)])


def doubts(fits: xr.Dataset) -> list[str]:
    k, tried, lines = int(fits["selected_K"].values), fits["K"].values, []
    if len(tried) == 1:
        lines.append(f"Only K = {k} was fitted, so AIC had nothing to choose from.")
    else:
        if k == tried[-1]:
            bearable = k < min(fits.sizes["plot"], fits.sizes["species"])
            advice = (
                "a larger K may fit better: widen --k" if bearable else "the data bears no more"
            )
            lines.append(f"K = {k} is at the upper edge of the range tried, and {advice}.")
        elif k == tried[0] > 1:
            lines.append(
                f"K = {k} is at the lower edge of the range tried, and a smaller K may fit better: "
                "widen --k, which may renumber the communities."
            )
        heldout = fits["heldout"].mean("replicate")
        if heldout.notnull().all() and (predictive := int(heldout.idxmax("K"))) != k:
            lines.append(f"Held-out individuals are predicted best at K = {predictive}, not {k}.")
    if not best_fit(fits)["converged"].values:
        lines.append("The best fit at this K had not converged, so its AIC may be too high.")
    return lines


def _communities(fits: xr.Dataset) -> str:
    best = best_fit(fits)
    names = species_names(best)
    lines = [
        f"Communities at K = {best['K'].item()} (replicate {best['replicate'].item()}), "
        "with their share of all individuals and their leading species:"
    ]
    for number, (share, phi) in enumerate(
        zip(best["share"].values, best["phi"].values, strict=True), 1
    ):
        lines.append(f"{number:>3} {share:>6.1%}  {leading_species(names, phi)}")
    return "\n".join(lines)
