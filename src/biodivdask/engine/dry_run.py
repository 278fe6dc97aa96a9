"""What a study would compute, and roughly what that would take."""

from typing import Any

from dask.system import CPU_COUNT
from dask.utils import format_bytes, format_time

from ..data.dataset import size_of
from ..display.text import text_table
from ..store.folder import Store
from ..store.runs import published
from ..store.shards import ResultFiles
from .plan import Plan, Step
from .publishing import UNCHANGED, same_run
from .resources import Cluster
from .workers import RESIDENT, USABLE

BYTES_OF_A_PLOT = 400  # in a run's data


def dry_run(plan: Plan, store: Store, cluster: Cluster, study: str | None = None) -> str:
    if same_run(list(published(store).values()), plan.record()["fingerprint"], study):
        return UNCHANGED
    results = ResultFiles(store)
    steps = [step for stage in plan.stages for step in stage.steps(results)]
    steps = [step for step in steps if step.left or step.done]
    cores = cluster.workers or CPU_COUNT
    seconds = sum(step.wall_seconds(cores) for step in steps)
    memory = (max(map(_most_memory, steps), default=0) + RESIDENT) / USABLE
    shards = sum(cost.size for step in steps for cost in step.left)
    run = sum(stage.stored_bytes for stage in plan.stages)
    run += BYTES_OF_A_PLOT * plan.data.sizes["plot"]
    return (
        f"{size_of(plan.data)}.\n\n{_by_step(steps)}\n\n"
        f"Time: about {format_time(seconds)} on {cores:,} cores, besides reading and publishing.\n"
        f"Memory: about {format_bytes(int(memory))} for a worker with one thread.\n"
        f"Store: about {format_bytes(int(shards))} more in shards, and "
        f"{format_bytes(int(run))} for the run.\n"
        "These are rough. A step that waits for another's results is counted by a guess at them."
    )


def _by_step(steps: list[Step]) -> str:
    left = [format_time(step.core_seconds) if step.left else None for step in steps]
    columns: dict[str, Any] = {
        "step": ([step.noun for step in steps], "{}"),
        "shards": ([len(step.left) + len(step.done) for step in steps], "{:,}"),
        "done": ([len(step.done) for step in steps], "{:,}"),
        "core time left": (left, "{}"),
        "memory each": ([format_bytes(int(_most_memory(step))) for step in steps], "{}"),
    }
    return text_table(columns)


def _most_memory(step: Step) -> float:
    return max(cost.memory for cost in (*step.left, *step.done))
