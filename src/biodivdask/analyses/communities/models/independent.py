"""The paper's model: maximum-likelihood fits, AIC, and chains from the best fits.

The costs were fitted to simulated forests on the machine of docs/benchmarks.md.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from ....engine.shards import Cost, Shard, content_hash
from ....methods.mixture.model import Mixture
from ....methods.mixture.observing.independent import Independent
from ....methods.mixture.posterior.assignments import LANES
from ....methods.mixture.posterior.pooling import DRAWS
from ....methods.mixture.posterior.sampler import FEWEST_SWEEPS, chain_count, most_sweeps
from ....store.shards import Results
from ..fits import by_size, ranked_replicates
from ..fitting import Fitting
from ..settings import Sweep
from ..shards.independent import chains, maximum, sweep_seconds

_CHAINS = 2  # keeps their random stream apart


class ByMaximum(Fitting):
    shared: Independent

    def __init__(self, observed: Independent, settings: Sweep) -> None:
        self.shared, self.settings, self.data_hash = observed, settings, content_hash(observed)

    def fit_shard(self, k: int, replicate: int) -> Shard:
        (plots, species), cells = self.shared.tally.counts.shape, self.shared.tally.counts.nnz
        cost = Cost(
            seconds=(0.3 + 1.8e-6 * cells) * (k + 20) / 34,
            memory=120 * cells + 40 * (plots + 4 * species) * (k + 8),
            size=4 * (plots + 2 * species) * k,
        )
        arguments = {"k": k, "replicate": replicate, "seed": self.settings.seed}
        about = f"K = {k}, replicate {replicate}"
        return Shard.of(f"K{k}-r{replicate}", maximum, self.data_hash, arguments, cost, about)

    def next_k(self, results: Results, fitted: Sequence[int]) -> list[int]:
        return [] if fitted else list(self.settings.k or ())

    def guessed_k(self, known: Sequence[int]) -> list[int]:
        return []

    def scores(
        self, results: Results, ks: Sequence[int], log_likelihood: np.ndarray
    ) -> dict[str, Any]:
        aic = self.shared.aic(log_likelihood, np.array(ks))
        return {"aic": aic, "selected_K": ks[int(aic.min(axis=0).argmin())]}

    def chains_shards(self, results: Results, fits: xr.Dataset, k: int) -> list[Shard]:
        ranked, shards = ranked_replicates(fits["log_likelihood"].sel(K=k).values), []
        for number, cost in enumerate(self.chains_costs(k)):
            replicate = int(ranked[number % len(ranked)])
            theta, phi, _ = by_size(fits, replicate, k)
            arguments = {
                "start": Mixture(theta, phi.T),
                "prior": self.settings.prior,
                "sweeps": self.settings.sweeps,
                "seeds": [self.settings.seed, k, number, _CHAINS],
            }
            label, about = f"chains-K{k}-{number}", f"K = {k}, replicate {replicate}"
            shards.append(Shard.of(label, chains, self.data_hash, arguments, cost, about))
        return shards

    def chains_costs(self, k: int) -> list[Cost]:
        tally = self.shared.tally
        plots, species = tally.counts.shape
        size = 4 * chain_count(tally, k) * DRAWS * k * species
        sweeps = self.settings.sweeps or max(FEWEST_SWEEPS, int(most_sweeps(tally, k) / 1.5))
        memory = 6 * size + 12 * LANES * plots * k + 100 * tally.counts.nnz
        return [Cost(sweeps * sweep_seconds(tally, k), memory, size)] * self.settings.starts
