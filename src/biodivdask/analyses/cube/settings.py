"""The settings of the cube."""

from typing import ClassVar

from pydantic import Field

from ...settings import Section


class Cube(Section):
    """Communities in place of species"""

    stands_alone: ClassVar[bool] = False

    min_share: float = Field(
        default=0.1, ge=0, lt=1, description="a community is present in a plot above this share"
    )
