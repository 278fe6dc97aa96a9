"""The sampler beside tomotopy, the coverage of its intervals, and its commands end to end."""

import time
from functools import partial
from itertools import islice

import numpy as np
import tomotopy
from arviz_stats.base import array_stats

import biodivdask as bd
from biodivdask.methods.mixture.align import match
from biodivdask.methods.mixture.maximum.fit import fit
from biodivdask.methods.mixture.model import Mixture
from biodivdask.methods.mixture.observing.independent import Independent
from biodivdask.methods.mixture.posterior.sampler import Priors, sample
from biodivdask.methods.mixture.tally import Tally
from biodivdask.methods.simulation.data import simulate_forest
from tests.support import halved, table_of
from tests.test_posterior import coverage_of_a_prior_draw

K, ALPHA, BETA, WARM_UP, SWEEPS = 11, 0.2, 0.1, 500, 1000


def ours(counts):
    tally = Tally.of(counts)
    best = fit(Independent(tally), K, replicate=0, seed=0)
    start = Mixture(best.theta, best.phi.T)
    run = islice(sample(tally, start, Priors(ALPHA, BETA), np.random.default_rng(0)), WARM_UP, None)
    next(run)
    began = time.process_time()
    draws = [chains.phi.T.astype("f4") for chains in islice(run, SWEEPS)]
    return np.stack(draws, axis=1), time.process_time() - began


def tomotopys(counts):
    """Only its sampling is timed. phi is drawn from its counts, as ours is."""
    model = tomotopy.LDAModel(k=K, alpha=ALPHA, eta=BETA, seed=1)
    model.optim_interval = 0
    for row in np.split(np.repeat(counts.indices, counts.data), counts.sum(axis=1).cumsum()[:-1]):
        model.add_doc(row.astype(str).tolist())
    model.train(WARM_UP, workers=1)
    began = time.process_time()
    model.train(100, workers=1)
    seconds = (time.process_time() - began) * SWEEPS / 100
    rng, draws = np.random.default_rng(0), []
    for _ in range(SWEEPS):
        model.train(1, workers=1)
        weights = [model.get_topic_word_dist(topic, normalize=False) for topic in range(K)]
        draws.append([rng.dirichlet(row) for row in weights])
    return np.array(draws)[None], seconds


def effective_samples(counts):
    rates = []
    for sampler in ours, tomotopys:
        draws, seconds = sampler(counts)
        common = draws[:, :, draws.mean(axis=(0, 1)) > 0.01]
        ess_of = partial(array_stats.ess, common, chain_axis=0, draw_axis=1)
        ess = np.median([ess_of(method="mean"), ess_of(method="quantile", prob=0.025)], axis=1)
        rates.append(ess / seconds)
        print(
            f"{sampler.__name__}: {len(draws)} chains, ESS {ess[0]:.0f} for the mean and "
            f"{ess[1]:.0f} for the 2.5% point in {seconds:.1f} CPU s"
        )
    print(f"Ratios of ESS a second: {(rates[0] / rates[1]).round(1)}", flush=True)


def coverage(seed):
    forest = simulate_forest(plots=6000, seed=seed)
    counts, options = forest.counts.toarray(), {"k": K, "replicates": 2, "sweeps": 1024}
    options["model"] = "independent"
    complete = bd.fit_posterior(table_of(counts[:5000]), **options)
    uniform = bd.fit_posterior(table_of(counts[:5000]), prior="uniform", **options)
    partial = bd.fit_posterior(table_of(halved(counts[:5000])), **options)
    new = table_of(counts[5000:]).assign_coords(plot=range(5000, 6000))
    for name, result, fitted in [
        ("complete", complete.sel(K=K), complete),
        ("missing", partial.sel(K=K), partial),
        ("folded in", bd.predict(complete, new), complete),
        ("uniform prior", uniform.sel(K=K), uniform),
    ]:
        order, _ = match(fitted.phi.values[0], forest.phi[:, fitted.species.values.astype(int)])
        truth = forest.theta[result["plot"].values.astype(int)][:, order]
        inside = (result.theta_low <= truth) & (truth <= result.theta_high)
        print(f"{name}: {inside.mean().item():.1%} covered", flush=True)


def prior_draws():
    for plots, individuals in (300, 30), (60, 2000):
        coverages = [coverage_of_a_prior_draw(plots, individuals, seed) for seed in range(40)]
        print(
            f"{plots} plots of {individuals}: theta and phi {np.mean(coverages, axis=0).round(3)}"
        )


if __name__ == "__main__":
    counts = simulate_forest(seed=104).counts
    effective_samples(counts)
    coverage(seed=105)
    prior_draws()
