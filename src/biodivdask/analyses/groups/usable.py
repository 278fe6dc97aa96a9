"""Which plots and species enter the tree, and why the others do not."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import NO_COLUMN
from ...data.provenance import provenance_of
from ...data.roles import place_numbers
from ...errors import InputError, some
from ...methods.selection.data import GroupData
from ...methods.tree.assemblages import Assemblages
from ...methods.tree.model import MotifModel, total_squares
from ...methods.tree.repeats import FOLDS, TreeData
from .adjusting import columns_to_adjust, points_to_adjust
from .confounders import refuse_confounders
from .covariates import NamedCovariates
from .inputs import (
    averaged,
    averaging_of,
    function_table,
    given_groups,
    location_columns,
    require_positive,
)
from .settings import Grouping

FEWEST_ROWS = 5
MOST_SPECIES = 10_000
MOST_SUPPORT = 2**30  # levels x species x species


class UsablePlots:
    """The plots as the tree takes them, and the settings with every default spelt out."""

    def __init__(self, data: xr.Dataset, counts: sparse.csr_array, settings: Grouping) -> None:
        observed = function_table(data, counts, settings.function)
        settings = settings.model_copy(update={"function": tuple(observed.columns)})
        observed, presence = averaged(observed) if settings.average else observed, counts > 0
        covariates = columns_to_adjust(data, counts, settings)
        points = points_to_adjust(data, settings)
        self.notes: list[str] = []
        self.exclusion = self._exclusion(
            [observed, covariates, points], counts, settings.min_species
        )
        self.is_usable_plot = (self.exclusion == "").to_numpy()
        self.observed, presence = observed[self.is_usable_plot], presence[self.is_usable_plot]
        self._require_rows(len(self.observed), "plots")
        self.is_usable_species = presence.sum(axis=0) > 0
        if absent := list(data["species"].values[~self.is_usable_species]):
            self.notes.append(f"Species only in those plots: {len(absent):,} ({some(absent)}).")
        if constant := list(data["species"].values[presence.sum(axis=0) == presence.shape[0]]):
            self.notes.append(f"Species in every plot: {len(constant):,} ({some(constant)}).")
        self.data = data.isel(plot=self.is_usable_plot, species=self.is_usable_species)
        self.settings = settings = self._spelt_out(settings)
        if settings.mean == "geometric":
            require_positive(self.observed)
        weights = np.array(settings.weights or [1.0])
        model = MotifModel(
            Assemblages(presence[:, self.is_usable_species]),
            np.ascontiguousarray(self.observed.to_numpy().T),
            weights / weights.sum(),
            averaging_of(dict(settings)),
        )
        location = place_numbers(self.data, settings.location)
        self.tree_data = TreeData(model, location, settings.repeats == "mean", self._start())
        self._check_repeats()
        self.covariates = NamedCovariates.of(
            covariates[self.is_usable_plot], points[self.is_usable_plot]
        )
        self.group_data = GroupData(self.tree_data, self.covariates.arrays())
        self._check_covariates()

    def _exclusion(
        self, needed: list[pd.DataFrame], counts: sparse.csr_array, fewest: int
    ) -> pd.Series:
        reasons = {"a species that was not surveyed": np.isnan(counts.sum(axis=1))}
        for table in needed:
            reasons |= {f"no value of {name!r}": values.isna() for name, values in table.items()}
        reasons[f"fewer than {fewest} species"] = np.diff(counts.indptr) < fewest
        exclusion = pd.Series("", needed[0].index, object)
        for reason, applies in reasons.items():
            if len(plots := exclusion.index[applies & (exclusion == "")]):
                exclusion[plots] = reason
                self.notes.append(f"Plots with {reason} left out: {len(plots):,} ({some(plots)}).")
        return exclusion

    def _spelt_out(self, settings: Grouping) -> Grouping:
        species, partition = self.data["species"].values, settings.partition
        if not 2 <= len(species) <= MOST_SPECIES:
            raise InputError(f"A tree needs 2 to {MOST_SPECIES:,} species, not {len(species):,}.")
        levels = min(settings.max_groups, len(species)) if settings.max_groups else None
        if levels and levels * len(species) ** 2 > MOST_SUPPORT:
            most = MOST_SUPPORT // len(species) ** 2
            raise InputError(f"With {len(species):,} species, --max-groups can be at most {most}.")
        if partition is not None:
            partition = given_groups(partition, species)
            if levels and levels < (given := len(set(partition.values()))):
                raise InputError(f"The partition has {given} groups, more than --max-groups.")
        equal = (1.0,) * len(settings.function)
        update = {
            "weights": () if settings.average else settings.weights or equal,
            "repeats": settings.repeats or ("keep" if provenance_of(self.data).is_fia else "mean"),
            "location": location_columns(self.data, settings.location),
            "partition": partition,
            "max_groups": levels,
        }
        return settings.model_copy(update=update)

    def _start(self) -> np.ndarray:
        species = self.data.sizes["species"]
        if isinstance(self.settings.partition, dict):
            return pd.factorize(np.array(list(self.settings.partition.values())))[0]
        if self.settings.method == "agglomerative":
            return np.arange(species)
        return np.zeros(species, int)

    def _check_repeats(self) -> None:
        tree_data = self.tree_data
        plots, rows = len(tree_data.row), tree_data.model.assemblages.plots
        self._require_rows(rows, "distinct compositions")
        for name, squares in zip(
            self.observed, total_squares(tree_data.model.observed), strict=True
        ):
            if not squares > 0:
                among = "composition" if rows < plots else "plot"
                raise InputError(f"{name!r} is the same in every {among}: nothing is to explain.")
        if rows < plots:
            self.notes.append(f"The {plots:,} plots were averaged into {rows:,} compositions.")
        if (places := tree_data.location.max() + 1) < plots:
            self.notes.append(
                f"The plots are visits to {places:,} places, by {some(self.settings.location)}."
            )
        if places < FEWEST_ROWS and self.settings.permutations != 0:
            raise InputError(
                f"Too few places to shuffle: by {some(self.settings.location)} there are {places}, "
                f"and {FEWEST_ROWS} are needed. If the plots are not repeat visits, use "
                "--location none; to go without the test, --permutations 0."
            )
        if self.settings.replicates:
            self.require_folds("use --replicates 0")
            linked = np.unique(np.column_stack([tree_data.row, tree_data.unit]), axis=0)[:, 1]
            if (largest := np.bincount(linked).max()) > rows / FOLDS:
                self.notes.append(
                    f"Repeats link {largest / rows:.0%} of the data, which is held out as one. "
                    "The subsamples are uneven, so the held-out scores are rough."
                )

    def _check_covariates(self) -> None:
        named = self.covariates.in_words
        if both := [name for name in self.covariates.columns if name in self.settings.function]:
            raise InputError(f"{some(both)} cannot be both the function and a covariate.")
        if named and self.group_data.freedom < FEWEST_ROWS:
            raise InputError(
                f"Allowing for {some(named)} leaves too few plots to compare. To allow for "
                f"nothing, use --adjust {NO_COLUMN}."
            )
        if self.settings.is_guarded:
            refuse_confounders(self.data, self.group_data, self.settings, self.covariates)

    def _require_rows(self, rows: int, what: str) -> None:
        if rows < FEWEST_ROWS:
            raise InputError(
                f"Too few plots: a tree needs {FEWEST_ROWS} {what}, and there are {rows}. "
                + " ".join(self.notes)
            )

    def require_folds(self, remedy: str) -> None:
        if (units := self.tree_data.unit.max() + 1) < FOLDS:
            raise InputError(
                f"Too few plots to hold any out: repeated compositions and visits link them into "
                f"{units} sets, and {FOLDS} are needed. Check --location, or {remedy}."
            )
