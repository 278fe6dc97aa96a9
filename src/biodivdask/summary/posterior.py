"""The intervals, with whether their chains can be trusted; change; and new plots."""

from typing import Any

import numpy as np
import xarray as xr

from .text import printable, table

COMMON = 0.01  # shares of phi; the diagnostics of smaller ones are mostly noise
MOST_RHAT, LEAST_ESS = 1.1, 100
MOST_PLOTS = 20


def describe_posterior(posterior: xr.Dataset) -> list[str]:
    common = posterior["phi"] >= posterior["phi"].max("species").clip(max=COMMON)
    rhat, ess = (posterior[name].where(common) for name in ("rhat", "ess"))
    worst, least = rhat.max(["community", "species"]), ess.min(["community", "species"])
    width = (posterior["theta_high"] - posterior["theta_low"]).mean(["plot", "community"])
    columns = {
        "K": (posterior["K"], "{}"),
        "chains": (posterior["chains"], "{}"),
        "pooled": (posterior["pooled_chains"], "{}"),
        "highest R-hat": (worst, "{:.2f}"),
        "lowest ESS": (least, "{:,.0f}"),
        "sum of alpha": (posterior["alpha"].sum("community"), "{:.2f}"),
        "mean width for theta": (width, "{:.3f}"),
    }
    lines = ["95% intervals, with R-hat and ESS of the shares of phi above 1%:", table(columns)]
    for doubtful, words in [
        (
            posterior["pooled_chains"] < posterior["chains"],
            "some chains sit in other solutions. They were left out, so the intervals hold only "
            "if the best fit's solution is the right one",
        ),
        (
            (worst > MOST_RHAT) | (least < LEAST_ESS),
            "the chains have not mixed, so the intervals may be too narrow. Raise --sweeps",
        ),
    ]:
        if len(ks := posterior["K"].values[doubtful.values]):
            lines.append(f"At K = {', '.join(map(str, ks))}, {words}.")
    return ["\n".join(lines)]


def describe_change(change: xr.Dataset) -> list[str]:
    blocks = [change.attrs["notes"]]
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
        }
        unit = "latitude-longitude bins" if here["binned"] else "remeasured plots"
        blocks.append(
            f"Change in {printable(region)} at K = {change['K'].values}, in percentage points with "
            f"95% intervals, from {int(here['pairs'].values):,} {unit}:\n{table(columns)}"
        )
    return blocks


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
