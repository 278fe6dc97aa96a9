"""What a run stores of the functional groups."""

from ...store.schema import Declared, Part

_LEVEL = ("replicate", "sigma")
SCORES = {
    "r2": "share of the variance that the modelled values explain",
    "efficiency": "the same for leave-one-out predictions, on the plots that have one",
    "predicting_ratio": "share of the plots that have a leave-one-out prediction",
    "motifs": "number of motifs that occur",
    "r2_tree": "r2 with each plot at the last level that could predict it",
    "efficiency_tree": "efficiency with each plot at the last level that could predict it",
    "aicc_tree": "n log(RSS_tree / n) + 2m + 2m(m + 1)/(n - m + 1)",
    "heldout_efficiency": "1 - squared error / that of the mean, on the plots held out",
}
TEST = {
    "selected_sigma": Declared((), "the paper's choice if the test passes at 5%, and 1 otherwise"),
    "p_value": Declared((), "chance of as high an efficiency_tree from a shuffled function"),
    "shuffled_efficiency": Declared(("shuffle",), "efficiency_tree chosen on each shuffle"),
}
_ESTIMATE = ("sigma", "function", "plot")
GROUPS = Part(
    "groups",
    {
        "group": Declared(
            (*_LEVEL, "species"), "functional group, from 1; 0 if not in the subsample"
        ),
        **{name: Declared(_LEVEL, meaning) for name, meaning in SCORES.items()},
        "heldout_richness": Declared(("replicate",), "held-out efficiency of species richness"),
        "heldout_ridge": Declared(("replicate",), "held-out efficiency of ridge regression"),
        "held_out": Declared(("replicate", "plot"), "whether the search left the plot out"),
        "support": Declared(
            ("sigma", "species", "other_species"),
            "share of subsamples that put a pair in one group",
        ),
        "validated_sigma": Declared((), "first local maximum of efficiency"),
        "paper_sigma": Declared((), "least aicc_tree up to validated_sigma"),
        **TEST,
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
        "efficiency_without": Declared(
            ("sigma", "species"), "efficiency_tree of the tree without it"
        ),
    },
    identified_by="presence",
)
