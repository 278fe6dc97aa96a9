"""What a run stores of the communities."""

from ...store.schema import Declared, Part, with_interval

_FIT = ("replicate", "K")
COMMUNITIES = Part(
    "communities",
    {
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
    },
    identified_by="best_replicate",
)

FOLDED = {
    **with_interval("theta", ("plot", "community"), "mean share of each community in a plot"),
    **with_interval("imputed", ("plot", "species"), "counts, with the median where not surveyed"),
}
_PHI = ("K", "community", "species")
POSTERIOR = Part(
    "posterior",
    {
        **{name: Declared(("K", *dims), meaning) for name, (dims, meaning) in FOLDED.items()},
        **with_interval("phi", _PHI, "mean share of each species in a community"),
        "share": Declared(("K", "community"), "mean of theta, weighted by the plots' totals"),
        "rhat": Declared(_PHI, "rank-normalised R-hat of phi"),
        "ess": Declared(_PHI, "effective sample size of the ends of phi's interval"),
        "alpha": Declared(("K", "community"), "mean parameter of the Dirichlet prior of theta"),
        "agreement": Declared(("K", "community"), "Bray-Curtis similarity to the best fit"),
        "sweeps": Declared(("K",), "of the longest chains, with their warm-up"),
        "chains": Declared(("K",), "chains that were run"),
        "pooled_chains": Declared(
            ("K",), "chains in the best fit's solution; the rest are left out"
        ),
        "phi_draws": Declared(("K", "draw", "community", "species"), "draws for folding in"),
        "alpha_draws": Declared(("K", "draw", "community"), "draws for folding in"),
    },
    identified_by="phi_draws",
)
