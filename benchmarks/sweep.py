"""The paper's whole sweep (K = 3..26, 10 replicates) beside tomotopy, on the same cores."""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tomotopy
from dask.system import CPU_COUNT

import biodivdask as bd
from biodivdask.communities.fit import log_likelihood, polish
from biodivdask.communities.model import Cells, Mixture, Tally
from biodivdask.inputs.dataset import sparse_counts
from biodivdask.simulation.data import simulate_forest
from biodivdask.simulation.inventory import write_inventory
from tests.support import write_minnesota

from .measure import measure

SWEEPS = 1000
API = "import sys, biodivdask as bd; bd.fit_communities(bd.read_fia(sys.argv[1], years=(2008, 2012)), store=sys.argv[2], intervals='none')"  # noqa: E501


def tomotopy_fit(counts, k):
    """Seconds of sampling alone, and the log-likelihood once our EM has polished the fit."""
    model = tomotopy.LDAModel(k=k, seed=k)
    for row in np.split(np.repeat(counts.indices, counts.data), counts.sum(axis=1).cumsum()[:-1]):
        model.add_doc(row.astype(str).tolist())
    start = time.perf_counter()
    model.train(SWEEPS, workers=1)
    seconds = time.perf_counter() - start
    theta = np.array([document.get_topic_dist() for document in model.docs])
    phi = np.empty((counts.shape[1], k))
    phi[[int(word) for word in model.used_vocabs]] = np.transpose(
        [model.get_topic_word_dist(topic) for topic in range(k)]
    )
    tally = Tally.of(counts)
    cells = Cells(tally)
    peak = polish(cells, Mixture.from_weights(theta[cells.order], phi))
    return seconds, log_likelihood(tally.rows(cells.order), peak.mixture)


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100, help="of the simulated forest")
    parser.add_argument("--minnesota", action="store_true", help="real plots instead")
    options = parser.parse_args()
    if options.minnesota:
        write_minnesota(scratch)
    else:
        write_inventory(simulate_forest(seed=options.seed).counts, scratch)

    os.environ["NUMBA_CACHE_DIR"] = str(scratch / "kernels")  # the first run compiles
    command = ["-m", "biodivdask", "communities", scratch, "--years=2008:2012"]
    command += ["--intervals=none", "--store"]
    ours = {
        "CLI, compiling": measure(*command, scratch / "cli"),
        "CLI, nothing to do": measure(*command, scratch / "cli"),
        "CLI, one worker": measure(*command, scratch / "one", "--workers", 1),
        "Python API": measure("-c", API, scratch, scratch / "api"),
    }
    run = bd.open_run(scratch / "cli")
    counts, fits = sparse_counts(run["data"].to_dataset()), run["communities"]

    # One single-threaded fit on each core, which spares tomotopy any cost of synchronising.
    with ProcessPoolExecutor(CPU_COUNT) as pool:
        seconds, peer = np.transpose(
            list(pool.map(partial(tomotopy_fit, counts), fits.K.values.tolist()))
        )
    peer_seconds = seconds.sum() * fits.sizes["replicate"] / CPU_COUNT

    print(f"{counts.shape} counts, {counts.nnz:,} cells, {counts.sum():,} trees, {CPU_COUNT} cores")
    print(f"tomotopy {tomotopy.__version__} ({tomotopy.isa}): {peer_seconds:,.0f} s, extrapolated")
    usage = pd.DataFrame(ours.values(), index=list(ours))
    print(usage.assign(times_faster=peer_seconds / usage["seconds"]).round(2))
    lead = (fits.log_likelihood - peer).to_pandas()
    print("Our log-likelihood minus tomotopy's, over our replicates:")
    print(lead.agg(["min", "median", "max"]).T.round(1))
    print(f"Converged: {int(fits.converged.sum())} of {fits.converged.size}")
    print(f"Selected K: {int(fits.selected_K)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
