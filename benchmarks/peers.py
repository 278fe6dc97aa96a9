"""The likelihoods that the paper's sweep reaches, beside those of tomotopy and scikit-learn."""

import argparse
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import tomotopy
from dask.system import CPU_COUNT
from sklearn.decomposition import NMF, LatentDirichletAllocation

import biodivdask as bd
from biodivdask.analyses.simulation.inventory import write_inventory
from biodivdask.data.dataset import sparse_counts
from biodivdask.methods.mixture.maximum.fit import fit, polish
from biodivdask.methods.mixture.model import Mixture
from biodivdask.methods.mixture.observing.independent import Independent
from biodivdask.methods.mixture.tally import PackedTally, Tally
from biodivdask.methods.simulation.data import simulate_forest
from tests.support import write_minnesota

SWEEPS, PATIENCE = 1000, 10


def tomotopy_model(counts, k):
    model = tomotopy.LDAModel(k=k, seed=k)
    for row in np.split(np.repeat(counts.indices, counts.data), counts.sum(axis=1).cumsum()[:-1]):
        model.add_doc(row.astype(str).tolist())
    return model


def tomotopy_fit(counts, k):
    """The log-likelihood, once our EM has polished the fit."""
    model = tomotopy_model(counts, k)
    model.train(SWEEPS, workers=1)
    theta = np.array([document.get_topic_dist() for document in model.docs])
    phi = np.empty((counts.shape[1], k))
    phi[[int(word) for word in model.used_vocabs]] = np.transpose(
        [model.get_topic_word_dist(topic) for topic in range(k)]
    )
    tally = Tally.of(counts)
    cells = PackedTally(tally)
    peak = polish(cells, Mixture.from_weights(theta[cells.order], phi))
    return Independent(tally).rows(cells.order).log_likelihood(peak.mixture)


def scikit_learn(counts, k=11):
    """Each gets twice the iterations until it has reached our fit, or taken ten times as long."""
    observed = Independent.of(counts)
    fit(observed, k, 1, 0)
    began = time.perf_counter()
    target, ours = fit(observed, k, 0, 0).log_likelihood, time.perf_counter() - began
    warnings.filterwarnings("ignore", "Maximum number of iterations")
    lda = {"doc_topic_prior": 0.2, "topic_word_prior": 0.1}
    for peer, iterations in [
        (LatentDirichletAllocation(k, random_state=0, **lda), 2),
        (NMF(k, init="nndsvda", solver="mu", beta_loss="kullback-leibler", tol=0), 50),
    ]:
        seconds, reached = 0, -np.inf
        while seconds < PATIENCE * ours and reached < target:
            began = time.perf_counter()
            weights = peer.set_params(max_iter=iterations).fit_transform(counts.astype(float))
            seconds, iterations, phi = time.perf_counter() - began, 2 * iterations, peer.components_
            theta = weights * phi.sum(axis=1) if isinstance(peer, NMF) else weights
            reached = observed.log_likelihood(Mixture(theta + 1e-12, phi.T + 1e-12))
        print(
            f"{type(peer).__name__}: {reached - target:+,.0f} after {seconds:.1f} s, "
            f"{seconds / ours:.1f} times our {ours:.2f} s",
            flush=True,
        )


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=202, help="of the simulated forest")
    parser.add_argument("--minnesota", action="store_true", help="real plots instead")
    options = parser.parse_args()
    if options.minnesota:
        write_minnesota(scratch)
    else:
        write_inventory(simulate_forest(seed=options.seed).counts, scratch)

    data = bd.read_fia(scratch, years=(2008, 2012))
    fits, counts = (
        bd.fit_communities(data, model="independent", intervals="none"),
        sparse_counts(data),
    )
    with ProcessPoolExecutor(CPU_COUNT) as pool:
        peer = list(pool.map(partial(tomotopy_fit, counts), fits.K.values.tolist()))
    lead = (fits.log_likelihood - np.array(peer)).to_pandas()
    print("Our log-likelihood minus tomotopy's, over our replicates:")
    print(lead.agg(["min", "median", "max"]).T.round(1))
    print(f"Converged: {int(fits.converged.sum())} of {fits.converged.size}")
    print(f"Selected K: {int(fits.selected_K)}")
    scikit_learn(counts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
