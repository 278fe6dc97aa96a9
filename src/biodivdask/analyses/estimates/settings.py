"""The settings of the estimates."""

from pydantic import Field

from ...settings import Evaluations, Names, Section


class Estimation(Section):
    """Estimates"""

    evaluation: Evaluations = Field(
        default="latest", description="EVALIDs such as 441801, or each state's latest"
    )
    domains: Names = Field(
        default=("state",),
        description="columns to estimate by, such as county or state,ownership (default: state)",
    )

    def columns(self) -> tuple[str, ...]:
        return self.domains

    def evaluated(self) -> Evaluations:
        return self.evaluation
