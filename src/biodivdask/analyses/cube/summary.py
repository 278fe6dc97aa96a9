"""The cube in plain text, at the selected K."""

import xarray as xr

from ..communities.queries import best_fit
from ..communities.summary import estimate_in_words
from ..groups.summary import doubts_of_sigma, table_by_sigma, test_in_words
from .variables import CUBE


def summary(run: xr.DataTree) -> list[str]:
    cube, estimate = CUBE.of(run), best_fit(run)
    k, sigma = estimate["K"].item(), int(cube["selected_sigma"].values)
    at_k = cube.sel(K=k, sigma=slice(1, k))
    best = at_k.sel(replicate=estimate["replicate"].item())
    heldout = at_k["heldout_efficiency"].mean("replicate")
    group = best["group"].sel(sigma=sigma).values
    members = (best["community"].values[group == g] for g in range(1, sigma + 1))
    listed = "; ".join(" ".join(map(str, communities)) for communities in members)
    return [
        f"The communities of K = {k} ({estimate_in_words(estimate)}) in place of species, with no "
        "plots averaged. Held-out is the mean of the replicates.",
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
