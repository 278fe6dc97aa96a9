"""What to read, and how."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from ..locations import without_login
from ..settings import (
    Address,
    Conditions,
    Evaluations,
    Integers,
    Names,
    Partition,
    Paths,
    Settings,
    Unsurveyed,
    Years,
)

DATAMART = "https://apps.fs.usda.gov/fia/datamart"


class FiaFilter(Settings):
    """FIA input"""

    years: Years | None = Field(
        default=None,
        description="inventory years, such as 2008:2012, or latest for each state's latest "
        "complete inventory (default: all)",
    )
    evaluation: Evaluations | None = Field(
        default=None, description="instead of years, the plots of these EVALIDs, or latest"
    )
    min_diameter: float = Field(default=5.0, ge=0, description="smallest tree counted, in inches")
    max_diameter: float | None = Field(
        default=None, gt=0, description="count only trees below this, in inches (default: all)"
    )
    min_trees: int = Field(default=10, ge=1, description="fewest counted trees on a plot")
    min_forested: float = Field(
        default=1.0, ge=0, le=1, description="least share of a plot that is forest"
    )
    designs: Integers | None = Field(
        default=None, description="by DESIGNCD (default: every annual one with the four subplots)"
    )
    columns: Names = Field(default=(), description="further columns of PLOT and COND to keep")
    abundance: Literal["stems", "basal_area", "biomass"] = Field(
        default="stems", description="of a species in a plot: stems, basal_area or biomass"
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_diameter and self.max_diameter <= self.min_diameter:
            raise ValueError(f"max_diameter must be above min_diameter ({self.min_diameter:g})")
        if self.evaluation and isinstance(self.years, tuple):
            raise ValueError("give years or an evaluation, not both")
        return self


class DataMart(Settings):
    """Downloading FIA data"""

    datamart: str = Field(  # it may hold a password
        default=DATAMART, repr=False, description="address of the DataMart"
    )
    downloads: Path | None = Field(
        default=None, description="folder for the copies (default: in your user cache)"
    )
    attempts: int = Field(default=6, ge=1, le=100, description="at each file, with growing pauses")

    @field_validator("datamart")
    @classmethod
    def _web_address(cls, address: str) -> str:
        if not address.lower().startswith(("https://", "http://")):
            raise ValueError("give an address that starts with https://")
        return address.rstrip("/").removesuffix("/CSV")

    @field_serializer("datamart", when_used="json")
    def _as_prefect_keeps_it(self, address: str) -> str:
        return without_login(address)


class TableLayout(Settings):
    """Table input"""

    plot: Names = Field(default=(), description="columns that name a plot (default: the first)")
    species: Names = Field(default=(), description="in a long table, the species columns")
    count: str | None = Field(
        default=None, description="in a long table, the count column, or none"
    )
    metadata: Names = Field(default=(), description="columns that describe the plots")
    transpose: bool = Field(default=False, description="species are in rows and plots in columns")
    members: str | None = Field(default=None, description="column that lists a plot's species")
    separator: str | None = Field(
        default=None, description="between those members (default: the one that is found)"
    )
    sheet: str | None = Field(default=None, description="of a workbook, or the table of an R file")
    header: int | None = Field(
        default=None, ge=1, le=100, description="row of the header (default: below any title)"
    )
    encoding: str | None = Field(
        default=None, description="such as cp1250 (default: UTF-8, UTF-16 or Windows-1252)"
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="the decimal mark, where the numbers do not show it"
    )
    join: Address | None = Field(default=None, description="second table, of the plots' metadata")
    join_sheet: str | None = Field(default=None, description="its sheet, there or in the input")
    join_on: Names = Field(
        default=(),
        description="its columns that name a plot (default: those named as in the input)",
    )
    keep: Names = Field(
        default=(), description="species or plots that only look like metadata, totals or repeats"
    )
    drop: Names = Field(default=(), description='columns, plots, species or "row 7" to leave out')
    merge: Names = Field(
        default=(), description="plots or species whose repeats and spellings are added up; or all"
    )
    individuals: bool = Field(
        default=False, description="the values are counts, though they look like cover"
    )
    scale: str | None = Field(
        default=None, description="of cover classes: braun-blanquet, domin, or such as a=5,b=25"
    )
    missing: Names = Field(default=(), description="codes for no value, such as NA,-9999")
    blank: Literal["missing", "zero", "present"] | None = Field(
        default=None,
        description="what an empty cell is: missing (not surveyed), zero, or present (uncounted)",
    )

    @field_validator("species", mode="before")
    @classmethod
    def _none_is_no_column(cls, given: object) -> object:
        return () if given is None else given

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("there is no such encoding") from None
        return encoding


class Filters(Settings):
    """Species and plots"""

    where: Conditions = Field(
        default=(), description="keep what meets COL=A,B or COL>=5; once for each"
    )
    bin: Names = Field(
        default=(), description="add plots up into bins, such as lat=0.5,lon=0.5 or site,date=month"
    )
    taxonomy: Path | None = Field(default=None, description="table of the species' higher ranks")
    rank: str | None = Field(default=None, description="add species up by this, such as genus")
    synonyms: Partition = Field(default=None, description="table of names and their accepted names")
    min_plots: int = Field(default=0, ge=0, description="leave out species that are in fewer plots")
    min_total: float = Field(
        default=0, ge=0, description="then leave out plots whose total is below this"
    )


class Coverage(Settings):
    """Missing data"""

    unsurveyed: Unsurveyed = Field(
        default=(),
        description="species that were not surveyed; or a CSV file that lists them by plot, "
        "survey or any other column",
    )


class Inputs(Coverage, Filters, DataMart):
    """What to read"""

    inputs: Paths = Field(description="files and folders, or fia:MN,IN, fia:east or fia:all")
    fia: FiaFilter = FiaFilter()
    table: TableLayout = TableLayout()
