"""What each kind of shard takes: to order them, to keep within memory, and for a dry run.

The constants were fitted to simulated forests on the machine of docs/benchmarks.md.
"""

from ..communities.model import Tally
from ..execution.search import split_seconds
from ..execution.shards import Cost
from ..groups.survey import Survey
from ..posterior.assignments import LANES
from ..posterior.sampler import DRAWS, FEWEST_SWEEPS, chain_count, most_sweeps, sweep_work

FOLDING_SWEEPS, FOLDING_DRAWS = 280, 768


def of_fit(tally: Tally, k: int) -> Cost:
    (plots, species), cells = tally.counts.shape, tally.counts.nnz
    seconds = (0.3 + 1.8e-6 * cells) * (k + 20) / 34
    return Cost(
        seconds, 120 * cells + 40 * (plots + 4 * species) * (k + 8), 4 * (plots + 2 * species) * k
    )


def of_chains(tally: Tally, k: int, sweeps: int | None) -> Cost:
    plots, species = tally.counts.shape
    size = 4 * chain_count(tally, k) * DRAWS * k * species
    sweeps = sweeps or max(FEWEST_SWEEPS, int(most_sweeps(tally, k) / 1.5))
    memory = 6 * size + 12 * LANES * plots * k + 100 * tally.counts.nnz
    return Cost(sweeps * _sweep_seconds(tally, k), memory, size)


def of_folding(tally: Tally, k: int, blocks: int) -> Cost:
    values = (tally.counts.shape[0] * k + tally.unsurveyed.sum(axis=1)[tally.gap].sum()) / blocks
    seconds = FOLDING_SWEEPS * _sweep_seconds(tally, k) / blocks + 3e-8 * FOLDING_DRAWS * values
    return Cost(seconds, 16 * FOLDING_DRAWS * values, 12 * values)


def _sweep_seconds(tally: Tally, k: int) -> float:
    return 2.7e-9 * sweep_work(tally, k) * (1 + 16 / k)


def of_trees(survey: Survey, trees: int = 1) -> Cost:
    presence = survey.model.assemblages.presence
    rows, species = presence.shape
    seconds = 5 * split_seconds(survey.model, species) + 3e-6 * rows + 0.005
    memory = (
        100 * presence.nnz + rows * (species + 600 * len(survey.model.weights)) + 32 * species**2
    )
    return Cost(trees * seconds, memory, 4000)


def of_cube_trees(survey: Survey, k: int) -> Cost:
    rows = survey.plots.assemblages.plots
    return Cost(k * (0.002 + 1e-6 * rows), rows * (800 + 60 * k), 4000)
