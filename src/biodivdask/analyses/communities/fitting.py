"""What the stage asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ...engine.shards import Cost, Shard
from ...store.shards import Results


class Fitting(ABC):
    """A model with its data, which is what its shards share."""

    shared: object

    @abstractmethod
    def fit_shard(self, k: int, replicate: int) -> Shard: ...

    @abstractmethod
    def next_k(self, results: Results, fitted: Sequence[int]) -> list[int]:
        """Which to fit after these, whose shards are finished. None ends the sweep."""

    def may_follow(self, fitted: Sequence[int], next_ks: Sequence[int]) -> list[int]:
        """For idle cores to fit meanwhile, the likeliest first."""
        return []

    @abstractmethod
    def guessed_k(self, known: Sequence[int]) -> list[int]:
        """For a dry run: those that may follow."""

    @abstractmethod
    def scores(
        self, results: Results, ks: Sequence[int], log_likelihood: np.ndarray
    ) -> dict[str, Any]:
        """`aic`, `selected_K`, and any variables of the model's own."""

    @abstractmethod
    def chains_shards(self, results: Results, fits: xr.Dataset, k: int) -> list[Shard]:
        """In the order of their starts."""

    @abstractmethod
    def chains_costs(self, k: int) -> list[Cost]: ...

    def check_shards(self, draws: Mapping[str, np.ndarray]) -> list[Shard]:
        """They simulate what the data would be like if the fit were right."""
        return []

    def check_costs(self, k: int) -> list[Cost]:
        return []

    def checked(self, results: Results, shards: Sequence[Shard]) -> dict[str, np.ndarray]:
        """From those shards, the variables of the posterior that compare the fit with the data."""
        return {}
