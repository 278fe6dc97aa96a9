"""The functional groups in the report and the exports."""

import json
from collections.abc import Iterator

import xarray as xr

from ...display.exhibits import PageCell, PageTable, Reference, View
from ...display.tidy import NamedTables, tidy, tidy_along
from .queries import (
    estimates,
    group_effects,
    group_interactions,
    group_table,
    level_of,
    motif_table,
)
from .stored import groups_of
from .variables import GROUPS
from .words import (
    allowed_for,
    allowing,
    estimate_and_ends,
    explained_in_words,
    interactions_in_words,
    members,
    members_heading,
    rivals_in_words,
    test_in_words,
)

PAIRS_SHOWN = 3
MOST_SHOWN = 20  # species of a group
JAILLARD = Reference(
    "Jaillard et al. (2018). A combinatorial analysis using observational data identifies species "
    "that govern ecosystem functioning.",
    "PLoS ONE",
)


def findings(run: xr.DataTree) -> Iterator[str]:
    tree = groups_of(run)
    sigma, functions = int(tree["selected_sigma"]), ", ".join(tree["function"].values)
    answer = f"The species fall into {sigma} functional groups for {functions}"
    if sigma == 1:
        answer = f"No functional groups were found to explain {functions}"
    yield f"{answer}{allowing(tree)}. {explained_in_words(tree)}".strip()
    yield from interactions_in_words(tree, PAIRS_SHOWN)


def trust(run: xr.DataTree) -> Iterator[str]:
    tree = groups_of(run)
    yield from filter(None, [test_in_words(tree), rivals_in_words(tree)])
    if (paper := int(tree["paper_sigma"])) != tree["selected_sigma"]:
        yield f"The paper's rule, which tests no split and allows for nothing, chooses {paper}."


def methods(run: xr.DataTree) -> Iterator[str]:
    tree, grouping = GROUPS.of(run), json.loads(run.attrs["study"])[GROUPS.name]
    averaged = ", with plots of one composition averaged" if grouping["repeats"] == "mean" else ""
    method = f"the {grouping['method']} tree"
    if grouping["partition"]:
        method = "a tree through a given partition"
    functions = ", ".join(tree["function"].values)
    yield (
        f"Species were grouped for {functions} by {method} of Jaillard et al. (2018), on "
        f"{tree.sizes['plot']:,} plots with {grouping['min_species']} or more species, using "
        f"{grouping['mean']} means by {grouping['model']}{averaged}. Predictions were scored on "
        f"{grouping['replicates']} held-out subsamples (seed {grouping['seed']})."
    )
    if "split_shuffles" in tree and tree["split_shuffles"].any():
        adjusted = f", {names}" if (names := allowed_for(tree)) else ""
        yield (
            "The groups reported are not a level of that tree. They were found by moving species "
            "between groups to lower the penalised error of the motifs' means, fitted together "
            f"with species richness{adjusted}. Each split was tested at 5% by a wild bootstrap, "
            "given the groups above it. Splits were kept until one failed, counting from the last "
            "that was far beyond every shuffle."
        )


def page_tables(run: xr.DataTree) -> Iterator[PageTable]:
    tree = groups_of(run)
    if tree["selected_sigma"] == 1:
        return
    functions: list[str] = tree["function"].values.tolist() if "effect" in tree else []
    rows = []
    for number, labels in members(tree).items():
        adds = [
            estimate_and_ends(*group_effects(tree).loc[name].loc[number]) if number else ""
            for name in functions
        ]
        rows.append(
            [
                PageCell(str(number or "Too rare to place"), brief=True),
                PageCell(", ".join(labels[:MOST_SHOWN]), more=labels[MOST_SHOWN:]),
                *(PageCell(words, brief=True) for words in adds),
            ]
        )
    heads = ["Group", f"Species, {members_heading(tree)}"]
    yield PageTable("Functional groups", [*heads, *(f"Adds to {n}" for n in functions)], rows)


def check_view(run: xr.DataTree, view: View) -> None:
    if view.sigma is not None:
        level_of(GROUPS.of(run), view.sigma)


def tables(run: xr.DataTree, view: View) -> NamedTables:
    tree = groups_of(run)
    sigma = view.sigma or int(tree["selected_sigma"])
    yield "groups", group_table(tree, view.sigma).reset_index().assign(sigma=sigma)
    yield "motifs", motif_table(tree, view.sigma).reset_index().assign(sigma=sigma)
    yield "functions", tidy(estimates(tree, view.sigma))
    if "effect" in tree and tree["selected_sigma"] > 1:
        yield "group_effects", group_effects(tree).reset_index()
        yield "group_interactions", group_interactions(tree).reset_index()
    yield "scores", tidy_along(tree, "replicate", "sigma")
