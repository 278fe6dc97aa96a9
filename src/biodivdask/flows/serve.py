"""Running a study's flow now, or on a schedule."""

import asyncio
import hashlib
import logging
import re
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import platformdirs
import tzlocal
from prefect import get_client, serve
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterId, FlowRunFilter
from prefect.deployments import run_deployment
from prefect.deployments.runner import EntrypointType
from prefect.schedules import Cron
from prefect.schedules import Schedule as PrefectSchedule
from prefect.server.schemas.schedules import CronSchedule

from ..analyses.simulation.settings import Simulation
from ..engine.publishing import writable_store
from ..engine.resources import Resources
from ..errors import InputError
from ..flow_settings import Schedule, Server
from ..study import Study
from ..study_file import read_study
from .server import prefect_server
from .simulation import simulate
from .study import analyse


def run_flow(study: Study | Simulation, resources: Resources, server: Server) -> Any:
    """Someone is watching, so an outage ends the command, and its error is printed once."""
    name = _deployment_name(study)
    for handler in logging.getLogger().handlers + logging.getLogger("prefect.flow_runs").handlers:
        if isinstance(handler, logging.StreamHandler):
            handler.addFilter(lambda record: hasattr(record, "progress"))
    with prefect_server(_folder(server, name), server.port, may_join=True):
        if isinstance(study, Simulation):
            return simulate(study, resources, processes=True)
        return analyse(study, resources, processes=True, report=False, retries=0)


def serve_study(path: Path, timing: Schedule, resources: Resources, server: Server) -> None:
    """Serve until stopped. The schedule is paused then, and resumes with the same command."""
    name = _deployment_name(read_study(path))
    when, first = _cron(timing)
    with prefect_server(_folder(server, name), server.port, may_join=False):
        parameters = {
            "study": str(path.absolute()),
            "resources": resources.model_dump(),
            "processes": True,
            **timing.model_dump(include={"retries", "retry_minutes"}),
        }
        deployment: Any = analyse.to_deployment(
            name, schedule=when, parameters=parameters, entrypoint_type=EntrypointType.MODULE_PATH
        )
        _forget_missed_runs(deployed := deployment.apply())
        if timing.now:
            run_deployment(deployed, timeout=0)
        print(
            f"{name} runs at {when.cron!r} in {when.timezone} until you press Ctrl-C, "
            f"next on {first:%A %Y-%m-%d at %H:%M}.",
            file=sys.stderr,
        )
        serve(deployment, limit=1, print_starting_message=False)


def _forget_missed_runs(deployment: UUID) -> None:
    """A schedule that crashed was never paused, and Prefect would now fire all its late runs."""
    own = DeploymentFilter(id=DeploymentFilterId(any_=[deployment]))
    missed = FlowRunFilter.model_validate(
        {
            "state": {"type": {"any_": ["SCHEDULED"]}},
            "expected_start_time": {"before_": datetime.now(UTC)},
        }
    )
    with get_client(sync_client=True) as client:
        while runs := client.read_flow_runs(deployment_filter=own, flow_run_filter=missed):
            for run in runs:
                client.delete_flow_run(run.id)


def _cron(timing: Schedule) -> tuple[PrefectSchedule, datetime]:
    """The schedule, and its next time."""
    zone = timing.timezone or tzlocal.get_localzone_name() or "UTC"
    try:
        ZoneInfo(zone)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise InputError(
            f"There is no time zone {zone!r}. Give one like America/Chicago."
        ) from None
    try:
        when = Cron(timing.cron, timezone=zone)
    except ValueError:
        raise InputError(
            f"{timing.cron!r} is not a cron line. It has the minute, hour, day, month and weekday: "
            '"0 3 * * 1" is 3:00 on Mondays.'
        ) from None
    with suppress(ValueError, IndexError):
        return when, asyncio.run(CronSchedule(cron=timing.cron, timezone=zone).get_dates(n=1))[0]
    raise InputError(f"The time {timing.cron!r} never comes.")


def _deployment_name(study: Study | Simulation) -> str:
    """Two studies of one name on a server must not replace each other."""
    root = writable_store(study.store).root.absolute()
    readable = re.sub(r"\W+", "-", study.name or "").strip("-")[:60] or "study"
    return f"{readable}-{hashlib.sha256(f'{study.name} {root}'.encode()).hexdigest()[:6]}"


def _folder(server: Server, name: str) -> Path:
    default = platformdirs.user_data_path("biodivdask") / "servers" / name
    return (server.server_folder or default).expanduser().absolute()
