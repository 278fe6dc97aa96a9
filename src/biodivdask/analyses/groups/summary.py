"""The functional groups in plain text, with how far to trust them."""

import numpy as np
import xarray as xr

from ...data.dataset import size_of
from ...data.provenance import further_notes
from ...display.text import printable, species_names, text_table
from ...errors import first_few
from ...methods.tree.validation import SIGNIFICANCE
from ...store.schema import DATA
from .queries import commonest_motifs, motif_table
from .variables import GROUPS

MOTIFS_SHOWN, SPECIES_SHOWN, IMPORTANT_SHOWN = 16, 12, 10


def summary(run: xr.DataTree) -> list[str]:
    tree = GROUPS.of(run)
    whole, sigma = tree.sel(replicate=0), int(tree["selected_sigma"].values)
    functions = ", ".join(map(printable, tree["function"].values))
    return [
        further_notes(tree, DATA.of(run)),
        f"Functional groups for {functions}, from {size_of(tree)}.",
        table_by_sigma(whole, tree["heldout_efficiency"].mean("replicate")),
        "\n".join([*_choice(whole), *held_out_in_words(tree, sigma)]),
        _given(whole),
        _members(whole.sel(sigma=sigma)),
        _motifs(tree),
        _importance(whole.sel(sigma=sigma)),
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


def _choice(whole: xr.Dataset) -> list[str]:
    validated, sigma = int(whole["validated_sigma"].values), int(whole["selected_sigma"].values)
    lines = [
        f"The paper's rule validates the tree to sigma = {validated}, "
        f"and chooses sigma = {whole['paper_sigma'].values}."
    ]
    depth = whole.sizes["sigma"]
    if validated == depth and depth < whole.sizes["species"]:
        lines.append("Efficiency was still rising at --max-groups, so more groups may do better.")
    return [
        *lines,
        test_in_words(whole),
        f"Selected: sigma = {sigma}, {_tree_scores(whole, sigma)}.",
    ]


def _tree_scores(whole: xr.Dataset, sigma: int) -> str:
    r2, efficiency = (whole[n].sel(sigma=sigma).values for n in ("r2_tree", "efficiency_tree"))
    return f"with a tree R2 of {r2:.3f} and a tree efficiency of {efficiency:.3f}"


def test_in_words(results: xr.Dataset, subject: str = "It") -> str:
    p, shuffles = float(results["p_value"].values), results.sizes["shuffle"]
    if not shuffles:
        return f"{subject} was not tested against shuffles, and the rule finds groups in noise too."
    if p > SIGNIFICANCE:
        return f"{subject} fails the permutation test: p = {p:.3g} ({shuffles} shuffles)."
    least = ", the least that they can give" if p == 1 / (shuffles + 1) else ""
    return f"{subject} passes the permutation test: p = {p:.2g} ({shuffles} shuffles{least})."


def held_out_in_words(tree: xr.Dataset, sigma: int) -> list[str]:
    if tree.sizes["replicate"] == 1:
        return []
    by_sigma = tree["heldout_efficiency"].mean("replicate")
    scores = {
        "the tree": float(by_sigma.sel(sigma=sigma)),
        "species richness": float(tree["heldout_richness"].mean()),
        "ridge regression": float(tree["heldout_ridge"].mean()),
    }
    listed = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
    lines = [f"Held-out efficiency, over {tree.sizes['replicate'] - 1} subsamples: {listed}."]
    if (winner := max(scores, key=scores.__getitem__)) != "the tree" and scores[winner] > 0:
        lines.append(f"On plots that the search never saw, {winner} predicts better than the tree.")
    return lines + doubts_of_sigma(by_sigma, sigma)


def doubts_of_sigma(heldout: xr.DataArray, sigma: int) -> list[str]:
    lines = []
    if heldout.sel(sigma=sigma) <= 0:
        lines.append("The selected tree predicts held-out plots no better than the mean does.")
    if heldout.max() > 0 and (best := int(heldout.idxmax("sigma"))) != sigma:
        doubt = ", so the later splits may be noise" if best < sigma else ""
        lines.append(f"Held-out plots are predicted best at sigma = {best}{doubt}.")
    return lines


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


def _members(level: xr.Dataset) -> str:
    names, group, support = species_names(level), level["group"].values, level["support"].values
    lines = ["Groups, with how often subsamples keep a pair of their species together:"]
    for number in range(1, group.max() + 1):
        members = np.flatnonzero(group == number)
        pairs = support[np.ix_(members, members)][np.triu_indices(len(members), 1)]
        together = f"{np.nanmean(pairs):.0%}" if np.isfinite(pairs).any() else "-"
        listed = first_few([names[s] for s in members], SPECIES_SHOWN)
        lines.append(f"{number:>3} {together:>5}  {listed}")
    return "\n".join(lines)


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
        blocks.append(f"{printable(str(function))} by {which}:\n{text_table(columns)}")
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
    return f"The species whose absence from the data costs the tree most:\n{text_table(columns)}"
