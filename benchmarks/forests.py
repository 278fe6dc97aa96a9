"""The default analysis of simulated forests of the paper's size: recovery, K and coverage."""

import argparse
import tempfile

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import biodivdask as bd
from biodivdask.methods.simulation.data import simulate_forest
from tests.support import (
    as_biomass,
    as_presence,
    dataset,
    halved,
    in_clumps_by_species,
    table_of,
    worst_recovery,
)

RECOVERED, CLUMPING, SEEDS = 0.95, 4, (301, 302, 303)
KINDS = {
    "clumped": lambda seed: simulate_forest(seed=seed, clumping=CLUMPING),
    "by species": lambda seed: in_clumps_by_species(simulate_forest(seed=seed), seed),
    "not clumped": lambda seed: simulate_forest(seed=seed),
    "uneven": lambda seed: simulate_forest(seed=seed, unevenness=10, clumping=CLUMPING),
    "presence": lambda seed: as_presence(KINDS["clumped"](seed)),
    "biomass": lambda seed: as_biomass(KINDS["clumped"](seed), seed),
}


def coverage(forest, posterior, folded=None):
    """Of the true theta, for the posterior's plots or for those that were folded into it."""
    posterior = posterior.sel(K=len(forest.phi)).dropna("community", subset=["alpha"])
    true_phi = forest.phi[:, posterior.species.values.astype(int)]
    _, partners = linear_sum_assignment(cdist(true_phi, posterior.phi, "cosine"))
    plots = posterior if folded is None else folded
    theta = forest.theta[plots["plot"].values.astype(int)]
    low, high = (plots[end].values[:, partners] for end in ("theta_low", "theta_high"))
    return ((low <= theta) & (theta <= high)).mean()


def recovery(seeds, kinds, k):
    for seed in seeds:
        for kind in kinds:
            forest = KINDS[kind](seed)
            with tempfile.TemporaryDirectory() as store:
                options = {"store": store, "progress": False}
                chosen = bd.fit_communities(dataset(forest), k, intervals="none", **options)
                fit = bd.fit_communities(dataset(forest), k=11, **options)
                cosines = [
                    worst_recovery(forest.phi, fit.sel(K=11, replicate=r)) for r in range(10)
                ]
                covered = coverage(forest, bd.open_run(store)["posterior"].to_dataset())
                print(
                    f"{kind}, seed {seed}: {fit.model}, K = {int(chosen.selected_K)} of "
                    f"{chosen.K.values}; {sum(np.array(cosines) > RECOVERED)} of 10 recover, the "
                    f"lowest at {min(cosines):.3f}; intervals cover {covered:.1%}",
                    flush=True,
                )


def missing_and_new(seeds, kinds, k):
    """Half the species are missing in half the plots, and 2,000 plots are kept for folding in."""
    for kind in kinds:
        forest = KINDS[kind](seeds[0])
        counts = forest.counts.toarray()
        data = table_of(np.vstack([halved(counts[:-2000]), counts[-2000:]]))
        data = data.assign_coords(plot=np.arange(len(counts)), species=np.arange(counts.shape[1]))
        old, new = data.isel(plot=slice(-2000)), data.isel(plot=slice(-2000, None))
        posterior = bd.fit_posterior(old, k=11, replicates=2, progress=False)
        folded = bd.predict(posterior, new, progress=False)
        print(
            f"{kind}: intervals cover {coverage(forest, posterior):.1%} with missing data, and "
            f"{coverage(forest, posterior, folded):.1%} folded in",
            flush=True,
        )


def one_community(seeds, kinds, k):
    forests = (simulate_forest(3000, k=1, seed=seeds[0] + n, clumping=2) for n in range(10))
    chosen = [int(bd.fit_communities(dataset(f), progress=False).selected_K) for f in forests]
    print(f"One community in strong clumps, on 3,000 plots: K = {chosen}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (recovery, missing_and_new, one_community)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", default=list(studies))
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--kinds", nargs="+", default=list(KINDS))
    parser.add_argument("--k", help="to choose among, in the study of recovery (default: any)")
    options = parser.parse_args()
    for name in options.studies:
        studies[name](options.seeds, options.kinds, options.k)
