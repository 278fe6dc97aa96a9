"""Finding functional groups from Python."""

from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd
import xarray as xr

from ...engine.calls import fit_part
from ...engine.plan import Plan
from ...engine.resources import Resources
from ...locations import Location
from ...readers.inputs import Data, as_dataset
from ...settings import GivenNames, GivenNumbers, with_checked_keywords
from .settings import Grouping
from .stage import GroupsStage
from .variables import GROUPS


@with_checked_keywords
def fit_groups(
    data: Data,
    function: GivenNames,
    *,
    weights: GivenNumbers = (),
    average: bool = False,
    adjust: GivenNames = (),
    min_species: int = 2,
    repeats: Literal["mean", "keep"] | None = None,
    location: GivenNames = (),
    model: Literal["species", "motif"] = "species",
    mean: Literal["arithmetic", "geometric"] = "arithmetic",
    method: Literal["divisive", "agglomerative"] = "divisive",
    partition: Mapping[Any, Any] | pd.Series | pd.DataFrame | Location | None = None,
    max_groups: int | None = None,
    replicates: int = 10,
    permutations: int | None = None,
    importance: bool = False,
    seed: int = 0,
    store: Location | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    split: Literal["auto", "always", "never"] = "auto",
    progress: bool = True,
) -> xr.Dataset:
    """Find the functional groups that explain a function, and give the `groups` group.

    Args:
        data: As in `fit_communities`. Any abundance above zero is presence.
        function: What the groups should explain: variables along `plot`, columns of a table, or
            "total" for the sum of a plot's abundances.
        weights: One for each function. By default, equal.
        average: Whether the columns are repeats of one function, whose mean is to be explained.
        adjust: Blocks and numbers that the groups should not be credited with. Place is allowed
            for too, and the other columns are checked, unless it has "none".
        min_species: The fewest species on a plot.
        repeats: Whether to average plots of one composition, or keep them apart. By default
            "keep" for FIA, and "mean" for tables.
        location: The columns that the repeat visits of a place share, or "none". By default
            `location`, or the columns that name a plot, other than the time.
        model: Whose means model a plot: its species' within its motif, or the motif's own.
        mean: The kind of those means.
        method: Whether the tree comes from splitting or from merging.
        partition: Species and their groups, to score and grow into a tree.
        max_groups: The most groups, and the levels of the tree. By default, as needed.
        replicates: Subsamples that predict the plots left out.
        permutations: The most shuffles for each split, or 0 for the paper's untested choice.
            By default 199, or fewer on large, clear data.
        importance: Whether to repeat the search without each species.
        seed: Of every random choice.
        store: As in `fit_communities`.
        workers: The cores to use here.
        scheduler: The address of a running Dask scheduler.
        split: Whether the workers share the candidates of one step.
        progress: Whether to show the progress.
    """
    grouping, resources = Grouping.among(locals()), Resources.among(locals())

    def plan() -> Plan:
        return Plan([GroupsStage], {GROUPS.name: grouping}, [as_dataset(data, grouping)])

    return fit_part(GROUPS, plan, store, resources, progress)
