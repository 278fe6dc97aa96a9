"""Folding FIA's stands into the communities, for totals by domain."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import sparse_counts
from ...data.species import onto_species
from ...data.stands import amounts_of, sampling_of
from ...data.variables import plot_variables
from ...engine.plan import Plan, Step
from ...engine.runner import Runner
from ...engine.shards import digest
from ...methods.mixture.attribution import held_shares
from ...methods.survey.strata import Domains
from ...store.schema import Parts
from ...store.shards import Results
from .folding import PlotsToFold, draws_at
from .queries import best_labels
from .stage import CommunitiesStage
from .variables import COMMUNITIES, POSTERIOR

DRAWS_APART = 6  # 32 draws are enough for a mean, and for the smaller part of a variance


class Held(NamedTuple):
    shares: np.ndarray  # by stand and community
    phi: np.ndarray


class FoldedStands:
    def __init__(self, stands: xr.Dataset, plan: Plan, communities: CommunitiesStage) -> None:
        self.stands, self._fitted, self._communities = stands, plan.data, communities
        self.sampled = sampling_of(stands)
        communities.sample_selected_too()
        counts, _ = onto_species(stands, sparse_counts(stands), plan.data)
        model, seed = communities.model, communities.settings.seed
        self._to_fold = PlotsToFold(counts, model, seed, "blocks of stands", DRAWS_APART)

    @property
    def content(self) -> str:
        tables = [str(name) for name, table in self.stands.data_vars.items() if table.ndim == 2]
        plots = pd.util.hash_pandas_object(plot_variables(self.stands)).to_numpy()
        species = self.stands["species"].values.tolist()
        return digest([sparse_counts(self.stands, name) for name in tables], plots, species)

    def steps(self, results: Results) -> list[Step]:
        return [self._communities.folding_step(self._to_fold, results)]

    def fold(self, runner: Runner, done: Parts) -> Iterator[Held]:
        """Under the mean of phi, and then under each of some draws."""
        draws = draws_at(done[POSTERIOR.name], best_labels(done[COMMUNITIES.name])["K"])
        theta = self._to_fold.fold(runner, draws).theta["theta"]
        for phi in draws["phi"].mean(axis=0, dtype=float), *draws["phi"][::DRAWS_APART]:
            yield Held(held_shares(self.counts, theta, phi), phi)

    @property
    def counts(self) -> sparse.csr_array:
        return self._to_fold.counts

    def on_fitted_species(self, name: str) -> sparse.csr_array:
        return onto_species(self.stands, amounts_of(self.stands, name), self._fitted)[0]

    def domains(self, domain: np.ndarray, rows: np.ndarray | slice = slice(None)) -> Domains:
        """`domain` has a number for each of the `rows`."""
        visit, stratum, visits, hectares, spread, _ = (each[rows] for each in self.sampled)
        visit, stratum = pd.factorize(visit)[0], pd.factorize(stratum)[0]
        return Domains(domain, visit, stratum, visits, hectares, spread)
