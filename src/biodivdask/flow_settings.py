"""When a flow runs, and on which server. The CLI reads these without importing Prefect."""

from pathlib import Path

from pydantic import Field

from .settings import Settings


class Schedule(Settings):
    """When to run"""

    cron: str = Field(description='minute, hour, day, month and weekday, such as "0 3 * * 1"')
    timezone: str | None = Field(
        default=None, description="such as America/Chicago (default: this machine's)"
    )
    now: bool = Field(default=False, description="also run once at the start")
    retries: int = Field(default=3, ge=0, le=10, description="of a task, after an outage")
    retry_minutes: float = Field(
        default=5, ge=0, description="before the first retry; each further one waits twice as long"
    )


class Server(Settings):
    """The Prefect server that starts when PREFECT_API_URL is not set"""

    server_folder: Path | None = Field(
        default=None, description="for its database and password (default: in your user data)"
    )
    port: int | None = Field(
        default=None, ge=1, le=65535, description="on loopback (default: 4200, or any that is free)"
    )
