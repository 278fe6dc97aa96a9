"""In plain text: the sweep across K, the communities at the chosen one, and their intervals."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ...data.dataset import size_of
from ...display.text import species_names, text_table
from ...methods.mixture.posterior.pooling import COMMON, MOST_RHAT
from .queries import best_fit, has_intervals
from .variables import COMMUNITIES, POSTERIOR

LEAST_ESS = 100
LEAST_NAMED = 0.005  # a species' share of a community
_SHARES = ["community", "species"]


def summary(run: xr.DataTree) -> Iterator[str]:
    fits = COMMUNITIES.of(run)
    yield f"Fitted {size_of(fits)}; replicates at each K: {fits.sizes['replicate']}."
    yield _table_by_k(fits)
    chosen = [f"AIC chooses K = {fits['selected_K'].values}."] if fits.sizes["K"] > 1 else []
    yield "\n".join([*chosen, *doubts_of_k(fits)])
    yield _communities(best_fit(run))
    if (posterior := POSTERIOR.find(run)) is not None:
        yield _intervals(posterior)


def _table_by_k(fits: xr.Dataset) -> str:
    best = fits[["log_likelihood", "aic"]].sel(replicate=fits["best_replicate"])
    aic = best["aic"]
    columns = {
        "K": (fits["K"], "{}"),
        "log-likelihood": (best["log_likelihood"], "{:,.0f}"),
        "AIC": (aic, "{:,.0f}"),
        "above best": (aic - aic.min(), "{:,.0f}"),
        "held-out": (fits["heldout"].mean("replicate"), "{:.4f}"),
        "stability": (fits["stability"], "{:.2f}"),
        "converged": (fits["converged"].sum("replicate"), f"{{}}/{fits.sizes['replicate']}"),
    }
    return text_table(columns)


def doubts_of_k(fits: xr.Dataset) -> Iterator[str]:
    k, tried = int(fits["selected_K"].values), fits["K"].values
    if len(tried) == 1:
        yield f"Only K = {k} was fitted, so AIC had nothing to choose from."
    elif k == tried[-1]:
        bearable = k < min(fits.sizes["plot"], fits.sizes["species"])
        advice = "a larger K may fit better: widen --k" if bearable else "the data bears no more"
        yield f"K = {k} is at the upper edge of the range tried, and {advice}."
    elif k == tried[0] and k > 1:
        yield (
            f"K = {k} is at the lower edge of the range tried, and a smaller K may fit better: "
            "widen --k, which may renumber the communities."
        )
    heldout = fits["heldout"].mean("replicate")
    if heldout.notnull().all() and (predictive := int(heldout.idxmax("K"))) != k:
        yield f"Held-out individuals are predicted best at K = {predictive}, not {k}."
    if not best_fit(fits)["converged"].values:
        yield "The best fit at this K had not converged, so its AIC may be too high."


def _communities(best: xr.Dataset) -> str:
    names = species_names(best)
    lines = [
        f"Communities at K = {best['K'].item()} ({estimate_in_words(best)}), "
        "with their share of all individuals and their leading species:"
    ]
    for number, (share, phi) in enumerate(
        zip(best["share"].values, best["phi"].values, strict=True), 1
    ):
        lines.append(f"{number:>3} {share:>6.1%}  {leading_species(names, phi)}")
    return "\n".join(lines)


def estimate_in_words(best: xr.Dataset) -> str:
    return "posterior means" if has_intervals(best) else f"replicate {best['replicate'].item()}"


def _intervals(posterior: xr.Dataset) -> str:
    _, rhat, ess = _diagnostics(posterior)
    width = (posterior["theta_high"] - posterior["theta_low"]).mean(["plot", "community"])
    columns = {
        "K": (posterior["K"], "{}"),
        "chains": (posterior["chains"], "{}"),
        "pooled": (posterior["pooled_chains"], "{}"),
        "sweeps": (posterior["sweeps"], "{:,}"),
        "highest R-hat": (rhat.max(_SHARES), "{:.2f}"),
        "lowest ESS": (ess.min(_SHARES), "{:,.0f}"),
        "sum of alpha": (posterior["alpha"].sum("community"), "{:.2f}"),
        "mean width for theta": (width, "{:.3f}"),
    }
    lines = [
        "95% intervals, with R-hat and ESS of the shares of phi above 1%:",
        text_table(columns),
    ]
    for k in posterior["K"].values:
        lines += doubts_of_chains(posterior.sel(K=k))
    return "\n".join(lines)


def _diagnostics(posterior: xr.Dataset) -> tuple[xr.DataArray, xr.DataArray, xr.DataArray]:
    common = posterior["phi"] >= posterior["phi"].max("species").clip(max=COMMON)
    return common, posterior["rhat"].where(common), posterior["ess"].where(common)


def doubts_of_chains(at_k: xr.Dataset) -> Iterator[str]:
    k, (common, rhat, ess) = at_k["K"].item(), _diagnostics(at_k)
    if at_k["pooled_chains"] < at_k["chains"]:
        yield (
            f"At K = {k}, some chains sit in other solutions. They were left out, and the "
            "intervals do not cover those solutions."
        )
    if unmixed := int(((rhat > MOST_RHAT) | (ess < LEAST_ESS)).sum()):
        yield (
            f"At K = {k}, the chains have not mixed for {unmixed} of {int(common.sum())} shares, "
            "so intervals may be too narrow. More --sweeps may help."
        )


def leading_species(names: list[str], phi: np.ndarray, most: int = 5) -> str:
    leading = np.argsort(-phi, kind="stable")[:most]
    listed = ", ".join(f"{names[s]} {phi[s]:.0%}" for s in leading if phi[s] > LEAST_NAMED)
    return listed or f"none above {LEAST_NAMED:.1%}"
