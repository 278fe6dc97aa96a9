"""The cube in plain text, at the selected K."""

import xarray as xr

from ..communities.queries import best_fit
from ..communities.summary import estimate_in_words
from ..groups.summary import table_by_sigma
from ..groups.words import test_in_words
from .variables import CUBE


def summary(run: xr.DataTree) -> list[str]:
    cube, estimate = CUBE.of(run), best_fit(run)
    k, sigma = estimate["K"].item(), int(cube["selected_sigma"].values)
    at_k = cube.sel(K=k, sigma=slice(1, k))
    best = at_k.sel(replicate=estimate["replicate"].item())
    heldout = at_k["heldout_efficiency"].mean("replicate")
    group = cube.get("selected_group", best["group"].sel(sigma=sigma)).values
    members = (best["community"].values[group == g] for g in range(1, sigma + 1))
    listed = "; ".join(" ".join(map(str, communities)) for communities in members)
    if len(rare := best["community"].values[:k][group[:k] == 0]):
        listed += f". Too rare to place: {' '.join(map(str, rare))}"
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
