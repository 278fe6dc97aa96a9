"""The settings of the effects."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_serializer, field_validator, model_validator

from ...settings import Conditions, Names, Section
from .formula import Formula

Places = Annotated[
    Path | dict[str, list[Any]] | None,
    BeforeValidator(
        lambda v: v.rename(columns=str).to_dict("list") if hasattr(v, "columns") else v
    ),
]


class Dependence(Section):
    """Effects"""

    covariates: Names = Field(default=(), description="columns that the shares may depend on")
    formula: str | None = Field(
        default=None, description="instead, with interactions and curves: edge * season + bs(pH)"
    )
    reference: Conditions = Field(
        default=(), description="COL=VALUE: the category to compare with (default: the first)"
    )
    location: Names = Field(
        default=(),
        description="columns that repeat visits or paired plots share, or none "
        "(default: the place of the visits)",
    )
    blocks: Names = Field(
        default=(), description="columns of blocks, or none (default: those named like one)"
    )
    coordinates: Names = Field(
        default=(), description="two columns, or none (default: lat and lon, or such as x and y)"
    )
    time: str | None = Field(
        default=None, description="column by which plots are alike, or none (default: their time)"
    )
    grid: Places = Field(
        default=None,
        description="table of places to predict, by their covariates, coordinates or both "
        "(default: a grid around the plots)",
    )
    cell: float | None = Field(
        default=None, gt=0, description="size of that grid's cells, in the coordinates' unit"
    )

    def model(self) -> Formula:
        return Formula.parsed(self.formula) if self.formula else Formula.adding(self.covariates)

    def columns(self) -> tuple[str, ...]:
        time = [self.time] if self.time else []
        return *self.model().columns, *self.location, *self.blocks, *self.coordinates, *time

    @field_validator("formula")
    @classmethod
    def _understood(cls, formula: str | None) -> str | None:
        if formula is not None:
            Formula.parsed(formula)
        return formula

    @field_serializer("grid")
    def _without_its_rows(self, grid: object) -> str | None:
        return "a table in memory" if isinstance(grid, dict) else grid and str(grid)  # type: ignore[return-value]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.covariates and self.formula:
            raise ValueError("give covariates or a formula, not both")
        if self.grid is not None and self.cell:
            raise ValueError("give a grid or the size of its cells, not both")
        return self
