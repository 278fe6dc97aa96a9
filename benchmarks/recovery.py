"""How often the paper's model recovers every community of a simulated forest of its size."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import biodivdask as bd
from biodivdask.methods.mixture.maximum.fit import polish
from biodivdask.methods.mixture.model import Mixture
from biodivdask.methods.mixture.observing.independent import Independent
from biodivdask.methods.mixture.tally import PackedTally, Tally
from biodivdask.methods.simulation.data import simulate_forest
from tests.support import dataset, worst_recovery, write_minnesota

RECOVERED = 0.95  # cosine
PAPER = {"model": "independent", "progress": False}
KINDS = {
    "even": (range(101, 106), {}),
    "even, first seeds": (range(1, 4), {}),
    "uneven": (range(101, 104), {"unevenness": 10}),
    "clumped": (range(204, 207), {"clumping": 4}),
}


def from_truth(forest):
    """The peak nearest the truth, which tells a fault of the search from a limit of the data."""
    tally = Tally.of(forest.counts)
    cells = PackedTally(tally)
    start = Mixture.from_weights(forest.theta[cells.order] + 1e-3, forest.phi.T)
    peak = polish(cells, start).mixture
    fit = xr.Dataset({"phi": (("community", "species"), peak.phi.T)})
    return worst_recovery(forest.phi, fit), Independent(tally).rows(cells.order).log_likelihood(
        peak
    )


def recovery(forest):
    fit = bd.fit_communities(dataset(forest), k=range(9, 14), replicates=10, **PAPER)
    cosines = [worst_recovery(forest.phi, fit.sel(K=11, replicate=r)) for r in range(10)]
    cosine, reached = from_truth(forest)
    return {
        "recovered": sum(np.array(cosines) > RECOVERED),
        "lowest cosine": round(min(cosines), 3),
        "from truth": round(cosine, 3),
        "median lead": round(fit.log_likelihood.sel(K=11).median().item() - reached),
        "of": round(reached),
        "11th gains": round(fit.log_likelihood.max("replicate").diff("K").sel(K=11).item()),
        "AIC's K": int(fit.selected_K),
    }


def minnesota():
    with tempfile.TemporaryDirectory() as folder:
        data = bd.read_fia(write_minnesota(Path(folder)), years=(2008, 2012))
    reached = bd.fit_communities(data, [8, 11, 16], 10, seed=203, **PAPER).log_likelihood
    close = (reached > reached.max("replicate") - 50).sum("replicate")
    print(f"Minnesota's replicates within 50 of the best: {close.to_series().to_dict()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", default=list(KINDS))
    minnesota()
    for kind in parser.parse_args().kinds:
        seeds, options = KINDS[kind]
        forests = (simulate_forest(k=11, seed=seed, **options) for seed in seeds)
        print(f"{kind}:\n{pd.DataFrame(map(recovery, forests), index=seeds).to_string()}")
