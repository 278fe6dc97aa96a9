"""What to compute. Each setting is declared once, for the CLI and for Python alike."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from .errors import InputError

PAPER_K = range(3, 27)
MOST_K = 250
MACROPLOT_DESIGNS = {501, 502}


def _integers(value: Any) -> list[int]:
    """From 4, "4,8,12", "3:26" (both ends included) or any iterable."""
    if hasattr(value, "__array__"):
        value = value.__array__().tolist()
    if isinstance(value, str):
        parts = [_integers(_span(part)) for part in value.split(",")]
        value = [number for part in parts for number in part]
    numbers = list(islice(value, 1001)) if isinstance(value, Iterable) else [value]
    if not 0 < len(numbers) <= 1000:
        raise ValueError("give between 1 and 1,000 values")
    return sorted(set(numbers))


def _span(text: str) -> range:
    ends = text.split(":")
    if len(ends) > 2 or not all(end.strip().isdecimal() for end in ends):
        raise ValueError("write a whole number, or a range as FIRST:LAST")
    if int(ends[0]) > int(ends[-1]):
        raise ValueError("the range ends before it starts")
    return range(int(ends[0]), int(ends[-1]) + 1)


def _window(value: Any) -> Any:
    if isinstance(value, str | int):
        value = _span(str(value))
    if isinstance(value, range) and value:
        value = value[0], value[-1]
    return value


def _names(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


Integers = Annotated[tuple[Annotated[int, Field(ge=1)], ...], BeforeValidator(_integers)]
Window = Annotated[tuple[int, int], BeforeValidator(_window)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """Validate, with one plain message for the first fault."""
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            reason = fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "extra_forbidden":
                reason = f"no such setting; there are {', '.join(cls.model_fields)}"
            where = f"{fault['loc'][0]} = {fault['input']!r}: " if fault["loc"] else ""
            raise InputError(where + reason) from None


class FiaFilter(Settings):
    """FIA input"""

    years: Window | None = Field(
        default=None, description="inventory years, such as 2008:2012 (default: all)"
    )
    min_diameter: float = Field(default=5.0, ge=0, description="smallest tree counted, in inches")
    min_trees: int = Field(default=10, ge=1, description="fewest counted trees on a plot")
    min_forested: float = Field(
        default=1.0, ge=0, le=1, description="least share of a plot that is forest"
    )
    designs: Integers = Field(default=(1,), description="plot designs, by DESIGNCD (default: 1)")

    @property
    def macroplots(self) -> bool:
        return not MACROPLOT_DESIGNS.isdisjoint(self.designs)

    @model_validator(mode="after")
    def _comparable_designs(self) -> Self:
        if self.macroplots and not MACROPLOT_DESIGNS.issuperset(self.designs):
            raise ValueError(
                "designs 501 and 502 tally large trees on macroplots, so their counts are not "
                "comparable with those of other designs. Analyse them in a run of their own."
            )
        return self


class TableLayout(Settings):
    """Table input"""

    plot: Names = Field(default=(), description="columns that name a plot (default: the first)")
    species: str | None = Field(default=None, description="in a long table, the species column")
    count: str | None = Field(default=None, description="in a long table, the count column")
    metadata: Names = Field(default=(), description="columns that describe the plots")
    transpose: bool = Field(default=False, description="species are in rows and plots in columns")
    keep: Names = Field(
        default=(), description="species or plots that only look like metadata or totals"
    )


class Sweep(Settings):
    """Fitting"""

    k: Integers | None = Field(
        default=None,
        description="numbers of communities: 4, 4,8,12 or 3:26 "
        "(default: 3:26, as far as the data can bear)",
    )
    replicates: int = Field(default=10, ge=1, le=1000, description="restarts at each K")
    seed: int = Field(default=0, ge=0, lt=2**32, description="seed of every random choice")

    def fitted_to(self, plots: int, species: int) -> "Sweep":
        """The same sweep with K spelt out, or an error if the data cannot bear it."""
        most = min(plots, species, MOST_K)
        k = self.k or tuple(k for k in PAPER_K if k <= most) or tuple(range(1, most + 1))
        if k[-1] > most:
            raise InputError(
                f"K = {k[-1]} is too large: K can be at most the number of plots ({plots:,}), "
                f"the number of species ({species:,}) and {MOST_K}. Use a K of at most {most}."
            )
        return self.model_copy(update={"k": k})


class Resources(Settings):
    """Where to compute"""

    workers: int | None = Field(
        default=None, ge=1, le=1024, description="cores to use here (default: all)"
    )
    scheduler: str | None = Field(default=None, description="address of a running Dask scheduler")

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("give workers or scheduler, not both")
        return self


class Study(Settings):
    inputs: tuple[Path, ...]
    fia: FiaFilter = FiaFilter()
    table: TableLayout = TableLayout()
    communities: Sweep = Sweep()
