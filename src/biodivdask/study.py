"""What to compute. Each setting is declared once, for files, the CLI and flows alike."""

from typing import Any, Self

from pydantic import Field, model_validator

from .analyses.change.settings import Change
from .analyses.communities.settings import Sweep
from .analyses.cube.settings import Cube
from .analyses.effects.settings import Dependence
from .analyses.estimates.settings import Estimation
from .analyses.groups.settings import Grouping
from .analyses.shifts.settings import Shifting
from .engine.resources import Cluster
from .errors import InputError
from .readers.settings import Inputs
from .settings import Section


class Study(Inputs):
    """What to compute"""

    store: str | None = Field(default=None, description="folder for the results")
    name: str | None = Field(
        default=None,
        min_length=1,
        description="runs of one name follow each other (default: the study file's name)",
    )
    by: str | None = Field(default=None, description="column with a run for each of its values")
    communities: Sweep | None = None
    groups: Grouping | None = None
    cube: Cube = Cube()
    change: Change | None = None
    effects: Dependence | None = None
    shifts: Shifting | None = None
    estimate: Estimation | None = None
    cluster: Cluster = Cluster()

    def sections(self) -> dict[str, Section]:
        return {name: value for name, value in self if isinstance(value, Section)}

    def require_analysis(self, subject: object = "The study") -> None:
        if not any(section.stands_alone for section in self.sections().values()):
            raise InputError(f"{subject} asks for nothing. Add a section, such as [communities].")

    def with_seed(self, seed: int | str) -> Self:
        seeded = {
            name: section.checked(**dict(section) | {"seed": seed})
            for name, section in self.sections().items()
            if "seed" in section.names()
        }
        return self.model_copy(update=seeded)

    @model_validator(mode="before")
    @classmethod
    def _with_communities_where_needed(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("communities"):
            return values
        built_on_them = "change", "effects", "shifts", "estimate"
        is_needed = any(values.get(name) is not None for name in built_on_them)
        return values | {"communities": {}} if is_needed else values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.change and self.fia.years not in (None, self.change.years):
            raise ValueError("fia.years and change.years differ. Give only change.years")
        if self.cube != Cube() and not (self.communities and self.groups):
            raise ValueError("[cube] needs both [communities] and [groups]")
        return self
