"""Studies as Prefect flows. Only this package imports Prefect."""

import os

# Prefect reads these as it is imported, and hands them on to all that it starts.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
os.environ["PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY"] = "false"
# A temporary server would have no password.
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "false")

from .simulation import simulate
from .study import analyse

__all__ = ["analyse", "simulate"]
