"""What a run stores of the communities."""

from ...store.schema import Declared, Part, with_interval

_FIT = ("replicate", "K")
COMMUNITIES = Part(
    "communities",
    {
        "theta": Declared((*_FIT, "plot", "community"), "share of each community in a plot"),
        "phi": Declared((*_FIT, "community", "species"), "share of each species in a community"),
        "share": Declared((*_FIT, "community"), "mean of theta, weighted by the plots' totals"),
        "log_likelihood": Declared(_FIT, "of all the plots, at the estimate"),
        "aic": Declared(_FIT, "-2 log_likelihood + 2 parameters"),
        "heldout": Declared(_FIT, "mean log-probability of a held-out plot, or individual"),
        "converged": Declared(_FIT, "whether the estimate had stopped moving"),
        "agreement": Declared((*_FIT, "community"), "Bray-Curtis similarity to the best replicate"),
        "found": Declared(("K", "community"), "replicates whose agreement is 0.8 or more"),
        "clump_size": Declared((*_FIT, "species"), "mean individuals, or amount, in a clump"),
        "heldout_shortfall": Declared(("K",), "of a held-out plot's score, below the best K's"),
        "heldout_error": Declared(("K",), "standard error of the shortfall"),
        "stability": Declared(("K",), "mean Bray-Curtis similarity between replicates"),
        "best_replicate": Declared(("K",), "replicate with the highest likelihood"),
        "selected_K": Declared((), "by held-out plots; for the paper's model, by AIC"),
    },
    identified_by="best_replicate",
)

FOLDED = {
    **with_interval("theta", ("plot", "community"), "mean share of each community in a plot"),
    "theta_unshrunk": Declared(("plot", "community"), "noisy, but right in the mean over plots"),
    "theta_unmixed": Declared(("plot", "community"), "likewise, and linear in the species"),
    **with_interval("imputed", ("plot", "species"), "counts, with the median where not surveyed"),
}
_PHI = ("K", "community", "species")
CHECKED = ("observed", "simulated", "simulated_low", "simulated_high")
_CHECK = ("K", "statistic", "species")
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
        "clump_size": Declared(("K", "species"), "mean individuals, or amount, in a clump"),
        "clump_size_draws": Declared(("K", "draw", "species"), "draws for folding in"),
        "clump_shape_draws": Declared(("K", "draw"), "gamma shape of a clump's amount"),
        "clumps_mean_draws": Declared(("K", "draw"), "mean of the clumps that a plot expects"),
        "clumps_shape_draws": Declared(("K", "draw"), "gamma shape of the clumps that it expects"),
        "observed": Declared(_CHECK, "in the data: total, plots, and mean where present"),
        **with_interval("simulated", _CHECK, "the same in surveys drawn from the fit"),
    },
    identified_by="phi_draws",
)
