"""In plain text: the sweep across K, the communities at the chosen one, and their intervals."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ...data.dataset import size_of
from ...display.text import plain_names, printable, species_names, text_table
from ...methods.mixture.align import FOUND
from ...methods.mixture.clumps.choice import MANY, WORTHWHILE
from ...methods.mixture.posterior.pooling import COMMON, MOST_RHAT
from .names import given_names
from .queries import best_fit, has_intervals, model_of
from .settings import PAPER
from .variables import COMMUNITIES, POSTERIOR
from .words import words_of

LEAST_ESS = 100
COMMONEST = 16  # species, whose fit is checked
LEAST_NAMED = 0.005  # a species' share of a community
_SHARES = ["community", "species"]


def summary(run: xr.DataTree) -> Iterator[str]:
    fits, best = COMMUNITIES.of(run), best_fit(run)
    model, k = model_of(fits), best["K"].item()
    yield (
        f"Fitted {size_of(fits)}; replicates at each K: {fits.sizes['replicate']}.\n"
        f"The model is {model!r}: {words_of(fits).model}."
    )
    if model == PAPER:
        yield _table_by_aic(fits)
        chosen = f"AIC chooses K = {k}."
    else:
        yield _table_by_heldout(fits)
        chosen = f"K = {k} is the smallest that predicts held-out plots as well as the best."
    yield "\n".join([chosen, *doubts_of_k(fits)] if fits.sizes["K"] > 1 else doubts_of_k(fits))
    yield _communities(best, fits.sizes["replicate"], given_names(run, best))
    if (posterior := POSTERIOR.find(run)) is not None:
        yield _intervals(posterior)
        if k in posterior["K"].values:
            yield from check_of_fit(posterior.sel(K=k))


def _table_by_heldout(fits: xr.Dataset) -> str:
    columns = {
        "K": (fits["K"], "{}"),
        "held-out plot": (fits["heldout"].mean("replicate"), "{:.3f}"),
        "below best": (fits["heldout_shortfall"], "{:.3f}"),
        "standard error": (fits["heldout_error"], "{:.3f}"),
    }
    return text_table(columns | _of_replicates(fits))


def _of_replicates(fits: xr.Dataset) -> dict[str, tuple[xr.DataArray, str]]:
    return {
        "stability": (fits["stability"], "{:.2f}"),
        "converged": (fits["converged"].sum("replicate"), f"{{}}/{fits.sizes['replicate']}"),
    }


def _table_by_aic(fits: xr.Dataset) -> str:
    best = fits[["log_likelihood", "aic"]].sel(replicate=fits["best_replicate"])
    aic = best["aic"]
    columns = {
        "K": (fits["K"], "{}"),
        "log-likelihood": (best["log_likelihood"], "{:,.0f}"),
        "AIC": (aic, "{:,.0f}"),
        "above best": (aic - aic.min(), "{:,.0f}"),
        "held-out": (fits["heldout"].mean("replicate"), "{:.4f}"),
    }
    return text_table(columns | _of_replicates(fits))


def doubts_of_k(fits: xr.Dataset) -> Iterator[str]:
    k, tried = int(fits["selected_K"].values), fits["K"].values
    if len(tried) == 1:
        yield f"Only K = {k} was fitted, so there was nothing to choose from."
    elif k == tried[-1]:
        bearable = k < min(fits.sizes["plot"], fits.sizes["species"])
        advice = "a larger K may fit better: widen --k" if bearable else "the data bears no more"
        yield f"K = {k} is at the upper edge of the range tried, and {advice}."
    elif k == tried[0] and k > 1:
        yield (
            f"K = {k} is at the lower edge of the range tried, and a smaller K may fit better: "
            "widen --k, which may renumber the communities."
        )
    if model_of(fits) != PAPER:
        if (fits["heldout_shortfall"] < 0).any():
            yield (
                f"Past K = {MANY}, a K counts as best only if each further community adds "
                f"{WORTHWHILE:.1%} of what all add. A larger K predicts a little better."
            )
        return
    heldout = fits["heldout"].mean("replicate")
    if heldout.notnull().all() and (predictive := int(heldout.idxmax("K"))) != k:
        yield f"Held-out individuals are predicted best at K = {predictive}, not {k}."
    if not best_fit(fits)["converged"].values:
        yield "The best fit at this K had not converged, so its AIC may be too high."


def _communities(best: xr.Dataset, replicates: int, given: dict[int, str]) -> str:
    names, found = species_names(best), found_by(best, replicates)
    lines = [
        f"Communities at K = {best['K'].item()} ({estimate_in_words(best)}), with their share of "
        f"all {words_of(best).whole}, the replicates that find them, and their leading species:"
    ]
    for row, (share, phi) in enumerate(zip(best["share"].values, best["phi"].values, strict=True)):
        name = f"{printable(given[row])}: " if row in given else ""
        species = leading_species(names, phi)
        lines.append(f"{row + 1:>3} {share:>6.1%} {found[row]:>6}  {name}{species}")
    return "\n".join(lines)


def found_by(best: xr.Dataset, replicates: int) -> list[str]:
    return [f"{count}/{replicates}" for count in best["found"].values]


def check_of_fit(at_k: xr.Dataset) -> Iterator[str]:
    if "observed" not in at_k:
        return
    commonest = np.argsort(-at_k["observed"].sel(statistic="plots").values, kind="stable")
    common = at_k[["observed", "simulated"]].isel(species=commonest[:COMMONEST])
    errors, names = abs(common["simulated"] / common["observed"] - 1), plain_names(common)
    described = {"plots": "numbers of plots"}
    if model_of(at_k) != "presence":
        described |= {"total": "totals", "where_present": "abundances where present"}
    parts = []
    for statistic, words in described.items():
        error = errors.sel(statistic=statistic).fillna(1).values
        parts.append(f"{words} within {error.max():.0%} (worst: {names[error.argmax()]})")
    yield (
        f"Surveys simulated from the fit give the {len(names)} most frequent species' "
        f"{'; '.join(parts)}."
    )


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


def unmixed_shares(at_k: xr.Dataset) -> tuple[int, int]:
    """How many, and of how many common ones."""
    common, rhat, ess = _diagnostics(at_k)
    return int(((rhat > MOST_RHAT) | (ess < LEAST_ESS)).sum()), int(common.sum())


def doubts_of_chains(at_k: xr.Dataset) -> Iterator[str]:
    k, (unmixed, common) = at_k["K"].item(), unmixed_shares(at_k)
    if at_k["pooled_chains"] < at_k["chains"]:
        yield (
            f"At K = {k}, some chains sit in other solutions. They were left out, and the "
            "intervals do not cover those solutions."
        )
    if len(moved := at_k["community"].values[at_k["agreement"].values < FOUND]):
        yield (
            f"At K = {k}, the chains settled away from the best replicate in community "
            f"{', '.join(map(str, moved))}, so fewer replicates may find it than is said."
        )
    if unmixed:
        yield (
            f"At K = {k}, the chains have not mixed for {unmixed} of {common} shares, "
            "so intervals may be too narrow. More --sweeps may help."
        )


def leading_species(names: list[str], phi: np.ndarray, most: int = 5) -> str:
    leading = np.argsort(-phi, kind="stable")[:most]
    listed = ", ".join(f"{names[s]} {phi[s]:.0%}" for s in leading if phi[s] > LEAST_NAMED)
    return listed or f"none above {LEAST_NAMED:.1%}"
