"""How often a simulation's truth was recovered."""

import json
from typing import Any

import pandas as pd
import xarray as xr

from ...display.text import text_table
from ...methods.simulation.mixtures import RECOVERED
from ..communities.queries import model_of
from ..communities.settings import PAPER
from .variables import MIXTURE_TRIALS, SETTINGS_ATTRIBUTE, TREE_TRIALS, VARIED


def summary(simulation: xr.DataTree) -> list[str]:
    settings = json.loads(simulation.attrs[SETTINGS_ATTRIBUTE])
    blocks = [f"Simulated data, of the design {settings['design']!r}."]
    if settings["design"] == "power":
        blocks[0] += (
            f" Run {settings['run']} is taken for the truth. Real plots fit it less well than "
            "simulated ones, so these chances are on the high side."
        )
    if (trials := MIXTURE_TRIALS.find(simulation)) is not None:
        blocks += _communities(trials)
    if (trials := TREE_TRIALS.find(simulation)) is not None:
        blocks += _groups(trials)
    return blocks


def _by_case(trials: xr.Dataset, columns: dict[str, tuple[xr.DataArray, str]]) -> str:
    cases = xr.Dataset(
        {name: values.reset_coords(drop=True) for name, (values, _) in columns.items()}
    )
    varied = [name for name in VARIED if name in trials.coords]
    for name in varied:
        if name not in cases.dims:
            cases = cases.expand_dims({name: [trials[name].item()]})
    rows = cases.to_dataframe(varied).reset_index()
    shown: dict[str, Any] = {name.replace("_", " "): (rows[name], "{:g}") for name in varied}
    return text_table(shown | {name: (rows[name], style) for name, (_, style) in columns.items()})


def _groups(trials: xr.Dataset) -> list[str]:
    true, count = trials.sel(sigma=trials["true_sigma"]), f"{{}}/{trials.sizes['replicate']}"
    chosen = trials.sel(sigma=trials["chosen_sigma"])
    missed = ~trials["recovered"]
    columns = {
        "exact": (trials["recovered"].sum("replicate"), count),
        "truth fits worse": (
            (missed & (true["r2"] >= trials["r2_of_truth"])).sum("replicate"),
            "{}",
        ),
        "Jaccard": (trials["jaccard"].median("replicate"), "{:.2f}"),
        "merged exact": ((trials["jaccard_merged"] == 1).sum("replicate"), "{}"),
        "chosen sigma": (trials["chosen_sigma"].mean("replicate"), "{:.1f}"),
        "tree R2": (chosen["r2_tree"].median("replicate"), "{:.2f}"),
        "tree efficiency": (chosen["efficiency_tree"].median("replicate"), "{:.2f}"),
    }
    blocks = [
        "The paper's tree is compared with the truth at the true sigma; in a miss, the "
        "truth may fit worse than what was found. Merged has the two largest groups as one. "
        "Jaccard, R2 and efficiency are medians. Plots that were averaged count as one.\n"
        + _by_case(trials, columns)
    ]
    if "selected_sigma" in trials:
        rules = {}
        for rule, prefix in ("default", "selected"), ("paper", "chosen"):
            right = trials[f"{prefix}_sigma"] == trials["true_sigma"]
            rules[f"{rule}: right sigma"] = right.sum("replicate"), count
            rules[f"{rule}: right groups"] = trials[f"{prefix}_exact"].sum("replicate"), count
        blocks.insert(
            0, f"Functional groups, as each rule chooses them:\n{_by_case(trials, rules)}"
        )
    return blocks


def _communities(trials: xr.Dataset) -> list[str]:
    k, count = int(trials["true_K"]), f"{{}}/{trials.sizes['replicate']}"
    rule = "AIC" if model_of(trials) == PAPER else "held-out"
    columns = {
        f"{rule} chooses {k}": ((trials["selected_K"] == k).sum("replicate"), count),
        "recovered": (trials["recovered"].sum("replicate"), count),
        "similarity": (trials["similarity"].median("replicate"), "{:.2f}"),
    }
    for name, along in ("theta", "plot"), ("phi", "species"):
        if name not in trials:
            continue
        low, high = trials[f"{name}_low"], trials[f"{name}_high"]
        over = ["replicate", "community", along]
        covered = (low <= trials[f"true_{name}"]) & (trials[f"true_{name}"] <= high)
        columns[f"{name} width"] = (high - low).mean(over), "{:.3g}"
        columns[f"{name} covered"] = covered.where(trials[f"true_{name}"] > 0).mean(over), "{:.0%}"
    blocks = [
        f"Communities, under the model {model_of(trials)!r}, "
        f"among K = {', '.join(map(str, trials['K'].values))}. They are recovered if "
        f"at K = {k} each has a partner of similarity {RECOVERED} or more; shown is the median of "
        "the worst. Coverage is of the shares above 0.\n" + _by_case(trials, columns)
    ]
    if "cluster" in trials:
        spans = {"method": (trials["method"].values, "{}")}
        for title, name in (
            ("groups it chooses", "chosen"),
            ("groups to fit as well as LDA", "needed"),
        ):
            by_method = trials[f"clusters_{name}"].to_pandas()
            spans[title] = by_method.apply(_span).to_numpy(), "{}"
        blocks.append(f"Clustering of the complete data:\n{text_table(spans)}")
    return blocks


def _span(values: pd.Series) -> str:
    told = []
    if values.notna().any():
        told.append(f"{values.min():g} to {values.max():g}")
    if values.hasnans:
        told.append(f"never in {values.isna().sum()}")
    return ", ".join(told)
