"""How often a replicate recovers every community of a simulated forest of the paper's size."""

import argparse

import biodivdask as bd
from biodivdask.simulation import simulate_forest
from tests.support import dataset, worst_recovery

RECOVERED = 0.95  # cosine

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103, 104, 105])
    parser.add_argument("--unevenness", type=float, default=3, help="commonest over rarest")
    options = parser.parse_args()
    for seed in options.seeds:
        forest = simulate_forest(k=11, seed=seed, unevenness=options.unevenness)
        fit = bd.fit_communities(dataset(forest), k=range(9, 14), replicates=10, progress=False)
        cosines = [worst_recovery(forest.phi, fit.sel(K=11, replicate=r)) for r in range(10)]
        gain = fit.log_likelihood.max("replicate").diff("K").sel(K=11).item()
        print(
            f"seed {seed}: {sum(cosine > RECOVERED for cosine in cosines)} of 10 recover all 11 "
            f"(lowest cosine {min(cosines):.3f}); AIC chooses {int(fit.selected_K)}; "
            f"the 11th gains {gain:,.0f} and AIC asks {sum(forest.counts.shape) - 1:,}"
        )
