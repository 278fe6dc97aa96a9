"""The settings of a prediction."""

from pydantic import Field

from ...settings import Seed, Settings


class Folding(Settings):
    """Folding in"""

    k: int | None = Field(
        default=None, ge=1, description="a K with intervals (default: the selected)"
    )
    seed: Seed = 0
