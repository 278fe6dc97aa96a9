"""A run in plain words: what it found, how far to trust that, and how it was made."""

import json
from typing import Any

import numpy as np
import xarray as xr

from ..groups.validation import SIGNIFICANCE
from ..inputs.dataset import size_of
from ..queries.communities import best_fit, community_species, posterior_at
from ..queries.groups import group_table
from ..queries.parts import parts
from ..summary import communities, groups, posterior
from ..summary.text import leading_species, species_names

STABLE = 0.9  # agreement between restarts
_FILTERS = {
    "synonyms": "Synonyms were counted under their accepted names.",
    "min_plots": "Species in fewer than {} plots were left out.",
    "min_total": "Plots with a total below {:g} were left out.",
}


def findings(run: xr.DataTree) -> list[str]:
    found, lines = parts(run), []
    if "communities" in found:
        best = best_fit(run)
        k, largest = best.sizes["community"], int(best["share"].argmax("community"))
        how = "are best described by" if found["communities"].sizes["K"] > 1 else "were fitted with"
        noun = "community" if k == 1 else "communities"
        lines.append(
            f"The {size_of(best)} {how} {k} component {noun}. The largest, "
            f"number {largest + 1}, holds {best['share'].values[largest]:.0%} of the individuals: "
            f"{leading_species(species_names(best), best['phi'].values[largest], 3)}."
        )
    if "change" in found:
        lines += [_change(found["change"].sel(region=r)) for r in found["change"]["region"].values]
    if "groups" in found:
        tree = found["groups"]
        sigma, functions = int(tree["selected_sigma"]), ", ".join(tree["function"].values)
        r2 = float(tree["r2_tree"].sel(replicate=0, sigma=sigma))
        lines.append(
            f"The species fall into {sigma} functional groups. With them, the model accounts for "
            f"{r2:.0%} of the variation in {functions}, on the plots that they were chosen on."
            if sigma > 1
            else f"No functional groups were found to explain {functions}."
        )
    return lines


def _change(region: xr.Dataset) -> str:
    clear = region.isel(community=((region["change_low"] > 0) | (region["change_high"] < 0)).values)
    points = 100 * clear["change"].to_series()
    moves = [
        f"{verb} for community " + ", ".join(f"{n} ({abs(by):.2f})" for n, by in some.items())
        for verb, some in (
            ("fell", points[points < 0].sort_values()),
            ("rose", points[points > 0].sort_values(ascending=False)),
        )
        if len(some)
    ]
    told = (
        f"the share, in percentage points, {'; and '.join(moves)}"
        if moves
        else "no community changed clearly"
    )
    return f"In the region {region['region'].item()}, {told}."


def trust(run: xr.DataTree) -> list[str]:
    """With the same doubts as the printed summary."""
    found, lines = parts(run), []
    if "communities" in found:
        best = best_fit(run)
        lines += communities.doubts(found["communities"])
        if np.isnan(stability := float(best["stability"])):
            lines.append("There was one restart, so nothing shows whether the fit is repeatable.")
        else:
            verdict = (
                "so the communities are repeatable"
                if stability >= STABLE
                else "so some communities depend on the start"
            )
            lines.append(f"Independent restarts agree to {stability:.2f} out of 1, {verdict}.")
        if posterior_at(run, best.sizes["community"]) is None:
            lines.append("These communities have no intervals.")
        else:
            lines += posterior.doubts(
                found["posterior"].sel(K=[best.sizes["community"]]), brief=True
            )
            lines.append("Where individuals clump within plots, the intervals are too narrow.")
    if "change" in found:
        change = found["change"]
        lines.append("One estimate of change in twenty may look clear by chance alone.")
        lines += [
            f"In {region}: {posterior.missed_loss(share)}"
            for region, share in change["vanished"].to_series().items()
            if posterior.missed_loss(share)
        ]
    if "groups" in found:
        tree = found["groups"]
        test = groups.test_in_words(tree).replace("It ", "The tree ", 1)
        lines += [test, *groups.held_out_in_words(tree, int(tree["selected_sigma"]))]
        if tree["p_value"] <= SIGNIFICANCE:
            lines.append("The test shows that species matter, not that every split is real.")
    return lines


def community_rows(run: xr.DataTree) -> list[dict[str, Any]]:
    best = best_fit(run)
    names, phi = species_names(best), best["phi"].values
    named = dict(zip(best["species"].values, names, strict=True))
    distinctive = community_species(run, top=3, by="distinctive").reset_index()
    distinctive = distinctive[distinctive["phi"] > 0.005]
    revision = parts(run).get("revision", xr.Dataset())
    return [
        {
            "label": f"{row + 1} ({revision['name'].values[row]})"
            if "name" in revision
            else row + 1,
            "share": f"{share:.1%}",
            "dominant": leading_species(names, phi[row]),
            "distinctive": ", ".join(
                distinctive["species"][distinctive["community"] == row + 1].map(named)
            ),
        }
        for row, share in enumerate(best["share"].values)
    ]


def group_rows(run: xr.DataTree) -> dict[int, list[str]]:
    table = group_table(run).assign(label=species_names(parts(run)["groups"]))
    return (
        table.sort_values("plots", ascending=False, kind="stable")
        .groupby("group")["label"]
        .agg(list)
        .to_dict()
    )


def methods(run: xr.DataTree) -> str:
    found, study = parts(run), json.loads(run.attrs["study"])
    version = json.loads(run.attrs["versions"])["biodivdask"]
    lines = [f"We analysed {size_of(found['data'])} with biodivdask {version}."]
    if fia := study.get("fia"):
        years = "{} to {}".format(*fia["years"]) if fia["years"] else "all years"
        below = f" and under {fia['max_diameter']:g}" if fia.get("max_diameter") else ""
        lines.append(
            f"From the USDA Forest Service's Forest Inventory and Analysis database ({years}), we "
            f"took the latest visit of each plot that was at least {fia['min_forested']:.0%} "
            f"forested and had {fia['min_trees']} or more live trees with a diameter of "
            f"at least {fia['min_diameter']:g}{below} inches."
        )
    lines += [text.format(study[name]) for name, text in _FILTERS.items() if study.get(name)]
    if sweep := study.get("communities"):
        ks = sweep["k"]
        tried = (
            f"{ks[0]} to {ks[-1]}" if len(ks) == ks[-1] - ks[0] + 1 > 2 else ", ".join(map(str, ks))
        )
        choice = ", and K was chosen by AIC with P(K-1) + K(S-1) parameters" * (len(ks) > 1)
        lines.append(
            "Component communities were fitted by latent Dirichlet allocation (Valle et al. 2014), "
            f"by maximum likelihood at K = {tried} with {sweep['replicates']} restarts (seed "
            f"{sweep['seed']}){choice}."
        )
    if "posterior" in found:
        lines.append(
            f"95% intervals came from Gibbs sampling with {sweep['prior']} Dirichlet priors."
        )
    if "change" in found:
        lines.append(
            "Change was estimated linearly from the differences in species' proportions between "
            "paired visits or bins, under the later survey's communities."
        )
    if grouping := study.get("groups"):
        tree = found["groups"]
        averaged = ", with plots of one composition averaged" * (grouping["repeats"] == "mean")
        method = (
            "a tree through a given partition"
            if grouping["partition"]
            else f"the {grouping['method']} tree"
        )
        lines.append(
            f"Functional groups for {', '.join(grouping['function'])} came from {method} of "
            f"Jaillard et al. (2018), on {tree.sizes['plot']:,} plots with "
            f"{grouping['min_species']} or more species, using {grouping['mean']} means by "
            f"{grouping['model']}{averaged}. Their number was chosen by AICc, with "
            f"{tree.sizes['shuffle']} permutations and {grouping['replicates']} held-out "
            f"subsamples (seed {grouping['seed']})."
        )
    return " ".join(lines)
