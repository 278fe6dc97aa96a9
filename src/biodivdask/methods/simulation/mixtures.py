"""One trial of LDA: draw counts from known communities, and fit them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..mixture.align import match
from ..mixture.maximum.fit import fit
from ..mixture.model import Mixture
from ..mixture.observing.independent import Independent
from ..mixture.posterior.folding import fold_in
from ..mixture.posterior.pooling import pool
from ..mixture.posterior.sampler import PRIORS, run_chains
from ..mixture.tally import Tally
from .data import draw_counts, gradient, with_gaps

RECOVERED = 0.8  # the least Bray-Curtis similarity of every true community to its partner


class Trial(NamedTuple):
    tally: Tally
    theta: np.ndarray
    phi: np.ndarray


@dataclass(frozen=True)
class Gradient:
    """The paper's. A replicate has the same counts whatever share of them is then missing."""

    k: int = 3

    @property
    def content(self) -> object:
        return self.k

    def draw(self, seeds: list[int], plots: int, missing: float) -> Trial:
        rng = np.random.default_rng([*seeds, plots])
        theta, phi = gradient(plots, rng)
        counts = draw_counts(theta, phi, np.full(plots, 100), rng)
        return Trial(Tally.of(with_gaps(counts, missing, rng)), theta, phi)


@dataclass(frozen=True)
class FittedMixture:
    """A run's best fit, with its plots' own shares and numbers of individuals."""

    theta: np.ndarray
    phi: np.ndarray
    totals: np.ndarray

    @property
    def content(self) -> object:
        return self.theta, self.phi, self.totals

    @property
    def k(self) -> int:
        return len(self.phi)

    def draw(self, seeds: list[int], plots: int) -> Trial:
        rng = np.random.default_rng([*seeds, plots])
        chosen = rng.permutation(len(self.theta))[np.arange(plots) % len(self.theta)]
        counts = draw_counts(self.theta[chosen], self.phi, self.totals[chosen], rng)
        return Trial(Tally.of(counts), self.theta[chosen], self.phi)


def fit_trial(
    truth: Gradient | FittedMixture, k: int, seeds: list[int], **case: Any
) -> dict[str, Any]:
    trial = truth.draw(seeds, **case)
    counts: sparse.csr_array = trial.tally.counts
    seen = counts.sum(axis=0) > 0  # as in a real table, which has no column for the others
    tally = trial.tally._replace(counts=counts[:, seen], unsurveyed=trial.tally.unsurveyed[:, seen])
    observed = Independent(tally)
    fitted = fit(observed, k, seeds[-1], seeds[0])
    phi = np.zeros((k, len(seen)), np.float32)
    phi[:, seen] = fitted.phi
    return {
        "log_likelihood": fitted.log_likelihood,
        "aic": observed.aic(np.array(fitted.log_likelihood), np.array(k)),
        "heldout": fitted.heldout,
        "similarity": match(trial.phi, phi)[1].min() if k >= truth.k else np.nan,
        **({"theta": fitted.theta, "phi": phi} if isinstance(truth, Gradient) else {}),
    }


def interval_trial(
    truth: Gradient, start: Mixture, seeds: list[int], **case: Any
) -> dict[str, Any]:
    """The posterior at the true K, in the order of the true communities."""
    trial, rng = truth.draw(seeds, **case), np.random.default_rng([*seeds, 2])
    draws = run_chains(trial.tally, start, PRIORS["learned"], None, rng)
    pooled = pool(trial.phi, [{name: draws[name] for name in ("phi", "alpha")}])
    kept = pooled.kept()
    folded = fold_in(Independent(trial.tally), kept["phi"], kept["alpha"], rng)
    phi_low, phi_high = pooled.phi_interval()
    return {
        "theta": folded["theta"],
        "theta_low": folded["theta_low"],
        "theta_high": folded["theta_high"],
        "phi": pooled.mean("phi"),
        "phi_low": phi_low,
        "phi_high": phi_high,
        "true_theta": trial.theta,
        "true_phi": trial.phi,
        "incomplete": trial.tally.gap > 0,
    }
