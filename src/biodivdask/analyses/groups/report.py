"""The functional groups in the report and the exports."""

import json
from collections.abc import Iterator

import xarray as xr

from ...display.exhibits import Finding, PageCell, PageTable, Reference, View
from ...display.text import plain_names
from ...display.tidy import NamedTables, tidy, tidy_along
from ...errors import first_few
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
    doubt_of_test,
    estimate_and_ends,
    explained_in_words,
    function_words,
    functions_of,
    interactions_in_words,
    members,
    members_heading,
    rivals_in_words,
)

MOST_FINDINGS = 3  # of effects, and of interactions
MOST_SHOWN = 20  # species of a group
JAILLARD = Reference(
    "Jaillard et al. (2018). A combinatorial analysis using observational data identifies species "
    "that govern ecosystem functioning.",
    "PLoS ONE",
)


def question(run: xr.DataTree) -> str:
    return f"Which species govern {functions_of(run)}?"


def findings(run: xr.DataTree, view: View) -> Iterator[Finding]:
    tree, functions = groups_of(run), functions_of(run)
    sigma, p = int(tree["selected_sigma"]), float(tree["p_value"])
    test = f" (p = {p:.2g} for the last split)" if "split_p_value" in tree and p > 0 else ""
    answer = (
        f"The species fall into {sigma} functional groups for {functions}{allowing(tree)}{test}"
    )
    if sigma == 1:
        answer = f"No functional groups were found to explain {functions}{allowing(tree)}"
    yield Finding(f"{answer}. {explained_in_words(tree)}".strip(), doubt_of_test(tree))
    if "effect" in tree and sigma > 1:
        effects, words = group_effects(tree).dropna(), function_words(run)
        clear = effects[(effects["effect_low"] > 0) | (effects["effect_high"] < 0)]
        largest = clear.sort_values("effect", key=abs, ascending=False, kind="stable")
        species = group_table(tree).assign(name=plain_names(tree)).sort_values("plots")[::-1]
        for (function, group), *ends in largest.head(MOST_FINDINGS).itertuples(name=None):
            named = first_few(species["name"][species["group"] == group].tolist(), 3)
            effect, low, high = ends
            by = estimate_and_ends(effect, low, high, "95% interval ")
            yield Finding(
                f"Where a plot holds any of group {group} ({named}), its {words[function]} differs "
                f"by {by} from that of plots whose other species are alike."
            )
    yield from map(Finding, interactions_in_words(tree, MOST_FINDINGS))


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
    yield rivals_in_words(tree)


def page_tables(run: xr.DataTree, view: View) -> Iterator[PageTable]:
    tree, words = groups_of(run), function_words(run)
    if (view.sigma or tree["selected_sigma"]) == 1:
        return
    functions = list(words) if "effect" in tree and not view.sigma else []
    rows = []
    for number, labels in members(tree, view.sigma, plain=True).items():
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
    title, order = "Functional groups, with 95% intervals", members_heading(tree)
    if view.sigma:
        title = f"Level {view.sigma} of the paper's tree, which tests no split"
        order = "commonest first, with how often subsamples keep each with the others"
    heads = ["Group", f"Species, {order}", *(f"Adds to {words[name]}" for name in functions)]
    yield PageTable(title, heads, rows)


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
