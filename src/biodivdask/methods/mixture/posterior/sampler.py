"""The joint posterior of phi and the priors: what a shard of chains computes."""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from ..model import Mixture
from ..tally import Tally, poisson
from .assignments import LANES
from .chains import Chains, deep_plots
from .concentration import count_tables, draw_concentration, log_gamma
from .overrelaxation import overrelax
from .pooling import DRAWS, has_mixed

FEWEST_SWEEPS, MOST_SWEEPS = 1024, 8192
EFFORT = 7e9  # individuals x K x sweeps, beyond which the sweeps no longer double
LEARN_EVERY = 8  # sweeps; learning the priors costs about as much as three
SCALAR_WORK = 3_000_000  # in a sweep, beyond which more chains are no longer nearly free


class Priors(NamedTuple):
    """Of the Dirichlet distributions of theta and phi. None is learned."""

    alpha: float | None
    beta: float | None


PRIORS = {"learned": Priors(None, None), "uniform": Priors(1.0, 1.0)}


def chain_count(tally: Tally, k: int) -> int:
    return int(np.clip(SCALAR_WORK // _scalar_work(tally, k), 2, LANES))


def _scalar_work(tally: Tally, k: int) -> int:
    deep_cells = np.diff(tally.counts.indptr)[deep_plots(tally.counts)].sum()
    return k * (deep_cells + np.count_nonzero(tally.gap) + 3 * tally.counts.shape[1])


def sweep_work(tally: Tally, k: int) -> float:
    individuals = tally.counts.sum(axis=1)[~deep_plots(tally.counts)].sum()
    return k * individuals + 10 * chain_count(tally, k) * _scalar_work(tally, k)


def most_sweeps(tally: Tally, k: int) -> float:
    return min(EFFORT / sweep_work(tally, k), MOST_SWEEPS)


def sample(
    tally: Tally, start: Mixture, priors: Priors, rng: np.random.Generator
) -> Iterator[Chains]:
    """The chains after each sweep, without end."""
    chains = Chains(tally, start, chain_count(tally, start.k), rng)
    beta = np.full(chains.chains, priors.beta or 0.1)
    chains.set_parameters(chains.phi, np.full_like(chains.alpha, priors.alpha or 1 / start.k))
    for sweep in count():
        counts = _with_unsurveyed(chains, chains.sweep_plots())
        learning = sweep < 2 * LEARN_EVERY or sweep % LEARN_EVERY == 0
        if learning and priors.beta is None:
            beta = _draw_beta(rng, counts, beta)
            phi = rng.standard_gamma(counts + beta)  # beta was drawn with the old phi summed out
        else:
            phi = overrelax(rng, chains.phi, counts + beta)
        chains.set_parameters(phi, chains.alpha)
        if learning and priors.alpha is None:
            chains.set_parameters(chains.phi, chains.draw_alpha())
        yield chains


def _with_unsurveyed(chains: Chains, exposure: np.ndarray) -> np.ndarray:
    """Individuals by species and community, with those that were not surveyed imputed."""
    if len(exposure) == 1:
        return chains.of_species
    by_species = chains.tally.unsurveyed.T @ exposure.reshape(len(exposure), -1)
    expected = by_species.reshape(chains.phi.shape) * chains.phi
    return chains.of_species + poisson(expected, chains.rng)


def _draw_beta(rng: np.random.Generator, counts: np.ndarray, beta: np.ndarray) -> np.ndarray:
    species, sizes = len(counts), counts.sum(axis=0)
    each = np.broadcast_to(beta, sizes.shape).copy()
    with np.errstate(divide="ignore"):  # an empty community says nothing
        odds = np.log(rng.standard_gamma(sizes)) - log_gamma(rng, species * each, sizes.shape)
    tables = count_tables(rng, counts, each).sum(axis=0)
    return draw_concentration(rng, tables, species * np.logaddexp(0, odds).sum(axis=0))


def run_chains(
    tally: Tally, start: Mixture, priors: Priors, sweeps: int | None, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """phi and alpha by chain and draw, evenly spaced over the second half of the sweeps.

    By default the sweeps double until the chains have mixed, as far as the effort allows.
    """
    run, done, total = sample(tally, start, priors, rng), 0, sweeps or FEWEST_SWEEPS
    while True:
        spacing, remaining = total // (2 * DRAWS), total - done
        first_kept = remaining - 1 - spacing * (DRAWS - 1)
        phi, alpha = [], []
        for chains in islice(run, first_kept, remaining, spacing):
            phi.append(chains.phi.T.astype(np.float32))
            alpha.append(chains.alpha.T.astype(np.float32))
        draws = {"phi": np.stack(phi, axis=1), "alpha": np.stack(alpha, axis=1)}
        may_double = sweeps is None and 2 * total <= most_sweeps(tally, start.k)
        if not may_double or has_mixed(start.phi.T, draws):
            return draws | {"sweeps": np.array(total)}
        done, total = total, 2 * total
