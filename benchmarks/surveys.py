"""The default analysis of real surveys, and their held-out plots and cells beside other methods."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp
from scipy.stats import spearmanr

import biodivdask as bd
from biodivdask.analyses.communities.folding import draws_at
from biodivdask.analyses.communities.observing import observe
from biodivdask.data.dataset import sparse_counts
from biodivdask.methods.mixture.clumps.chain import Chain, Plots
from biodivdask.methods.mixture.clumps.evidence import STATES, log_probabilities
from biodivdask.methods.mixture.clumps.model import Parameters
from biodivdask.methods.mixture.clumps.simulate import draw_intensity, draw_survey
from tests.support import DATA, table_of, write_minnesota

TABLES = {  # each with the variable of its gradient
    "community/mite_counts.csv": None,
    "community/bci_counts.csv": None,
    "community/portal_counts_adjusted.csv": None,
    "kinds/pyrenees_birds_presence.csv": "C4",
    "kinds/lichen_pastures_cover.csv": "Al",
    "kinds/kelp_forest_cover.csv": "KELP_FRONDS",
    "kinds/bryce_classes.csv": "elev",
    "kinds/dune_classes.csv": "Moisture",
    "kinds/spiders_counts.csv": "reflection",
    "kinds/tikus_corals_cover.csv": None,
    "kinds/cedar_creek_nitrogen_biomass.csv": "NAdd",
    "kinds/ph_streams_biomass.csv": "pH",
    "kinds/finland_birds_counts.csv": "latitude",
    "kinds/australia_birds_presence.csv.gz": None,
    "community/microbiome_counts_long.csv": None,
}


def minnesota():
    with tempfile.TemporaryDirectory() as folder:
        return bd.read_fia(write_minnesota(Path(folder)), years=(2008, 2012))


def analyse(name, data):
    with tempfile.TemporaryDirectory() as store:
        fit = bd.fit_communities(data, store=store, progress=False).load()
        posterior = bd.open_run(store)["posterior"].to_dataset().isel(K=0)
        mixed = (posterior.rhat.values[posterior.phi.values > 0.01] < 1.05).mean()
        frequent = np.argsort(-posterior.observed.sel(statistic="plots").values)[:16]
        errors = abs(posterior.simulated / posterior.observed - 1).isel(species=frequent)
        print(
            f"{name}: {fit.model}, K = {int(fit.selected_K)} of {fit.K.values}; R-hat under 1.05 "
            f"for {mixed:.0%}, in {posterior.pooled_chains.values} of {posterior.chains.values}; "
            f"worst errors {errors.max('species').to_series().round(2).to_dict()}",
            flush=True,
        )
    return fit


def defaults(only):
    if not only or "minnesota" in only:
        analyse("Minnesota", minnesota())
    for file, gradient in TABLES.items():
        if only and not any(word in file for word in only):
            continue
        fit = analyse(file, bd.read_table(DATA / file, blank="missing", merge="all"))
        if gradient:
            sites = pd.read_csv(DATA / f"{file.rpartition('_')[0]}_sites.csv", index_col=0)
            values = sites[gradient].rename(str).loc[fit["plot"].values]
            rho = spearmanr(bd.best_fit(fit, 2).theta[:, 0], values, nan_policy="omit").statistic
            print(f"  K = 2 follows {gradient} at a rank correlation of {abs(rho):.2f}", flush=True)


def heldout_plots(only):
    counts = sparse_counts(minnesota())
    fold = np.random.default_rng(0).permutation(counts.shape[0]) % 5
    for model, k in ("independent", 11), ("clumped", 1), ("clumped", 12):
        scores = np.concatenate([plot_scores(counts, fold == f, model, k) for f in range(5)])
        print(f"Minnesota's held-out plots, {model} at K = {k}: {scores.mean():.2f}", flush=True)


def plot_scores(counts, held, model, k):
    """A plot's log-probability given its number of trees, less the multinomial constant."""
    counts, rng = counts[:, counts[~held].sum(axis=0) > 0], np.random.default_rng(0)
    new, totals = observe(counts[held], "clumped"), counts[held].sum(axis=1)
    constants = gammaln(totals + 1) - gammaln(counts[held].toarray() + 1).sum(axis=1)
    training, brief = table_of(counts[~held].toarray()), {"replicates": 2, "sweeps": 256}
    draws = draws_at(bd.fit_posterior(training, k, model=model, progress=False, **brief), k)
    if model == "independent":  # clumps of one tree; the prior of their number cancels
        phi, alpha = draws["phi"].mean(axis=0), draws["alpha"].mean(axis=0)
        fit = Parameters(phi, alpha, np.array([1.0, 25]), np.ones(phi.shape[1]), np.array(1))
    else:
        fit = Parameters.from_arrays(draws).mean()
    drawn = draw_survey(new.way, fit, draw_intensity(fit, 300_000, rng), rng).sum(axis=1)
    of_totals = np.log(np.bincount(drawn.astype(int))[totals] / len(drawn))
    estimates = [log_probabilities(new, fit, STATES, rng) for _ in range(8)]
    return logsumexp(estimates, axis=0) - np.log(len(estimates)) - of_totals - constants


def expected_cells(table, held, k, mean_of):
    """The posterior mean of every cell, from a fit in which the `held` ones were not surveyed."""
    data = table_of(np.where(held, np.nan, table))
    posterior = bd.fit_posterior(data, k, replicates=2, sweeps=256, progress=False)
    plots, species = (posterior[name].values.astype(int) for name in ("plot", "species"))
    survey = observe(sparse_counts(data)[plots][:, species], posterior.model)
    draws = Parameters.from_arrays(draws_at(posterior, k))
    chain = Chain(Plots(survey), draws.at(0), None, np.random.default_rng(0))
    chain.advance(50, learning=False)
    expected = np.zeros(table.shape)
    for draw in map(draws.at, range(len(draws.phi))):
        chain.set_parameters(draw)
        chain.advance(2, learning=False)
        expected[np.ix_(plots, species)] += mean_of(chain.intensity @ draw.phi, draw)
    return expected / len(draws.phi)


def bernoulli_mixture(table, seen, k, rng, steps=300):
    """Rlda's and ecostructure's likelihood, by EM, smoothed so that it never says never."""
    theta, phi = rng.dirichlet(np.ones(k), len(table)), rng.uniform(0.1, 0.9, (k, table.shape[1]))
    for _ in range(steps):
        chance = theta @ phi
        present, absent = seen * table / chance, seen * (1 - table) / (1 - chance)
        hits, misses = phi * (theta.T @ present) + 0.01, (1 - phi) * (theta.T @ absent) + 0.01
        theta = theta * (present @ phi.T + absent @ (1 - phi.T)) + 0.01
        theta, phi = theta / theta.sum(axis=1, keepdims=True), hits / (hits + misses)
    return theta @ phi


def australia(only):
    table = pd.read_csv(DATA / "kinds/australia_birds_presence.csv.gz", index_col=0).to_numpy()
    rng = np.random.default_rng(0)
    held = rng.random(table.shape) < 0.2

    def score(chance, cells):
        return np.log(np.where(table, chance, 1 - chance).clip(1e-4))[cells].mean()

    starts = [bernoulli_mixture(table, ~held, 6, rng) for _ in range(5)]
    peer = score(max(starts, key=lambda chance: score(chance, ~held)), held)
    ours = score(expected_cells(table, held, 6, lambda clumps, _: -np.expm1(-clumps)), held)
    print(f"Australia's held-out cells at K = 6: {ours:.4f}; the Bernoulli mixture {peer:.4f}")


def finland(only):
    table = pd.read_csv(DATA / "kinds/finland_birds_counts.csv", index_col=0).to_numpy()
    third = np.random.default_rng(0).integers(3, size=table.shape)
    for k in 4, 7, 10:
        errors = []
        for held in (third == fold for fold in range(3)):
            expected = expected_cells(table, held, k, lambda clumps, draw: clumps * draw.size)
            errors.append(np.sqrt(np.mean((expected - table)[held] ** 2)))
        print(f"Finland's held-out cells at K = {k}: RMSE {np.round(errors, 2)}", flush=True)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (defaults, heldout_plots, australia, finland)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", default=list(studies))
    parser.add_argument("--only", nargs="+", help="words in the names of the tables")
    options = parser.parse_args()
    for name in options.studies:
        studies[name](options.only)
