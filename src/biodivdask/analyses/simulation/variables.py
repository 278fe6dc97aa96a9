"""What a simulation stores, and where.

Each variable also has the varied settings and `replicate` as its first dimensions.
"""

from ...store.schema import Declared, Part, with_interval
from ..communities.variables import COMMUNITIES
from ..groups.variables import SCORES

SIMULATIONS = "simulations"  # the folder of a store
SETTINGS_ATTRIBUTE = "simulation"
VARIED = ("true_sigma", "error", "plots", "missing")

TREE_TRIALS = Part(
    "groups",
    {
        **{
            name: Declared(("sigma",), meaning)
            for name, meaning in SCORES.items()
            if name != "heldout_efficiency"
        },
        "chosen_sigma": Declared((), "the paper's choice, untested"),
        "chosen_exact": Declared((), "whether the tree has just the true groups at chosen_sigma"),
        "selected_sigma": Declared((), "the default's choice"),
        "selected_exact": Declared((), "whether the default selects just the true groups"),
        "jaccard": Declared((), "of the tree at the true sigma, against the true groups"),
        "jaccard_merged": Declared(
            (), "of the level before, with the two largest true groups as one"
        ),
        "recovered": Declared((), "whether every species occurs and jaccard is 1"),
        "r2_of_truth": Declared((), "r2 of the true groups"),
    },
    identified_by="jaccard",
)
FIT_SCORES = ("log_likelihood", "aic", "heldout")
INTERVALS = {
    **with_interval("theta", ("plot", "community"), "posterior mean at the true K"),
    **with_interval("phi", ("community", "species"), "posterior mean at the true K"),
    "true_theta": Declared(("plot", "community"), "what the counts were drawn from"),
    "true_phi": Declared(("community", "species"), "what the counts were drawn from"),
    "incomplete": Declared(("plot",), "whether half the species were not surveyed"),
}
MIXTURE_TRIALS = Part(
    "communities",
    {
        **{name: Declared(("K",), COMMUNITIES.variables[name].meaning) for name in FIT_SCORES},
        "selected_K": COMMUNITIES.variables["selected_K"],
        "similarity": Declared((), "of the true community that is matched worst, at the true K"),
        "recovered": Declared((), "whether that similarity is 0.8 or more"),
        **INTERVALS,
    },
    identified_by="similarity",
)
# These vary by no setting.
CLUSTERING = Part(
    "communities",
    {
        "clusters_chosen": Declared(("replicate", "method"), "by silhouette, ANOSIM's R, or BIC"),
        "clusters_needed": Declared(
            ("replicate", "method"), "to reach LDA's likelihood at the true K"
        ),
        "cluster": Declared(("replicate", "method", "plot"), "at the method's own choice"),
        "anosim_p_value": Declared(("replicate",), "of the hierarchical clusters"),
    },
)
