"""The plots that the communities fit worst."""

from functools import cache

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import gammaln, xlogy

from ...data.dataset import block_rows, sparse_counts
from ...store.schema import DATA, Run, opened
from .queries import best_fit, model_of
from .variables import COMMUNITIES

SATURATING = 30  # steps towards the clumps that give a plot its number of species


def worst_plots(run: Run, k: int | None = None, top: int | None = 20) -> pd.DataFrame:
    """The plots that are furthest from their fitted composition, allowing for their size.

    `z` is a plot's deviance in standard deviations above that of Poisson counts of clumps. It
    ranks plots; it is no test. `surprise` is the species that is most in excess.
    """
    run = opened(run, COMMUNITIES)
    data, best = DATA.of(run), best_fit(run, k)
    theta, phi = (best[name].values.astype(float) for name in ("theta", "phi"))
    counts = sparse_counts(data)
    step = block_rows(data) // 4 + 1  # a block is held several times over
    blocks = []
    for first in range(0, len(theta), step):
        plots = slice(first, first + step)
        blocks.append(_deviances(counts[plots].toarray(), theta[plots] @ phi, best))
    table = pd.concat(blocks).set_axis(pd.Index(data["plot"].values, name="plot"))
    return table.sort_values("z", ascending=False, kind="stable").iloc[:top]


def _deviances(counts: np.ndarray, fitted: np.ndarray, best: xr.Dataset) -> pd.DataFrame:
    shares = np.where(np.isnan(counts), 0, np.maximum(fitted, 1e-30))
    shares /= shares.sum(axis=1, keepdims=True)
    seen = np.nan_to_num(counts.astype(float))
    if model_of(best) == "presence":
        seen = np.sign(seen)
        expected = _chances(shares, seen.sum(axis=1, keepdims=True))
    else:
        expected = seen.sum(axis=1, keepdims=True) * shares
    clumps, expected_clumps = seen, expected
    if "clump_size" in best:
        # The plot's total is no guide here: one large clump can be most of it.
        size = best["clump_size"].values
        clumps = np.where(seen > 0, np.maximum(seen / size, 1), 0)
        scale = clumps.sum(axis=1, keepdims=True) / (expected / size).sum(axis=1, keepdims=True)
        expected_clumps = scale * expected / size
    expected_clumps = np.maximum(expected_clumps, 1e-300)
    terms = 2 * xlogy(clumps, clumps / expected_clumps)
    log_expected, means, variances = _poisson_deviance()
    mean = np.interp(np.log(expected_clumps), log_expected, means).sum(axis=1)
    variance = np.interp(np.log(expected_clumps), log_expected, variances).sum(axis=1)
    rows, worst = np.arange(len(seen)), terms.argmax(axis=1)
    columns = {
        "individuals": seen.sum(axis=1),
        "deviance": terms.sum(axis=1),
        "z": (terms.sum(axis=1) - mean) / np.sqrt(variance),
        "surprise": best["species"].values[worst],
        "observed": seen[rows, worst],
        "expected": expected[rows, worst],
    }
    return pd.DataFrame(columns)


def _chances(shares: np.ndarray, richness: np.ndarray) -> np.ndarray:
    """Of each species being present."""
    clumps = richness
    for _ in range(SATURATING):
        chances = -np.expm1(-clumps * shares)
        clumps = clumps * richness / chances.sum(axis=1, keepdims=True)
    return chances


@cache
def _poisson_deviance() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log of a Poisson count's expectation, and the mean and variance of its deviance."""
    expected, count = np.geomspace(1e-9, 100, 300), np.arange(250)[:, None]
    deviance = 2 * (xlogy(count, count / expected) - count + expected)
    chance = np.exp(xlogy(count, expected) - expected - gammaln(count + 1))
    mean = (chance * deviance).sum(axis=0)
    return np.log(expected), mean, (chance * deviance**2).sum(axis=0) - mean**2
