"""The settings of the tree and its validation."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ...settings import Names, Partition, Section, Seed, Weights


class Grouping(Section):
    """Functional groups"""

    function: Names = Field(
        min_length=1,
        description="what the groups should explain: columns of a table, or `total` for the sum of "
        "its abundances; for FIA, biomass, basal_area, carbon or growth",
    )
    weights: Weights = Field(default=(), description="one for each function (default: equal)")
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
        default=None, ge=1, description="levels to build (default: one past the validated depth)"
    )
    replicates: int = Field(
        default=10, ge=0, le=1000, description="subsamples that predict the plots left out"
    )
    permutations: int | None = Field(
        default=None,
        ge=0,
        le=99_999,
        description="most shuffles, or 0 for no test (default: 199, or fewer on large, clear data)",
    )
    importance: bool = Field(default=False, description="repeat the search without each species")
    seed: Seed = 0

    def columns(self) -> tuple[str, ...]:
        return (*self.function, *self.location)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.weights and len(self.weights) != len(self.function):
            raise ValueError(f"give one weight for each of the {len(self.function)} functions")
        if self.permutations in range(1, 19):
            raise ValueError("fewer than 19 permutations can never pass at 5%. Use 0 for no test")
        if self.partition is not None and self.method == "agglomerative":
            raise ValueError("give a partition or the agglomerative method, not both")
        return self
