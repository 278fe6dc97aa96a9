"""The sentences about the groups that the summary and the report share."""

import json
from collections.abc import Iterator

import numpy as np
import xarray as xr

from ...display.text import in_words, plain_names, printable, species_names
from ...methods.selection.data import FEWEST_TO_PLACE
from ...methods.selection.placing import MOST_GROUPS
from ...methods.selection.testing import SIGNIFICANCE
from ...store.schema import DATA, Run
from .covariates import NamedCovariates
from .queries import group_interactions, group_table
from .variables import GROUPS

_RIVALS = {"heldout_richness": "species richness", "heldout_ridge": "ridge regression"}


def allowed_for(tree: xr.Dataset) -> str:
    """Such as "place, block and age"."""
    names = [printable(name) for name in NamedCovariates.stored_in(tree).in_words]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def allowing(tree: xr.Dataset) -> str:
    """A clause to end a sentence with, if anything was allowed for."""
    return f", allowing for {names}" if (names := allowed_for(tree)) else ""


def test_in_words(results: xr.Dataset) -> str:
    """Of a run's groups, or its cube."""
    sigma, p = int(results["selected_sigma"].values), float(results["p_value"].values)
    settings = json.loads(results.attrs.get("settings", "{}"))
    if np.isnan(p) and (sigma > 1 or settings.get("permutations") == 0):
        return "This is the paper's untested choice, and its rule finds groups in noise too."
    if "split_p_value" not in results:
        return f"The splits were not tested one by one. For the whole tree, p = {p:.2g}."
    by_sigma, lines = results["split_p_value"].to_series().dropna(), []
    if sigma > 1:
        shuffles = int(results["split_shuffles"].sel(sigma=sigma).values)
        least = ", the least that they can give" if p == 1 / (shuffles + 1) else ""
        lines.append(f"The last split passes its test: p = {p:.2g} ({shuffles} shuffles{least}).")
    if failed := [str(s) for s, own in by_sigma.items() if s < sigma and own > SIGNIFICANCE]:
        lines.append(
            f"The split into {' or '.join(failed)} groups does not, but a later one is far beyond "
            "every shuffle, as when groups act only together."
        )
    if (further := by_sigma.get(sigma + 1)) is not None:
        which = "A further split" if sigma > 1 else "The first split"
        fault = "fails its test" if further > SIGNIFICANCE else "gains too little for its motifs"
        lines.append(f"{which} {fault} (p = {further:.2g}).")
    elif sigma in (MOST_GROUPS, settings.get("max_groups")):
        lines.append(f"The search was limited to sigma = {sigma}, so there may be more groups.")
    else:
        lines.append(f"No group has two members that are in {FEWEST_TO_PLACE} or more plots.")
    return " ".join(lines)


def functions_of(run: Run) -> str:
    return " and ".join(function_words(run).values())


def function_words(run: Run) -> dict[str, str]:
    """With their units, where the run has its data."""
    data, words = DATA.find(run), {}
    for name in GROUPS.of(run)["function"].values:
        is_variable = data is not None and name in data
        words[name] = in_words(data[name]) if data and is_variable else printable(name)
    return words


def doubt_of_test(results: xr.Dataset) -> str:
    """Of a run's groups, or its cube."""
    sigma, settings = (
        int(results["selected_sigma"]),
        json.loads(results.attrs.get("settings", "{}")),
    )
    if sigma > 1 and np.isnan(float(results["p_value"])):
        return "The groups were not tested, and this rule finds groups in noise too."
    if sigma in (MOST_GROUPS, settings.get("max_groups")):
        return "No more groups were looked for."
    return ""


def held_out_score(tree: xr.Dataset, name: str) -> float:
    """The mean of the subsamples; NaN if the run has none of it."""
    scores = tree[name].values[1:] if name in tree else np.array([])
    return float(np.nanmean(scores)) if np.isfinite(scores).any() else np.nan


def explained_in_words(tree: xr.Dataset) -> str:
    """What each part explains of plots that the search never saw."""
    names = "heldout_covariates", "heldout_groups", "heldout_predictor"
    covariates, groups, best = (max(held_out_score(tree, name), 0) for name in names)
    if np.isnan(best):
        return ""
    has_groups, parts = tree["selected_sigma"] > 1, []
    if adjusted := allowed_for(tree):
        parts.append(f"{covariates:.0%} of the variation is explained by {adjusted} alone")
        if has_groups:
            parts.append(f"{groups:.0%} with the groups")
    elif has_groups:
        parts.append(f"the groups explain {groups:.0%} of the variation")
    if not parts:
        return f"On held-out plots, richness and each species' own effect explain {best:.0%}."
    return (
        f"On held-out plots, {', '.join(parts)}, and {best:.0%} with richness and each species' "
        "own effect too."
    )


def rivals_in_words(tree: xr.Dataset) -> str:
    if tree.sizes["replicate"] == 1:
        return ""
    paper = tree["heldout_efficiency"].sel(sigma=int(tree["paper_sigma"].values))
    scores = {
        "the predictor": held_out_score(tree, "heldout_predictor"),
        "the paper's tree": float(paper.mean()),
        **{words: held_out_score(tree, name) for name, words in _RIVALS.items()},
    }
    listed = ", ".join(
        f"{name} {score:.3f}" for name, score in scores.items() if np.isfinite(score)
    )
    line = f"Held-out efficiency, over {tree.sizes['replicate'] - 1} subsamples: {listed}."
    if np.isfinite(covered := held_out_score(tree, "heldout_coverage")):
        line += f" The predictor's 95% intervals hold {covered:.0%} of the held-out values."
    return line


def members_heading(tree: xr.Dataset) -> str:
    chances = ", with the chance that each belongs there" if tree["certainty"].count() else ""
    return f"commonest first{chances}"


def members(
    tree: xr.Dataset, sigma: int | None = None, plain: bool = False
) -> dict[int, list[str]]:
    """Each group's species, commonest first and with their chances. The unplaced, 0, come last."""
    species = group_table(tree, sigma).assign(label=(plain_names if plain else species_names)(tree))
    species = species.sort_values("plots", ascending=False, kind="stable")
    by_group: dict[int, list[str]] = {
        n: [] for n in sorted(set(species["group"]), key=_unplaced_last)
    }
    for group, chance, label in species[["group", "support", "label"]].to_numpy():
        sure = ">99%" if chance > 0.99 else f"{chance:.0%}"
        by_group[group].append(label if np.isnan(chance) else f"{label} {sure}")
    return by_group


def _unplaced_last(group: int) -> float:
    return group or np.inf


def estimate_and_ends(estimate: float, low: float, high: float, lead: str = "") -> str:
    if np.isnan(estimate):
        return "no plots to compare"
    # To the third digit of the largest, so that the three line up and need no exponent.
    largest = np.nanmax(np.abs([estimate, low, high, 1e-300]))
    places = max(0, 2 - int(np.floor(np.log10(largest))))
    style = f"+,.{places}f" if places < 7 else "+.2e"
    return f"{estimate:{style}} ({lead}{low:{style}} to {high:{style}})"


def interactions_in_words(tree: xr.Dataset, most: int) -> Iterator[str]:
    """The largest of those whose interval leaves out zero."""
    if "interaction" not in tree or tree["selected_sigma"] == 1:
        return
    for function, pairs in group_interactions(tree).groupby("function", sort=False):
        clear = pairs[(pairs["interaction_low"] > 0) | (pairs["interaction_high"] < 0)]
        clear = clear.sort_values("interaction", key=abs, ascending=False, kind="stable")
        for (_, first, second), *ends in clear.head(most).itertuples(name=None):
            verb = "help" if ends[0] > 0 else "hinder"
            name = printable(str(function))
            yield (
                f"Groups {first} and {second} {verb} each other: together they add "
                f"{estimate_and_ends(*ends)} to {name}, beyond their own effects."
            )
