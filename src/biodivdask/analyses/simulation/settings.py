"""What to simulate."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...engine.resources import Cluster
from ...settings import Address, Integers, Seed, Settings, as_list

_Shares = Annotated[
    tuple[Annotated[float, Field(ge=0, le=1)], ...],
    BeforeValidator(as_list),
    Field(min_length=1),
]
_Errors = Annotated[
    tuple[Annotated[float, Field(ge=0)], ...], BeforeValidator(as_list), Field(min_length=1)
]
_TREE = {"true_sigma", "error"}
_KEYS = {
    "gradient": {"k", "missing", "clustering"},
    "microbial": _TREE,
    "grassland": _TREE,
    "power": {"k", "run"},
}


class Variation(Settings):
    """What to vary: each list becomes a dimension"""

    replicates: int | None = Field(
        default=None, ge=1, le=10_000, description="data sets (default: 10 of counts, else 100)"
    )
    plots: Integers | None = Field(
        default=None, description="such as 32,64,128 (default: the paper's, or about the run's)"
    )
    true_sigma: Integers | None = Field(default=None, description="functional groups, such as 2:5")
    error: _Errors | None = Field(default=None, description="relative error of the function")
    missing: _Shares | None = Field(
        default=None, description="share of the plots that lack half the species (default: 0,0.5)"
    )
    k: Integers | None = Field(
        default=None, description="to fit (default: 2:10, or about the run's)"
    )
    clustering: bool = Field(default=False, description="also try the usual clustering methods")
    run: str | None = Field(default=None, description="for power: its id (default: the latest)")
    seed: Seed = 0


class Simulation(Variation):
    """A simulation study"""

    design: Literal["gradient", "microbial", "grassland", "power"]
    store: Address | None = None
    name: str | None = Field(default=None, description="to open it by (default: the file's name)")
    cluster: Cluster = Cluster()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = set(self.model_dump(exclude_defaults=True))
        of_other_designs = set().union(*_KEYS.values()) - _KEYS[self.design]
        if stray := given & of_other_designs:
            raise ValueError(f"{min(stray)} does not apply to the design {self.design!r}")
        if self.plots and not 5 <= self.plots[0] <= self.plots[-1] <= 10**7:
            raise ValueError("plots must be between 5 and 10,000,000")
        return self
