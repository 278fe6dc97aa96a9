"""The permutation test, in rounds of shards until its answer is clear."""

from typing import Any

import numpy as np

from ..compiled.kernels import source_hash
from ..execution.shards import Runner, Shard, digest
from ..groups.survey import Survey
from ..groups.tree import Tree
from ..groups.validation import (
    FEWEST_TO_PASS,
    SIGNIFICANCE,
    shuffled_statistics,
    statistic,
    verdict,
)
from ..study import Grouping
from . import costs

DEFAULT_PERMUTATIONS = 199
LARGE = 1000  # rows, from which a search takes longer than a task's round trip


def is_large(survey: Survey) -> bool:
    return survey.model.assemblages.plots >= LARGE


def basis_of(survey: Survey) -> str:
    """Names all that a tree of this survey depends on."""
    model, cells = survey.plots, survey.plots.assemblages.species_of_plot
    options = model.weights, model.species_means, model.geometric, survey.averaged, survey.start
    return digest(source_hash("groups"), *cells, model.observed, survey.location, *options)


def permutation_test(
    runner: Runner, survey: Survey, tree: Tree, settings: Grouping
) -> dict[str, Any]:
    if settings.permutations == 0:
        return {"selected_sigma": tree.chosen, "p_value": np.nan, "shuffled_efficiency": []}
    most, large = settings.permutations or DEFAULT_PERMUTATIONS, is_large(survey)
    common = {"most": settings.max_groups or len(survey.start), "seed": settings.seed}
    basis, batch = digest(basis_of(survey), common), 1 if large else FEWEST_TO_PASS
    shuffled: list[float] = []
    while not (
        end := verdict(statistic(tree), shuffled, most, large and not settings.permutations)
    ):
        last = min(most, max(FEWEST_TO_PASS, 2 * len(shuffled)))
        batches = (range(n, min(n + batch, last)) for n in range(len(shuffled), last, batch))
        shards = [
            Shard(
                f"shuffles{numbers.start}to{numbers.stop}-{basis}",
                {"numbers": numbers, **common},
                costs.of_trees(survey, len(numbers)),
            )
            for numbers in batches
        ]
        runner.compute(shuffled_statistics, survey, shards, "shuffles", quiet=not large)
        for shard in shards:
            shuffled += runner.results.load(shard.name, "statistic").tolist()
    p_value, used = end
    return {
        "selected_sigma": tree.chosen if p_value <= SIGNIFICANCE else 1,
        "p_value": p_value,
        "shuffled_efficiency": shuffled[:used],
    }
