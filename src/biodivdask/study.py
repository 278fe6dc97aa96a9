"""What to compute. Each setting is declared once, for the CLI and for Python alike."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from .errors import InputError
from .limits import require_within
from .locations import without_login
from .resources import Cluster
from .settings import (
    Address,
    Integers,
    Intervals,
    Names,
    Partition,
    Paths,
    Seed,
    Settings,
    Unsurveyed,
    Weights,
    Window,
    Years,
)

PAPER_K = range(3, 27)
MOST_K = 250
MACROPLOT_DESIGNS = {501, 502}


class FiaFilter(Settings):
    """FIA input"""

    years: Years | None = Field(
        default=None,
        description="inventory years, such as 2008:2012, or latest for the newest complete five "
        "(default: all)",
    )
    min_diameter: float = Field(default=5.0, ge=0, description="smallest tree counted, in inches")
    max_diameter: float | None = Field(
        default=None, gt=0, description="count only trees below this, in inches (default: all)"
    )
    min_trees: int = Field(default=10, ge=1, description="fewest counted trees on a plot")
    min_forested: float = Field(
        default=1.0, ge=0, le=1, description="least share of a plot that is forest"
    )
    designs: Integers = Field(default=(1,), description="plot designs, by DESIGNCD (default: 1)")

    @property
    def macroplots(self) -> bool:
        return not MACROPLOT_DESIGNS.isdisjoint(self.designs)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_diameter and self.max_diameter <= self.min_diameter:
            raise ValueError(f"max_diameter must be above min_diameter ({self.min_diameter:g})")
        if self.macroplots and not MACROPLOT_DESIGNS.issuperset(self.designs):
            raise ValueError(
                "designs 501 and 502 tally large trees on macroplots, so their counts are not "
                "comparable with those of other designs. Analyse them in a run of their own."
            )
        return self


class DataMart(Settings):
    """Downloading FIA data"""

    datamart: str = Field(
        default="https://apps.fs.usda.gov/fia/datamart", description="address of the DataMart"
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
    species: str | None = Field(default=None, description="in a long table, the species column")
    count: str | None = Field(default=None, description="in a long table, the count column")
    metadata: Names = Field(default=(), description="columns that describe the plots")
    transpose: bool = Field(default=False, description="species are in rows and plots in columns")
    members: str | None = Field(default=None, description="column that lists a plot's species")
    separator: str | None = Field(
        default=None, description="between those members (default: the one that is found)"
    )
    sheet: str | None = Field(default=None, description="of a workbook that has several")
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
    missing: Names = Field(default=(), description="codes for no value, such as NA,-9999")
    blank: Literal["missing", "zero"] | None = Field(
        default=None,
        description="missing or zero: whether an empty cell was not surveyed, or absent",
    )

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


class Sweep(Settings):
    """Fitting"""

    k: Integers | None = Field(
        default=None,
        description="numbers of communities: 4, 4,8,12 or 3:26 "
        "(default: 3:26, as far as the data can bear)",
    )
    replicates: int = Field(default=10, ge=1, le=1000, description="restarts at each K")
    intervals: Intervals = Field(
        default="selected", description="the K to sample: selected, all, none, or a list"
    )
    prior: Literal["learned", "uniform"] = Field(
        default="learned", description="learned from the data, or uniform as in the paper"
    )
    sweeps: int | None = Field(
        default=None,
        ge=128,
        le=10**6,
        description="of each chain, half of them to warm up (default: 1024 to 8192, until mixed)",
    )
    starts: int = Field(default=2, ge=1, le=32, description="best fits that chains start from")
    seed: Seed = 0

    def fitted_to(self, plots: int, species: int) -> "Sweep":
        """The same sweep with K spelt out, or an error if the data cannot bear it."""
        most = min(plots, species, MOST_K)
        k = self.k or tuple(k for k in PAPER_K if k <= most) or tuple(range(1, most + 1))
        if k[-1] > most:
            raise InputError(
                f"K = {k[-1]} is too large: K can be at most the number of plots ({plots:,}), "
                f"the number of species ({species:,}) and {MOST_K}. Use a K of at most {most}."
            )
        require_within("fits", len(k) * self.replicates, "The sweep")
        if isinstance(self.intervals, tuple) and (unfitted := set(self.intervals) - set(k)):
            raise InputError(f"--intervals names K = {min(unfitted)}, which --k does not.")
        return self.model_copy(update={"k": k})

    def sampled(self, selected: int) -> tuple[int, ...]:
        if isinstance(self.intervals, tuple):
            return self.intervals
        return {"selected": (selected,), "all": self.k or (), "none": ()}[self.intervals]


class Comparison(Settings):
    """Comparing two surveys"""

    time: str = Field(default="year", description="in a table, the column of the year")
    region: str | None = Field(
        default=None, description="column to report change by (default: state for FIA, else none)"
    )
    bins: bool = Field(default=False, description="compare bins even where plots were remeasured")
    bin_degrees: float = Field(
        default=0.5, gt=0, le=180, description="of the bins, in a region with no remeasured plots"
    )


class Change(Comparison):
    """Change"""

    baseline: Window = Field(description="the earlier years, such as 2003:2007; they are folded in")
    years: Years = Field(description="the later years, such as 2008:2012; they are fitted")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.years != "latest" and self.baseline[1] >= self.years[0]:
            raise ValueError("the baseline must end before the later years begin")
        return self


class Folding(Settings):
    """Folding in"""

    k: int | None = Field(
        default=None, ge=1, description="a K with intervals (default: the selected)"
    )
    seed: Seed = 0


class Grouping(Settings):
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

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.weights and len(self.weights) != len(self.function):
            raise ValueError(f"give one weight for each of the {len(self.function)} functions")
        if self.permutations in range(1, 19):
            raise ValueError("fewer than 19 permutations can never pass at 5%. Use 0 for no test")
        if self.partition is not None and self.method == "agglomerative":
            raise ValueError("give a partition or the agglomerative method, not both")
        return self


class Cube(Settings):
    """Communities in place of species"""

    min_share: float = Field(
        default=0.1, ge=0, lt=1, description="a community is present in a plot above this share"
    )


class Study(Coverage, Filters, DataMart):
    """What to compute"""

    inputs: Paths = Field(description="files and folders, or fia:MN,IN, fia:east or fia:all")
    store: str | None = Field(default=None, description="folder for the results")
    name: str | None = Field(
        default=None,
        min_length=1,
        description="runs of one name follow each other (default: the study file's name)",
    )
    fia: FiaFilter = FiaFilter()
    table: TableLayout = TableLayout()
    communities: Sweep | None = None
    groups: Grouping | None = None
    cube: Cube = Cube()
    change: Change | None = None
    cluster: Cluster = Cluster()

    @model_validator(mode="before")
    @classmethod
    def _change_needs_communities(cls, values: Any) -> Any:
        implied = (
            isinstance(values, dict) and values.get("change") and not values.get("communities")
        )
        return values | {"communities": {}} if implied else values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.change and self.fia.years not in (None, self.change.years):
            raise ValueError("fia.years and change.years differ. Give only change.years")
        if self.cube != Cube() and not (self.communities and self.groups):
            raise ValueError("[cube] needs both [communities] and [groups]")
        return self
