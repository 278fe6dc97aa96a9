"""The settings of the sweep and the sampler."""

from typing import ClassVar, Literal

from pydantic import Field

from ...errors import InputError
from ...limits import require_within
from ...settings import Integers, Intervals, Section, Seed

PAPER_K = range(3, 27)
MOST_K = 250


class Sweep(Section):
    """Fitting"""

    counts_individuals: ClassVar[bool] = True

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
        bearable = tuple(k for k in PAPER_K if k <= most) or tuple(range(1, most + 1))
        k = self.k or bearable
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
