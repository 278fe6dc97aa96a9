"""The intervals, with whether their chains can be trusted; change; and new plots."""

from typing import Any

import numpy as np
import xarray as xr

from ..posterior.pooling import COMMON, MOST_RHAT
from .text import leading_species, printable, species_names, table

LEAST_ESS, LEAST_AGREEMENT = 100, 0.85
MOST_VANISHED = 0.01
MOST_PLOTS = 20


_SHARES = ["community", "species"]


def _diagnostics(posterior: xr.Dataset) -> tuple[xr.DataArray, xr.DataArray, xr.DataArray]:
    common = posterior["phi"] >= posterior["phi"].max("species").clip(max=COMMON)
    return common, posterior["rhat"].where(common), posterior["ess"].where(common)


def describe_posterior(posterior: xr.Dataset) -> list[str]:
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
    lines = ["95% intervals, with R-hat and ESS of the shares of phi above 1%:", table(columns)]
    return ["\n".join(lines + doubts(posterior))]


def doubts(posterior: xr.Dataset, brief: bool = False) -> list[str]:
    (common, rhat, ess), lines = _diagnostics(posterior), []
    unmixed = ((rhat > MOST_RHAT) | (ess < LEAST_ESS)).sum(_SHARES)
    for k in posterior["K"].values:
        at_k = posterior.sel(K=k)
        if at_k["pooled_chains"] < at_k["chains"]:
            lines.append(
                f"At K = {k}, some chains sit in other solutions. They were left out, and the "
                "intervals do not cover those solutions."
            )
        if count := int(unmixed.sel(K=k)):
            lines.append(
                f"At K = {k}, the chains have not mixed for {count} of "
                f"{int(common.sel(K=k).sum())} shares, so intervals may be too narrow. "
                "More --sweeps may help."
            )
        apart = at_k["community"].values[at_k["agreement"].values < LEAST_AGREEMENT]
        if brief and len(apart):
            lines.append(
                f"The intervals, and any change, are of a somewhat different community than the "
                f"best fit's for number {', '.join(map(str, apart))}."
            )
        lines += [
            f"At K = {k}, the posterior's community {number} is not that of the best fit: "
            + leading_species(species_names(at_k), at_k["phi"].sel(community=number).values)
            for number in apart
            if not brief
        ]
    return lines


def describe_change(change: xr.Dataset, posterior: xr.Dataset) -> list[str]:
    blocks, names = [change.attrs["notes"]], species_names(posterior)
    phi = posterior["phi"].sel(K=change["K"], community=change["community"]).values
    for region in change["region"].values:
        here = change.sel(region=region)
        clear = (here["change_low"] > 0) | (here["change_high"] < 0)
        columns: dict[str, Any] = {
            "community": (here["community"], "{}"),
            "change": (100 * here["change"], "{:+.2f}"),
            "from": (100 * here["change_low"], "{:+.2f}"),
            "to": (100 * here["change_high"], "{:+.2f}"),
            "declining": (here["declining"], "{:.0%}"),
            "excludes 0": (np.where(clear, "yes", ""), "{}"),
            "leading species": ([leading_species(names, shares, 2) for shares in phi], "{}"),
        }
        unit = "latitude-longitude bins" if here["binned"] else "remeasured plots"
        blocks.append(
            f"Change in {printable(region)} at K = {change['K'].values}, in percentage points with "
            f"95% intervals, from {int(here['pairs'].values):,} {unit}:\n{table(columns)}"
        )
        blocks[-1] = "\n".join(filter(None, [blocks[-1], missed_loss(float(here["vanished"]))]))
    return blocks


def missed_loss(vanished: float) -> str:
    return (
        f"This misses a loss: {vanished:.0%} of the earlier individuals are of species "
        "that the later years lack. They are in no community, and shares are of the rest."
    ) * (vanished > MOST_VANISHED)


def describe_prediction(prediction: xr.Dataset) -> str:
    shown = prediction.isel(plot=slice(MOST_PLOTS))
    columns: dict[str, Any] = {"plot": (list(map(printable, shown["plot"].values)), "{}")}
    if "theta" in shown:
        for number in shown["community"].values:
            shares = (
                shown[f"theta{end}"].sel(community=number).values for end in ("", "_low", "_high")
            )
            cells = [
                None if np.isnan(mean) else f"{mean:.2f} ({low:.2f}-{high:.2f})"
                for mean, low, high in zip(*shares, strict=True)
            ]
            columns[f"community {number}"] = np.array(cells), "{}"
    if "predicted" in shown:
        for name, values in zip(shown["function"].values, shown["predicted"].values, strict=True):
            columns[f"predicted {printable(name)}"] = values, "{:.5g}"
    columns["unknown"] = shown["unknown_share"], "{:.0%}"
    plots = prediction.sizes["plot"]
    which = f"The first {MOST_PLOTS} of {plots:,} plots" if plots > MOST_PLOTS else "The plots"
    return "\n\n".join(filter(None, [prediction.attrs["notes"], f"{which}:\n{table(columns)}"]))
