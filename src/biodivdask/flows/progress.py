"""A run's phases as Prefect tasks, and progress as logs and artifacts."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prefect import get_run_logger, task
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.cache_policies import NO_CACHE
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential,
)

from ..locations import is_outage
from ..progress import Progress

SECONDS_BETWEEN_UPDATES = 5


class FlowProgress(Progress):
    def __init__(self, retries: int, retry_minutes: float) -> None:
        super().__init__(shown=False)
        logging.getLogger("distributed").setLevel(logging.WARNING)  # Prefect would print it all
        self._retries, self._retry_minutes = retries, retry_minutes

    def outlasting_outages[T](self, work: Callable[[], T]) -> T:
        """All the work is tried again, since an outage can come between its phases too."""

        def announce(attempt: RetryCallState) -> None:
            error = attempt.outcome and attempt.outcome.exception()
            self.say(f"Trying again in {attempt.upcoming_sleep / 60:g} minutes, after: {error}")

        return Retrying(
            retry=retry_if_exception(is_outage),
            stop=stop_after_attempt(self._retries + 1),
            wait=wait_exponential(60 * self._retry_minutes),
            before_sleep=announce,
            reraise=True,
        )(work)

    def phase[T](self, name: str, work: Callable[[], T]) -> T:
        """Nothing passes through Prefect, which would inspect every element of it."""
        results: list[T] = []

        @task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
        def run() -> None:
            results.append(work())

        run()
        return results[-1]

    def say(self, line: str) -> None:
        get_run_logger().info("%s", line, extra={"progress": True})

    @contextmanager
    def counting(self, noun: str, count: int, cost: float) -> Iterator[Callable[[float], None]]:
        artifact: Any = None
        done, spent, told = 0, 0.0, time.monotonic()

        def advance(more: float) -> None:
            nonlocal artifact, done, spent, told
            done, spent = done + 1, spent + more
            if time.monotonic() - told > SECONDS_BETWEEN_UPDATES or (artifact and done == count):
                artifact = artifact or create_progress_artifact(0, description=noun)
                update_progress_artifact(artifact, min(100, 100 * spent / cost), description=noun)
                self.say(f"{done:,}/{count:,} {noun}")
                told = time.monotonic()

        yield advance


def record_summary(summary: str, path: str) -> None:
    # An indented block cannot be closed from within, so labels stay text.
    lines = f"{summary}\n\nPublished: {path}".splitlines()
    create_markdown_artifact("".join(f"    {line}\n" for line in lines), description="Summary")
