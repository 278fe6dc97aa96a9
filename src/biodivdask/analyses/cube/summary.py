"""The cube in plain text, at the selected K."""

import xarray as xr

from ..communities.queries import best_fit
from ..communities.summary import estimate_in_words
from ..groups.summary import table_by_sigma
from ..groups.words import test_in_words
from .report import by_group
from .variables import CUBE


def summary(run: xr.DataTree) -> list[str]:
    cube, estimate = CUBE.of(run), best_fit(run)
    k, sigma = estimate["K"].item(), int(cube["selected_sigma"].values)
    at_k = cube.sel(K=k, sigma=slice(1, k))
    best = at_k.sel(replicate=estimate["replicate"].item())
    heldout = at_k["heldout_efficiency"].mean("replicate")
    groups = by_group(run)
    rare = f". Too rare to place: {', '.join(groups.pop(0))}" if 0 in groups else ""
    listed = "; ".join(map(", ".join, groups.values())) + rare
    return [
        f"The communities of K = {k} ({estimate_in_words(estimate)}) in place of species, with no "
        "plots averaged. The table is of the paper's tree; held-out is the mean of the replicates.",
        table_by_sigma(best, heldout, agreement=(best["agreement"], "{:.2f}")),
        "\n".join(
            [
                f"The paper's rule chooses sigma = {best['paper_sigma'].values}.",
                f"Selected: sigma = {sigma}. Communities by group: {listed}.",
                test_in_words(cube),
            ]
        ),
    ]
