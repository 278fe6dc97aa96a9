"""The cube in the report."""

import json
from collections.abc import Iterator

import pandas as pd
import xarray as xr

from ...display.exhibits import Finding, PageTable, View
from ..communities.names import community_labels
from ..communities.queries import best_fit
from ..groups.words import doubt_of_test, functions_of
from .variables import CUBE


def question(run: xr.DataTree) -> str:
    return f"Which communities govern {functions_of(run)}?"


def by_group(run: xr.DataTree) -> dict[int, list[str]]:
    """The communities of the selected K, by selected group. Those of 0 are too rare to place."""
    cube, estimate = CUBE.of(run), best_fit(run)
    k, sigma = estimate["K"].item(), int(cube["selected_sigma"].values)
    papers = cube["group"].sel(K=k, sigma=sigma, replicate=estimate["replicate"].item())
    group = pd.Series(community_labels(run, k)).groupby(
        cube.get("selected_group", papers).values[:k]
    )
    return {int(number): list(labels) for number, labels in group}


def findings(run: xr.DataTree, view: View) -> Iterator[Finding]:
    cube, k, functions = CUBE.of(run), best_fit(run)["K"].item(), functions_of(run)
    if (sigma := int(cube["selected_sigma"].values)) == 1:
        yield Finding(
            f"There is no clear sign that any of the {k} communities bears on {functions}."
        )
        return
    text = f"The {k} communities fall into {sigma} groups whose presence bears on {functions}."
    groups = {number: labels for number, labels in by_group(run).items() if number}
    if alone := [labels[0] for labels in groups.values() if len(labels) == 1]:
        text += f" Each of these is a group of its own: {', '.join(alone)}."
    yield Finding(text, doubt_of_test(cube))


def page_tables(run: xr.DataTree, view: View) -> Iterator[PageTable]:
    if CUBE.of(run)["selected_sigma"] > 1:
        rows = [(str(n or "Too rare to place"), ", ".join(own)) for n, own in by_group(run).items()]
        table = pd.DataFrame(rows, columns=["Group", "Communities"])
        yield PageTable.of("Groups of communities", table, "Communities")


def methods(run: xr.DataTree) -> Iterator[str]:
    least = json.loads(run.attrs["study"])[CUBE.name]["min_share"]
    yield (
        "The communities were grouped in the same way, each counting as present in a plot where "
        f"its share was above {least:.0%}."
    )
