"""The variables of a run, each declared once."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import xarray as xr

FORMAT_VERSION = 1


class Declared(NamedTuple):
    dims: tuple[str, ...]
    meaning: str


_FIT = ("replicate", "K")
COMMUNITIES = {
    "theta": Declared((*_FIT, "plot", "community"), "share of each community in a plot"),
    "phi": Declared((*_FIT, "community", "species"), "share of each species in a community"),
    "share": Declared((*_FIT, "community"), "share of all individuals in each community"),
    "log_likelihood": Declared(_FIT, "sum of y log(theta phi) at the maximum"),
    "aic": Declared(_FIT, "-2 log_likelihood + 2 (P(K-1) + K(S-1))"),
    "heldout": Declared(_FIT, "mean log-probability of a held-out individual"),
    "converged": Declared(_FIT, "whether EM stopped gaining before its limit of steps"),
    "agreement": Declared((*_FIT, "community"), "Bray-Curtis similarity to the best replicate"),
    "stability": Declared(("K",), "mean Bray-Curtis similarity between replicates"),
    "best_replicate": Declared(("K",), "replicate with the highest likelihood"),
    "selected_K": Declared((), "K with the lowest AIC"),
}


def _with_interval(name: str, dims: tuple[str, ...], meaning: str) -> dict[str, Declared]:
    return {
        name: Declared(dims, meaning),
        f"{name}_low": Declared(dims, f"lower end of the 95% interval of {name}"),
        f"{name}_high": Declared(dims, f"upper end of the 95% interval of {name}"),
    }


_FOLDED = {
    **_with_interval("theta", ("plot", "community"), "mean share of each community in a plot"),
    **_with_interval("imputed", ("plot", "species"), "counts, with the median where not surveyed"),
}
_PHI = ("K", "community", "species")
POSTERIOR = {
    **{name: Declared(("K", *dims), meaning) for name, (dims, meaning) in _FOLDED.items()},
    **_with_interval("phi", _PHI, "mean share of each species in a community"),
    "rhat": Declared(_PHI, "split R-hat of phi"),
    "ess": Declared(_PHI, "effective sample size of phi"),
    "alpha": Declared(("K", "community"), "mean parameter of the Dirichlet prior of theta"),
    "agreement": Declared(("K", "community"), "Bray-Curtis similarity to the best fit"),
    "sweeps": Declared(("K",), "of the longest chains, with their warm-up"),
    "chains": Declared(("K",), "chains that were run"),
    "pooled_chains": Declared(("K",), "chains in the best fit's solution; the rest are left out"),
    "phi_draws": Declared(("K", "draw", "community", "species"), "draws for folding in"),
    "alpha_draws": Declared(("K", "draw", "community"), "draws for folding in"),
}
_REGION, _PAIR = ("region", "community"), ("pair", "community")
CHANGE = {
    **_with_interval("change", _REGION, "mean change in a community's share"),
    "declining": Declared(_REGION, "share of the pairs whose change is negative"),
    "pairs": Declared(("region",), "remeasured plots, or bins"),
    "vanished": Declared(("region",), "share of baseline individuals of species not seen later"),
    "binned": Declared(("region",), "whether the pairs are latitude-longitude bins"),
    "pair_change": Declared(_PAIR, "change in a community's share, free of the prior"),
    "theta_before": Declared(_PAIR, "posterior mean share in the baseline"),
    "theta_after": Declared(_PAIR, "posterior mean share in the later years"),
    "pair_region": Declared(("pair",), "region"),
    "plots_before": Declared(("pair",), "plots of the baseline"),
    "plots_after": Declared(("pair",), "plots of the later years"),
    "lat": Declared(("pair",), "mean latitude"),
    "lon": Declared(("pair",), "mean longitude"),
}
PREDICTION = {
    **_FOLDED,
    "predicted": Declared(("function", "plot"), "function at the selected sigma"),
    "sigma_used": Declared(("plot",), "last level that had seen the plot's motif"),
    "unknown_share": Declared(("plot",), "share of the individuals whose species the run lacks"),
    "unknown_total": Declared(("unknown_species",), "individuals of a species that the run lacks"),
}

_LEVEL, _CUBE = ("replicate", "sigma"), ("replicate", "sigma", "K")
_SCORES = {
    "r2": "share of the variance that the modelled values explain",
    "efficiency": "the same for leave-one-out predictions, on the plots that have one",
    "predicting_ratio": "share of the plots that have a leave-one-out prediction",
    "motifs": "number of motifs that occur",
    "r2_tree": "r2 with each plot at the last level that could predict it",
    "efficiency_tree": "efficiency with each plot at the last level that could predict it",
    "aicc_tree": "n log(RSS_tree / n) + 2m + 2m(m + 1)/(n - m + 1)",
    "heldout_efficiency": "1 - squared error / that of the mean, on the plots held out",
}
_TEST = {
    "selected_sigma": Declared((), "the paper's choice if the test passes at 5%, and 1 otherwise"),
    "p_value": Declared((), "chance of as high an efficiency_tree from a shuffled function"),
    "shuffled_efficiency": Declared(("shuffle",), "efficiency_tree chosen on each shuffle"),
}
_ESTIMATE = ("sigma", "function", "plot")
GROUPS = {
    "group": Declared((*_LEVEL, "species"), "functional group, from 1; 0 if not in the subsample"),
    **{name: Declared(_LEVEL, meaning) for name, meaning in _SCORES.items()},
    "heldout_richness": Declared(("replicate",), "held-out efficiency of species richness"),
    "heldout_ridge": Declared(("replicate",), "held-out efficiency of ridge regression"),
    "held_out": Declared(("replicate", "plot"), "whether the search left the plot out"),
    "support": Declared(
        ("sigma", "species", "other_species"), "share of subsamples that put a pair in one group"
    ),
    "validated_sigma": Declared((), "first local maximum of efficiency"),
    "paper_sigma": Declared((), "least aicc_tree up to validated_sigma"),
    **_TEST,
    "presence": Declared(("plot", "species"), "whether the plot holds the species"),
    "row": Declared(("plot",), "shared by the plots that were averaged into one"),
    "weight": Declared(("function",), "weight of each function in the scores"),
    "observed": Declared(
        ("function", "plot"), "the function as fitted: the mean of the plot's row"
    ),
    "modelled": Declared(_ESTIMATE, "modelled function, as in r2_tree"),
    "predicted": Declared(_ESTIMATE, "leave-one-out prediction, as in efficiency_tree"),
    "exclusion": Declared(("excluded_plot",), "why the plot was left out"),
    "given_group": Declared(("species",), "group in the given partition"),
    "importance": Declared(("sigma", "species"), "1 - Jaccard index of the tree without it"),
    "efficiency_without": Declared(("sigma", "species"), "efficiency_tree of the tree without it"),
}
CUBE = {
    "group": Declared((*_CUBE, "community"), "functional group of a community; 0 if it has none"),
    **{name: Declared(_CUBE, meaning) for name, meaning in _SCORES.items()},
    "agreement": Declared(_CUBE, "adjusted Rand index of species' groups and leading communities"),
    "paper_sigma": Declared(_FIT, "least aicc_tree up to the first local maximum of efficiency"),
    **_TEST,
}
REVISION = {
    "name": Declared(("community",), "kept by a community over the runs of a study"),
    "share": Declared(("community",), "share of all individuals, at the selected K"),
    "drift": Declared(("community",), "Bray-Curtis distance from its last composition"),
    "previous_community": Declared(("community",), "number in the previous run; 0 if it had none"),
    "previous_share": Declared(("community",), "share in the previous run"),
    "previous_K": Declared((), "selected K of the previous run"),
    "known_phi": Declared(("known_name", "known_species"), "last composition under each name"),
    "revised_plots": Declared(("measure",), "plots of both runs whose value differs"),
    "mean": Declared(("measure",), "over this run's plots"),
    "previous_mean": Declared(("measure",), "over the previous run's plots"),
    "group": Declared(("species",), "functional group at the selected sigma"),
    "previous_group": Declared(("species",), "the same in the previous run; 0 if it had none"),
    "moved": Declared(("species",), "whether it is outside the successor of its previous group"),
    "previous_sigma": Declared((), "selected sigma of the previous run"),
    "group_agreement": Declared((), "adjusted Rand index of the two partitions"),
}

# Each also has the varied settings and `replicate` as its first dimensions.
TREE_TRIALS = {
    **{n: Declared(("sigma",), meaning) for n, meaning in _SCORES.items() if "heldout" not in n},
    "chosen_sigma": Declared((), "the paper's choice, untested"),
    "jaccard": Declared((), "of the tree at the true sigma, against the true groups"),
    "jaccard_merged": Declared((), "of the level before, with the two largest true groups as one"),
    "recovered": Declared((), "whether every species occurs and jaccard is 1"),
    "r2_of_truth": Declared((), "r2 of the true groups"),
}
MIXTURE_TRIALS = {
    **{n: Declared(("K",), COMMUNITIES[n].meaning) for n in ("log_likelihood", "aic", "heldout")},
    "selected_K": COMMUNITIES["selected_K"],
    "similarity": Declared((), "of the true community that is matched worst, at the true K"),
    "recovered": Declared((), "whether that similarity is 0.8 or more"),
    **_with_interval("theta", ("plot", "community"), "posterior mean at the true K"),
    **_with_interval("phi", ("community", "species"), "posterior mean at the true K"),
    "true_theta": Declared(("plot", "community"), "what the counts were drawn from"),
    "true_phi": Declared(("community", "species"), "what the counts were drawn from"),
    "incomplete": Declared(("plot",), "whether half the species were not surveyed"),
}
CLUSTERING = {
    "clusters_chosen": Declared(("replicate", "method"), "by silhouette, ANOSIM's R, or BIC"),
    "clusters_needed": Declared(("replicate", "method"), "to reach LDA's likelihood at the true K"),
    "cluster": Declared(("replicate", "method", "plot"), "at the method's own choice"),
    "anosim_p_value": Declared(("replicate",), "of the hierarchical clusters"),
}


def build(
    declared: Mapping[str, Declared],
    values: Mapping[str, Any],
    coords: Mapping[Any, Any],
    labels: Mapping[Any, Any],
) -> xr.Dataset:
    """`labels` are the user's own coordinates."""
    variables = {
        name: (dims, values[name], {"long_name": meaning})
        for name, (dims, meaning) in declared.items()
        if name in values
    }
    # A user's own "K" or "replicate", such as potassium, stays in the data group only.
    taken = {*declared, *coords, *(dim for dims, *_ in variables.values() for dim in dims)}
    taken -= {"plot", "species"}
    own = {name: label for name, label in labels.items() if name not in taken}
    return xr.Dataset(variables, {**coords, **own})
