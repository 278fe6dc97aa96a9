"""The settings of the tree and its validation."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ...data.dataset import NO_COLUMN
from ...settings import Names, Partition, Section, Seed, Weights


class Grouping(Section):
    """Functional groups"""

    function: Names = Field(
        min_length=1,
        description="what the groups should explain: columns of a table, or `total` for the sum of "
        "its abundances; for FIA, biomass, basal_area, carbon or growth",
    )
    weights: Weights = Field(default=(), description="one for each function (default: equal)")
    average: bool = Field(
        default=False, description="the columns are repeats of one function: take their mean"
    )
    adjust: Names = Field(
        default=(),
        description="blocks and numbers that the groups should not be credited with. Place is "
        "allowed for too, and other columns are checked, unless the list has `none`",
    )
    min_species: int = Field(default=2, ge=1, description="fewest species on a plot")
    repeats: Literal["mean", "keep"] | None = Field(
        default=None,
        description="mean or keep: average plots of one composition, or keep them apart "
        "(default: keep for FIA, mean for tables)",
    )
    location: Names = Field(
        default=(),
        description="columns that the repeat visits of a place share, or none "
        "(default: `location`, or the --plot columns other than the time)",
    )
    model: Literal["species", "motif"] = Field(
        default="species", description="species or motif: whose means model a plot"
    )
    mean: Literal["arithmetic", "geometric"] = Field(
        default="arithmetic", description="arithmetic or geometric"
    )
    method: Literal["divisive", "agglomerative"] = Field(
        default="divisive", description="divisive or agglomerative"
    )
    partition: Partition = Field(
        default=None, description="table of species and their groups, to score and grow into a tree"
    )
    max_groups: int | None = Field(
        default=None, ge=1, description="most groups, and levels of the tree (default: as needed)"
    )
    replicates: int = Field(
        default=10, ge=0, le=1000, description="subsamples that predict the plots left out"
    )
    permutations: int | None = Field(
        default=None,
        ge=0,
        le=99_999,
        description="most shuffles for each split, or 0 for the paper's untested choice "
        "(default: 199, or fewer on large, clear data)",
    )
    importance: bool = Field(default=False, description="repeat the search without each species")
    seed: Seed = 0

    @property
    def by_paper(self) -> bool:
        """With no test, the groups are the paper's, which allows for nothing."""
        return self.permutations == 0

    @property
    def is_guarded(self) -> bool:
        """Whether to allow for place unasked, and to check the other columns."""
        declines = any(name.strip().casefold() == NO_COLUMN for name in self.adjust)
        return not (declines or self.by_paper)

    def columns(self) -> tuple[str, ...]:
        return (*self.function, *self.adjust, *self.location)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.average and (self.weights or len(self.function) < 2):
            raise ValueError("averaging takes two or more functions, and no weights")
        if self.weights and len(self.weights) != len(self.function):
            raise ValueError(f"give one weight for each of the {len(self.function)} functions")
        if self.permutations in range(1, 19):
            raise ValueError("fewer than 19 permutations can never pass at 5%. Use 0 for no test")
        if self.by_paper and any(name.strip().casefold() != NO_COLUMN for name in self.adjust):
            raise ValueError("0 permutations give the paper's groups, which cannot be adjusted")
        if self.partition is not None and self.method == "agglomerative":
            raise ValueError("give a partition or the agglomerative method, not both")
        return self
