"""The cube in plain text, at the best fit."""

import xarray as xr

from ..communities.queries import best_labels
from ..communities.variables import COMMUNITIES
from ..groups.summary import doubts_of_sigma, table_by_sigma, test_in_words
from .variables import CUBE


def summary(run: xr.DataTree) -> list[str]:
    cube, labels = CUBE.of(run), best_labels(COMMUNITIES.of(run))
    k, replicate, sigma = labels["K"], labels["replicate"], int(cube["selected_sigma"].values)
    at_k = cube.sel(K=k, sigma=slice(1, k))
    best = at_k.sel(replicate=replicate)
    heldout = at_k["heldout_efficiency"].mean("replicate")
    group = best["group"].sel(sigma=sigma).values
    members = (best["community"].values[group == g] for g in range(1, sigma + 1))
    listed = "; ".join(" ".join(map(str, communities)) for communities in members)
    return [
        f"The communities of K = {k} (replicate {replicate}) in place of species, with no plots "
        "averaged. Held-out is the mean of the replicates.",
        table_by_sigma(best, heldout, agreement=(best["agreement"], "{:.2f}")),
        "\n".join(
            [
                f"The paper's rule chooses sigma = {best['paper_sigma'].values}.",
                test_in_words(cube),
                f"Selected: sigma = {sigma}. Communities by group: {listed}.",
                *doubts_of_sigma(heldout, sigma),
            ]
        ),
    ]
