"""What a study would compute, and roughly what that would take."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from dask.system import CPU_COUNT
from dask.utils import format_bytes, format_time

from .execution.shards import Cost, Runner, Shard
from .execution.workers import RESIDENT, USABLE
from .inputs.dataset import size_of
from .inputs.read import read_inputs
from .pipeline import UNCHANGED, Analysis, store_of
from .progress import Progress
from .resources import TreeResources
from .stages import costs
from .stages.folding import BLOCK
from .stages.shuffles import DEFAULT_PERMUTATIONS, FEWEST_TO_PASS, is_large
from .store.runs import latest_attrs
from .store.shards import ResultFiles
from .study import Study
from .summary.text import table

LEVELS = 6  # of a tree whose depth is not known yet
COMPRESSED = 0.6


class _Unfinished(Exception):
    pass


class _Looking(Runner):
    """Notes the shards that a stage asks for, and stops it at the first that is missing."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.seen: dict[str, dict[str, tuple[Cost, bool]]] = defaultdict(dict)
        self.levels: set[str] = set()

    def compute(
        self, function: Any, data: object, shards: Collection[Shard], noun: str, quiet: bool = False
    ) -> None:
        self.seen[noun] |= {s.name: (s.cost, self.results.has(s.name)) for s in shards}
        if not all(done for _, done in self.seen[noun].values()):
            raise _Unfinished

    def keep(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        if not self.results.has(name):
            raise _Unfinished
        self.levels.add(name)
        return super().keep(name, compute)


def dry_run(study: Study, resources: TreeResources) -> str:
    store = store_of(study)
    runner = _Looking(ResultFiles(store), resources, Progress(False), cluster=study.cluster)
    analysis = Analysis.of(study, read_inputs(study))
    if latest_attrs(store).get("fingerprint") == analysis.record(study.name)["fingerprint"]:
        return UNCHANGED
    with suppress(_Unfinished):
        analysis.compute(runner)
    if analysis.groups:  # it does not need the communities
        with suppress(_Unfinished):
            analysis.groups.run(runner)
    steps = {noun: [(cost, False) for cost in each] for noun, each in _expected(analysis).items()}
    if levels := steps.get("levels of the tree"):
        done, whole = len(runner.levels), "subsamples" in runner.seen
        levels[:] = [(levels[0][0], True)] * done + ([] if whole else levels[done:] or levels[:1])
    steps |= {noun: list(shards.values()) for noun, shards in runner.seen.items()}
    tables = {
        noun: pd.DataFrame([cost._asdict() | {"done": done} for cost, done in shards])
        for noun, shards in steps.items()
        if shards
    }
    cores = runner.cluster.workers or CPU_COUNT
    return f"{size_of(analysis.data)}.\n\n{_describe(tables, cores, _run_size(analysis))}"


def _expected(analysis: Analysis) -> dict[str, list[Cost]]:
    """Later stages depend on the results of earlier ones; this assumes a K from mid-range."""
    steps: dict[str, list[Cost]] = defaultdict(list)
    if sweep := analysis.communities:
        settings, tally, ks = sweep.settings, sweep.tally, sweep.settings.k or ()
        steps["fits"] = [shard.cost for shard in sweep.shards.values()]
        for k in analysis.sampled(ks[len(ks) // 2]):
            steps["sets of chains"] += [
                costs.of_chains(tally, k, settings.sweeps)
            ] * settings.starts
            blocks = tally.counts.shape[0] * k // BLOCK + 1
            steps["blocks of plots"] += [costs.of_folding(tally, k, blocks)] * blocks
    if analysis.groups:
        survey, grouping = analysis.groups.survey, analysis.groups.settings
        tree, levels = costs.of_trees(survey), grouping.max_groups or LEVELS
        steps["levels of the tree"] = [tree._replace(seconds=tree.seconds / levels)] * (levels - 1)
        steps["subsamples"] = [tree] * grouping.replicates
        batch = 1 if is_large(survey) else FEWEST_TO_PASS
        default = FEWEST_TO_PASS if is_large(survey) else DEFAULT_PERMUTATIONS
        shuffles = default if grouping.permutations is None else grouping.permutations
        steps["shuffles"] = [costs.of_trees(survey, batch)] * -(-shuffles // batch)
        steps["trees without a species"] = [tree] * (len(survey.start) * grouping.importance)
        if analysis.cube and sweep:
            steps["trees of communities"] = [
                costs.of_cube_trees(survey, k) for _, k in sweep.shards
            ]
    return steps


def _run_size(analysis: Analysis) -> float:
    fits = analysis.communities.shards.values() if analysis.communities else []
    return COMPRESSED * sum(fit.cost.size for fit in fits) + 400 * analysis.data.sizes["plot"]


def _describe(steps: dict[str, pd.DataFrame], cores: int, run_size: float) -> str:
    left = [rows[~rows["done"]] for rows in steps.values()]
    seconds = [rows["seconds"].sum() for rows in left]
    columns: dict[str, Any] = {
        "step": (list(steps), "{}"),
        "shards": ([len(rows) for rows in steps.values()], "{:,}"),
        "done": ([rows["done"].sum() for rows in steps.values()], "{:,}"),
        "core time left": ([format_time(s) if s else None for s in seconds], "{}"),
        "memory each": ([format_bytes(int(rows["memory"].max())) for rows in steps.values()], "{}"),
    }
    wall = sum(max(rows["seconds"].sum() / cores, *rows["seconds"], 0) for rows in left)
    memory = (max([0, *(rows["memory"].max() for rows in steps.values())]) + RESIDENT) / USABLE
    shards = sum(rows["size"].sum() for rows in left)
    return (
        f"{table(columns)}\n\n"
        f"Time: about {format_time(wall)} on {cores:,} cores, besides reading and publishing.\n"
        f"Memory: about {format_bytes(int(memory))} for a worker with one thread.\n"
        f"Store: about {format_bytes(int(shards))} more in shards, and "
        f"{format_bytes(int(run_size))} for the run.\n"
        "These are rough. A step that waits for another's results is counted by a guess at them."
    )
