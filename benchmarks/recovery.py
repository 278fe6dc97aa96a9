"""How often a replicate recovers every community of a simulated forest of the paper's size."""

import argparse

import numpy as np
import pandas as pd
import xarray as xr

import biodivdask as bd
from biodivdask.communities.fit import log_likelihood, polish
from biodivdask.communities.model import Cells, Mixture, Tally
from biodivdask.simulation.data import simulate_forest
from tests.support import dataset, worst_recovery

RECOVERED = 0.95  # cosine


def from_truth(forest):
    """The peak nearest the truth, which tells a fault of the search from a limit of the data."""
    tally = Tally.of(forest.counts)
    cells = Cells(tally)
    start = Mixture.from_weights(forest.theta[cells.order] + 1e-3, forest.phi.T)
    peak = polish(cells, start).mixture
    fit = xr.Dataset({"phi": (("community", "species"), peak.phi.T)})
    return worst_recovery(forest.phi, fit), log_likelihood(tally.rows(cells.order), peak)


def recovery(forest):
    fit = bd.fit_communities(dataset(forest), k=range(9, 14), replicates=10, progress=False)
    cosines = [worst_recovery(forest.phi, fit.sel(K=11, replicate=r)) for r in range(10)]
    cosine, reached = from_truth(forest)
    return {
        "recovered": sum(np.array(cosines) > RECOVERED),
        "lowest cosine": round(min(cosines), 3),
        "from truth": round(cosine, 3),
        "median lead": round(fit.log_likelihood.sel(K=11).median().item() - reached),
        "11th gains": round(fit.log_likelihood.max("replicate").diff("K").sel(K=11).item()),
        "AIC's K": int(fit.selected_K),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103, 104, 105])
    parser.add_argument("--unevenness", type=float, default=3, help="commonest over rarest")
    options = parser.parse_args()
    forests = (simulate_forest(k=11, seed=s, unevenness=options.unevenness) for s in options.seeds)
    print(pd.DataFrame(map(recovery, forests), index=options.seeds).to_string())
