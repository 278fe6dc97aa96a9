"""Surveys whose shares follow known covariates, and series with known shifts."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from biodivdask.analyses.listed import ANALYSES
from biodivdask.engine.plan import Plan
from biodivdask.engine.resources import Resources
from biodivdask.engine.runner import Runner
from biodivdask.methods.mixture.align import match
from biodivdask.methods.simulation.data import Forest, draw_counts, simulate_forest
from biodivdask.progress import Progress
from biodivdask.store.shards import ResultsInMemory
from biodivdask.study import Study

from .support import in_clumps_by_species, table_of

K, SPECIES = 3, 40
BRIEF = {"k": K, "replicates": 1, "sweeps": 256, "starts": 1}
QUICK = BRIEF | {"workers": 1, "progress": False}
OF_X, OF_EDGE = np.array([0.4, -0.4, 0]), np.array([0, 0.5, -0.5])  # on the logits
DESIGNS = ("independent", "sizes", "visits", "space")
SERIES = ("steady", "seasonal", "trending", "walking", "undulating", "shifting")


def smooth(points, reach, columns, rng):
    """Independent Gaussian fields of variance 1, alike over about this reach."""
    waves = rng.normal(size=(columns, points.shape[1], 200)) / reach
    return np.cos(points @ waves + rng.uniform(0, 2 * np.pi, (columns, 1, 200))).sum(axis=2).T / 10


def scattered(means, concentration, rng):
    weights = rng.standard_gamma(concentration * means) + 1e-100
    return weights / weights.sum(axis=1, keepdims=True)


class Driven(NamedTuple):
    plots: pd.DataFrame  # `x` and `habitat` act on the shares, and `idle` does not
    theta: np.ndarray
    totals: np.ndarray
    effects: np.ndarray  # of x and of the edge, by community


def driven(design, seed, plots=200):
    rng = np.random.default_rng([seed, DESIGNS.index(design)])
    x, idle, unseen = *rng.normal(size=(2, plots)), np.zeros((plots, K))
    edge, trees, other = rng.random(plots) < 0.4, np.full(plots, 25.0), {}
    if design == "sizes":  # tenfold over the middle 95% of either
        trees *= 10 ** ((x + idle) / 4)
    if design == "visits":
        place = np.arange(plots) // 4
        x, idle, edge = x[place], idle[place], edge[place]
        unseen, other = rng.normal(size=(plots, K))[place], {"location": place}
    if design == "space":
        points = rng.random((plots, 2))
        unseen, [idle] = smooth(points, 0.2, K, rng), smooth(points, 0.2, 1, rng).T
        other = {"lon": -90 + 5 * points[:, 0], "lat": 40 + 4 * points[:, 1]}

    def means(x, edge):
        return softmax(unseen + np.outer(x, OF_X) + np.outer(edge, OF_EDGE), axis=1)

    slope = (means(x + 1e-4, edge) - means(x, edge)) / 1e-4 * x.std(ddof=1)
    gap = means(x, np.ones(plots)) - means(x, np.zeros(plots))
    table = pd.DataFrame({"x": x, "idle": idle, "habitat": np.where(edge, "edge", "core"), **other})
    theta = scattered(means(x, edge), 2 if unseen.any() else 1, rng)
    return Driven(table, theta, 2 + rng.poisson(trees), np.mean([slope, gap], axis=1))


def surveyed(plots, theta, totals, seed, way="clumped", clumping=4):
    """A Dataset of clumped counts, or of what `way` makes of them; and the true phi."""
    rng, phi = np.random.default_rng([seed, 9]), simulate_forest(1, SPECIES, K, seed).phi
    clumping = None if way in ("independent", "presence") else clumping
    forest = Forest(draw_counts(theta, phi, totals, rng, clumping), theta, phi)
    if way == "by species":
        rows = in_clumps_by_species(forest, seed)
        return table_of(rows.counts.toarray(), **plots[np.isin(theta[:, 0], rows.theta[:, 0])]), phi
    counts = forest.counts.toarray()
    if way == "amounts":
        counts = counts * rng.gamma(4, 0.25, counts.shape)
    return table_of(counts > 0 if way == "presence" else counts, **plots), phi


def in_true_order(true_phi, posterior):
    """The places of the fitted communities that match the true ones."""
    species = posterior["species"].values.astype(int)
    return match(true_phi[:, species], posterior["phi"].values[0])[0]


class Series(NamedTuple):
    plots: pd.DataFrame  # with a `date`
    theta: np.ndarray
    totals: np.ndarray
    shifts: np.ndarray  # dates


def series(kind, seed, surveys=120):
    """Monthly, with a sixth of the months missed. The later half has twice the effort."""
    rng = np.random.default_rng([seed, SERIES.index(kind)])
    months = np.sort(rng.choice(round(1.2 * surveys), surveys, replace=False))
    dates, along = np.datetime64("1990-01-15") + (30.44 * months).astype(int), months / months[-1]
    logits, gaps = np.tile(0.3 * rng.normal(size=K), (surveys, 1)), np.zeros(0, int)
    if kind == "seasonal":
        logits += np.sin(2 * np.pi * (months[:, None] / 12 + rng.random(K)))
    if kind == "trending":
        logits += np.outer(along - 0.5, rng.permutation([-3, 0, 3]))
    if kind == "walking":
        logits += 1.5 * rng.normal(size=(months[-1] + 1, K)).cumsum(0)[months] / months[-1] ** 0.5
    if kind == "undulating":
        logits += 0.7 * smooth(along[:, None], 0.15, K, rng)
    if kind == "shifting":  # each community leads in turn, with about two thirds
        gaps = (surveys * rng.uniform([0.2, 0.6], [0.4, 0.8])).astype(int)
        logits += 1.5 * np.eye(K)[np.searchsorted(gaps, np.arange(surveys))]
    totals = rng.integers(40, 80, surveys) * np.where(along > 0.5, 2, 1)
    theta = scattered(softmax(logits, axis=1), 30, rng)
    shifts = dates[gaps] + (dates[gaps + 1] - dates[gaps]) / 2
    return Series(pd.DataFrame({"date": dates.astype(str)}), theta, totals, shifts)


class Here(Runner):
    """Without a cluster, whose start would take longer than one of many small trials."""

    def compute(self, data, shards, noun, quiet=False):
        for shard in shards:
            self.compute_here(data, shard)


def parts_of(data, model=None, k=K, **sections):
    study = Study.checked(inputs="none", communities=BRIEF | {"model": model, "k": k}, **sections)
    plan = Plan([each.stage for each in ANALYSES if each.stage], study.sections(), [data])
    return plan.compute(Here(ResultsInMemory(), Resources(), Progress(False)))


def effects_trial(design, way, seed):
    plots, theta, totals, true = driven(design, seed)
    data, phi = surveyed(plots, theta, totals, seed, way)
    model = "independent" if way == "independent" else None
    parts = parts_of(data, model, effects={"covariates": "x,habitat,idle"})
    found, order = parts["effects"], in_true_order(phi, parts["posterior"])
    own = found.sel(term=["x", "habitat=edge"]).isel(community=order)
    return {
        "covered": ((own.effect_low <= true) & (true <= own.effect_high)).mean().item(),
        "of the true size": (own.effect * true).sum().item() / (true**2).sum(),
        "idle passes": found.p_value.sel(term="idle").item() < 0.05,
        "x passes": found.p_value.sel(term="x").item() < 0.05,
    }


def shifts_trial(kind, seed):
    plots, theta, totals, true = series(kind, seed)
    data, _ = surveyed(plots, theta, totals, seed, clumping=15)
    found = parts_of(data, shifts={"time": "date"})["shifts"]
    low, high = found.time_low.values[:, None], found.time_high.values[:, None]
    is_right = found.sizes["shift"] == len(true)
    covered = ((low <= true) & (true <= high)).any(axis=0)
    return {"right number": is_right, "covered": covered.mean() if len(true) else np.nan}
