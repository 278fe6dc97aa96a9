"""The settings of the search for shifts."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ...settings import Names, Section

Method = Literal["steps", "ldats"]
Season = Annotated[
    Annotated[float, Field(gt=0)] | Literal["year", "none"] | None,
    BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given),
]


class Shifting(Section):
    """Shifts"""

    time: str = Field(description="column of dates or numbers: a time, or any gradient")
    season: Season = Field(
        default=None,
        description="length of a cycle in that column's unit (for dates, days), year, or none "
        "(default: for dates, year)",
    )
    location: Names = Field(
        default=(), description="columns of the sites, or none (default: the place of the visits)"
    )
    method: Method = Field(
        default="steps", description="steps, beside a trend and a wander; or ldats, as published"
    )
    max_shifts: int = Field(default=6, ge=0, le=30, description="most shifts to look for")
    shortest: int | None = Field(
        default=None,
        ge=1,
        description="fewest times between shifts (default: a twentieth of all; for ldats, 1)",
    )

    def columns(self) -> tuple[str, ...]:
        return self.time, *self.location
