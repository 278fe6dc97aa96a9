"""What a run stores of the functional groups."""

from ...store.schema import Declared, Part, with_interval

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
    "selected_sigma": Declared((), "number of groups that the data supports"),
    "split_p_value": Declared(("sigma",), "chance of as good a split, if one group fewer would do"),
    "split_shuffles": Declared(("sigma",), "shuffles that split_p_value rests on"),
    "p_value": Declared((), "split_p_value at selected_sigma; of the first split, if that is 1"),
}
HELD_OUT = {
    "heldout_covariates": "held-out efficiency of place and the covariates alone",
    "heldout_groups": "held-out efficiency of the selected groups' motifs, with any covariates",
    "heldout_predictor": "held-out efficiency of the predictor",
    "heldout_coverage": "share of the held-out values inside the predictor's 95% intervals",
}
EFFECTS = {
    **with_interval("effect", ("function", "group_number"), "what holding the group adds"),
    **with_interval(
        "interaction",
        ("function", "group_number", "other_group"),
        "how much greater a group's effect is beside the other",
    ),
}
_BY_PLOT = ("function", "plot")
_ESTIMATE = ("sigma", "function", "plot")
GROUPS = Part(
    "groups",
    {
        "group": Declared(
            (*_LEVEL, "species"), "group in the paper's tree, from 1; 0 if not in the subsample"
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
        "selected_group": Declared(("species",), "selected group, from 1; 0 if too rare to place"),
        "certainty": Declared(("species",), "chance that the species belongs in that group"),
        **EFFECTS,
        **{name: Declared(("replicate",), meaning) for name, meaning in HELD_OUT.items()},
        "heldout_prediction": Declared(_BY_PLOT, "by the subsamples that left the plot out"),
        "measured": Declared(_BY_PLOT, "the plot's own function"),
        "adjusted": Declared(_BY_PLOT, "the same, less what place and the covariates add"),
        "cluster": Declared(("plot",), "shared by visits to a place, or repeats of a composition"),
        "block": Declared(("plot", "blocking"), "blocks that were allowed for"),
        "covariate": Declared(("plot", "covariate_name"), "numbers that were allowed for"),
        "point": Declared(("plot", "axis"), "coordinates that were allowed for"),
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
