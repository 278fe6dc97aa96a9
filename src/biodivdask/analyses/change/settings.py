"""The settings of a comparison of two surveys."""

from typing import Self

from pydantic import Field, model_validator

from ...settings import Section, Window, Windows, Years


class Comparison(Section):
    """Comparing two surveys"""

    time: str = Field(default="year", description="in a table, the column of the year")
    region: str | None = Field(
        default=None, description="column to report change by (default: state for FIA, else none)"
    )
    bins: bool = Field(default=False, description="compare bins even where plots were remeasured")
    bin_degrees: float = Field(
        default=0.5, gt=0, le=180, description="of the bins, in a region with no remeasured plots"
    )

    def columns(self) -> tuple[str, ...]:
        return (self.region,) if self.region else ()


class Change(Comparison):
    """Change"""

    baseline: Window = Field(description="the earlier years, such as 2003:2007; they are folded in")
    years: Years = Field(description="the later years, such as 2008:2012; they are fitted")

    def windows(self) -> Windows:
        return Windows(self.baseline, self.years, self.time)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.years != "latest" and self.baseline[1] >= self.years[0]:
            raise ValueError("the baseline must end before the later years begin")
        return self
