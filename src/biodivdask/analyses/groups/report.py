"""The functional groups in the report and the exports."""

import json
from collections.abc import Iterator

import xarray as xr

from ...display.exhibits import PageCell, PageTable, Reference, View
from ...display.text import species_names
from ...display.tidy import NamedTables, tidy, tidy_along
from ...methods.tree.validation import SIGNIFICANCE
from .queries import group_table, level_of, motif_table
from .summary import held_out_in_words, test_in_words
from .variables import GROUPS

MOST_SHOWN = 20  # species of a group
JAILLARD = Reference(
    "Jaillard et al. (2018). A combinatorial analysis using observational data identifies species "
    "that govern ecosystem functioning.",
    "PLoS ONE",
)


def findings(run: xr.DataTree) -> Iterator[str]:
    tree = GROUPS.of(run)
    sigma, functions = int(tree["selected_sigma"]), ", ".join(tree["function"].values)
    if sigma == 1:
        yield f"No functional groups were found to explain {functions}."
        return
    r2 = float(tree["r2_tree"].sel(replicate=0, sigma=sigma))
    yield (
        f"The species fall into {sigma} functional groups. With them, the model accounts for "
        f"{r2:.0%} of the variation in {functions}, on the plots that they were chosen on."
    )


def trust(run: xr.DataTree) -> Iterator[str]:
    """With the same doubts as the printed summary."""
    tree = GROUPS.of(run)
    yield test_in_words(tree, "The tree")
    yield from held_out_in_words(tree, int(tree["selected_sigma"]))
    if tree["p_value"] <= SIGNIFICANCE:
        yield "The test shows that species matter, not that every split is real."


def methods(run: xr.DataTree) -> Iterator[str]:
    tree, grouping = GROUPS.of(run), json.loads(run.attrs["study"])[GROUPS.name]
    averaged = ", with plots of one composition averaged" if grouping["repeats"] == "mean" else ""
    method = f"the {grouping['method']} tree"
    if grouping["partition"]:
        method = "a tree through a given partition"
    yield (
        f"Functional groups for {', '.join(grouping['function'])} came from {method} of "
        f"Jaillard et al. (2018), on {tree.sizes['plot']:,} plots with "
        f"{grouping['min_species']} or more species, using {grouping['mean']} means by "
        f"{grouping['model']}{averaged}. Their number was chosen by AICc, with "
        f"{tree.sizes['shuffle']} permutations and {grouping['replicates']} held-out "
        f"subsamples (seed {grouping['seed']})."
    )


def page_tables(run: xr.DataTree) -> Iterator[PageTable]:
    species = group_table(run).assign(label=species_names(GROUPS.of(run)))
    commonest_first = species.sort_values("plots", ascending=False, kind="stable")
    rows = [
        [
            PageCell(str(number), brief=True),
            PageCell(", ".join(labels[:MOST_SHOWN]), more=labels[MOST_SHOWN:]),
        ]
        for number, labels in commonest_first.groupby("group")["label"].agg(list).items()
    ]
    if len(rows) > 1:
        yield PageTable("Functional groups", ["Group", "Species, commonest first"], rows)


def check_view(run: xr.DataTree, view: View) -> None:
    if view.sigma is not None:
        level_of(GROUPS.of(run), view.sigma)


def tables(run: xr.DataTree, view: View) -> NamedTables:
    tree = GROUPS.of(run)
    sigma = level_of(tree, view.sigma)
    yield "groups", group_table(tree, sigma).reset_index().assign(sigma=sigma)
    yield "motifs", motif_table(tree, sigma).reset_index().assign(sigma=sigma)
    yield "functions", tidy(tree[["observed", "modelled", "predicted"]].sel(sigma=sigma))
    yield "scores", tidy_along(tree, "replicate", "sigma")
