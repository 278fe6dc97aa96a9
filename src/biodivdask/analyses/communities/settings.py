"""The settings of the sweep and the sampler."""

from typing import Literal

from pydantic import Field

from ...errors import InputError
from ...limits import require_within
from ...settings import Integers, Intervals, Section, Seed

Model = Literal["clumped", "presence", "amounts", "independent"]
PAPER: Model = "independent"
PAPER_K = range(3, 27)
MOST_K = 250


def most_k(plots: int, species: int) -> int:
    return min(plots, species, MOST_K)


class Sweep(Section):
    """Fitting"""

    model: Model | None = Field(
        default=None,
        description="clumped counts, presence, amounts, or the paper's independent individuals "
        "(default: whichever of the first three the values are)",
    )
    k: Integers | None = Field(
        default=None,
        description="numbers of communities: 4, 4,8,12 or 3:26 "
        "(default: from 1 until more predict no better; for the paper's model, 3:26)",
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
        description="of each chain, half of them to warm up (default: until they have mixed)",
    )
    starts: int = Field(default=2, ge=1, le=32, description="best fits that chains start from")
    seed: Seed = 0

    def fitted_to(self, model: Model, plots: int, species: int) -> Sweep:
        """The same sweep with its defaults spelt out, or an error if the data cannot bear it."""
        most, k = most_k(plots, species), self.k
        if model == PAPER and not k:
            k = tuple(each for each in PAPER_K if each <= most) or tuple(range(1, most + 1))
        if (largest := max(k or self.listed_intervals, default=1)) > most:
            raise InputError(
                f"K = {largest} is too large: K can be at most the number of plots ({plots:,}), "
                f"the number of species ({species:,}) and {MOST_K}. Use a K of at most {most}."
            )
        if k:
            require_within("fits", len(k) * self.replicates, "The sweep")
            if unfitted := set(self.listed_intervals) - set(k):
                raise InputError(f"--intervals names K = {min(unfitted)}, which --k does not.")
        return self.model_copy(update={"model": model, "k": k})

    @property
    def listed_intervals(self) -> tuple[int, ...]:
        return self.intervals if isinstance(self.intervals, tuple) else ()

    def sampled(self, fitted: list[int], selected: int) -> list[int]:
        if isinstance(self.intervals, tuple):
            return list(self.intervals)
        return {"selected": [selected], "all": fitted, "none": []}[self.intervals]
