"""The functional groups in plain text, with how far to trust them."""

import numpy as np
import xarray as xr

from ...data.dataset import size_of
from ...data.provenance import further_notes
from ...display.text import printable, species_names, text_table
from ...errors import first_few
from ...methods.selection.data import FEWEST_TO_PLACE
from ...store.schema import DATA
from .queries import commonest_motifs, group_effects, motif_table
from .stored import groups_of
from .words import (
    allowing,
    estimate_and_ends,
    explained_in_words,
    interactions_in_words,
    members,
    members_heading,
    rivals_in_words,
    test_in_words,
)

MOTIFS_SHOWN, SPECIES_SHOWN, IMPORTANT_SHOWN, PAIRS_SHOWN = 16, 12, 10, 6


def summary(run: xr.DataTree) -> list[str]:
    tree = groups_of(run)
    whole, sigma = tree.sel(replicate=0), int(tree["selected_sigma"].values)
    functions = ", ".join(map(printable, tree["function"].values))
    found = [_members(tree), _effects(tree), _motifs(tree)] if sigma > 1 else []
    by_sigma = table_by_sigma(whole, tree["heldout_efficiency"].mean("replicate"))
    answer = f"Selected: sigma = {sigma}. {test_in_words(tree)}"
    return [
        further_notes(tree, DATA.of(run)),
        f"Functional groups for {functions}, from {size_of(tree)}{allowing(tree)}.",
        "\n".join(filter(None, [answer, explained_in_words(tree), rivals_in_words(tree)])),
        *found,
        f"The paper's tree, which tests no split and allows for nothing:\n{by_sigma}",
        _papers_choice(whole),
        _given(whole),
        _importance(whole.sel(sigma=int(tree["paper_sigma"].values))),
    ]


def table_by_sigma(
    scores: xr.Dataset, heldout: xr.DataArray, **more: tuple[xr.DataArray, str]
) -> str:
    columns = {
        "sigma": (scores["sigma"], "{}"),
        "motifs": (scores["motifs"], "{:,.0f}"),
        "R2": (scores["r2"], "{:.3f}"),
        "efficiency": (scores["efficiency"], "{:.3f}"),
        "predictable": (scores["predicting_ratio"], "{:.1%}"),
        "tree R2": (scores["r2_tree"], "{:.3f}"),
        "tree efficiency": (scores["efficiency_tree"], "{:.3f}"),
        "AICc": (scores["aicc_tree"], "{:,.1f}"),
        "held-out": (heldout, "{:.3f}"),
    }
    return text_table(columns | more)


def _papers_choice(whole: xr.Dataset) -> str:
    validated, sigma = int(whole["validated_sigma"].values), int(whole["paper_sigma"].values)
    lines = [
        f"The paper's rule validates the tree to sigma = {validated}, and chooses sigma = {sigma}, "
        f"{_tree_scores(whole, sigma)}."
    ]
    depth = whole.sizes["sigma"]
    if validated == depth and depth < whole.sizes["species"]:
        lines.append("Its efficiency was still rising at --max-groups.")
    names, group = np.array(species_names(whole)), whole["group"].sel(sigma=sigma).values
    for number in range(1, sigma + 1) if sigma > 1 else ():
        lines.append(f"{number:>3}  {first_few(list(names[group == number]), SPECIES_SHOWN)}")
    return "\n".join(lines)


def _tree_scores(whole: xr.Dataset, sigma: int) -> str:
    r2, efficiency = (whole[n].sel(sigma=sigma).values for n in ("r2_tree", "efficiency_tree"))
    return f"with a tree R2 of {r2:.3f} and a tree efficiency of {efficiency:.3f}"


def _given(whole: xr.Dataset) -> str:
    if "given_group" not in whole:
        return ""
    sigma = len(set(whole["given_group"].values.tolist()))
    level = whole.sel(sigma=sigma)
    score = float(level["efficiency"])
    efficiency = "undefined" if np.isnan(score) else f"{score:.3f}"
    names = dict(zip(level["group"].values, level["given_group"].values, strict=True))
    return (
        f"The given partition is sigma = {sigma}: "
        f"{', '.join(f'{number} {printable(name)}' for number, name in sorted(names.items()))}.\n"
        f"Its R2 is {level['r2'].values:.3f} and its efficiency {efficiency}, "
        f"{_tree_scores(whole, sigma)}."
    )


def _members(tree: xr.Dataset) -> str:
    lines = [f"Each group's species, {members_heading(tree)}:"]
    for number, labels in members(tree).items():
        lead = f"{number:>3}" if number else f"Unplaced, in fewer than {FEWEST_TO_PLACE} plots:"
        lines.append(f"{lead}  {first_few(labels, SPECIES_SHOWN)}")
    return "\n".join(lines)


def _effects(tree: xr.Dataset) -> str:
    if "effect" not in tree:
        return ""
    columns = {"group": (tree["group_number"].values, "{}")}
    for function, effects in group_effects(tree).groupby("function", sort=False):
        cells = np.array([estimate_and_ends(*ends) for ends in effects.to_numpy()])
        columns[f"adds to {printable(str(function))}"] = cells, "{}"
    title = "What a group adds to plots whose other species are alike, with 95% intervals:"
    return "\n".join([title, text_table(columns), *interactions_in_words(tree, PAIRS_SHOWN)])


def _motifs(tree: xr.Dataset) -> str:
    blocks = []
    rows = "plots" if tree["row"].to_series().is_unique else "compositions"
    for function, motifs in motif_table(tree).groupby("function", sort=False):
        shown = commonest_motifs(motifs, MOTIFS_SHOWN)
        columns = {
            "groups": (shown.reset_index()["motif"], "{}"),
            rows: (shown["plots"], "{:,}"),
            "mean": (shown["mean"], "{:.5g}"),
            "sd": (shown["sd"], "{:.3g}"),
        }
        which = (
            f"the {len(shown)} commonest of {len(motifs):,} motifs"
            if len(shown) < len(motifs)
            else "motif"
        )
        blocks.append(
            f"{printable(str(function))} by {which}{allowing(tree)}:\n{text_table(columns)}"
        )
    return "\n\n".join(blocks)


def _importance(level: xr.Dataset) -> str:
    if "importance" not in level:
        return ""
    lost = (level["efficiency_tree"] - level["efficiency_without"]).values
    leading = np.argsort(-lost, kind="stable")[:IMPORTANT_SHOWN]
    columns = {
        "efficiency lost": (lost[leading], "{:.3f}"),
        "change in the groups": (level["importance"].values[leading], "{:.2f}"),
        "species": (np.array(species_names(level))[leading], "{}"),
    }
    return f"The species whose absence from the data costs that tree most:\n{text_table(columns)}"
