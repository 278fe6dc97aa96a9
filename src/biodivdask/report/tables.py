"""A run as tidy tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ..inputs.dataset import sparse_counts
from ..queries.communities import best_fit, plot_table, posterior_at
from ..queries.groups import group_table, level_of, motif_table
from ..queries.parts import parts

Tables = Iterator[tuple[str, pd.DataFrame]]


def tables(run: xr.DataTree, k: int | None, sigma: int | None) -> Tables:
    found = parts(run)
    if "simulation" in run.attrs:
        for name, trials in found.items():
            yield from _by_dimensions(name, trials)
        return
    data, cells = found["data"], sparse_counts(found["data"]).tocoo()
    yield "plots", plot_table(run, k).reset_index()
    labels = {
        dim: pd.Categorical.from_codes(at, data[dim].values)
        for dim, at in zip(("plot", "species"), cells.coords, strict=True)
    }
    yield "counts", pd.DataFrame({**labels, "count": cells.data})
    if "communities" in found:
        best = best_fit(run, k)
        posterior = posterior_at(run, best.sizes["community"])
        yield "fits", _long(found["communities"][["log_likelihood", "aic", "heldout", "converged"]])
        yield "communities", _long(best[["share"]])
        for name in "theta", "phi":
            table = best[[name]]
            if posterior is not None:
                ends = {
                    name: f"{name}_mean",
                    f"{name}_low": f"{name}_low",
                    f"{name}_high": f"{name}_high",
                }
                table = table.assign({new: posterior[old] for old, new in ends.items()})
            yield name, _long(table)
    if "groups" in found:
        tree, level = found["groups"], level_of(found["groups"], sigma)
        yield "groups", group_table(run, level).reset_index().assign(sigma=level)
        yield "motifs", motif_table(run, level).reset_index().assign(sigma=level)
        yield "functions", _long(tree[["observed", "modelled", "predicted"]].sel(sigma=level))
        yield "scores", _long(_along(tree, "replicate", "sigma"))
    for name, part, dims in [
        ("change", "change", ("region", "community")),
        ("pairs", "change", ("pair", "community")),
        ("cube", "cube", ("replicate", "sigma", "K")),
        ("revision", "revision", ("community",)),
    ]:
        if part in found and set(dims) <= set(found[part].dims):
            yield name, _long(_along(found[part], *dims))


def _along(part: xr.Dataset, *dims: str) -> xr.Dataset:
    """The variables that vary along the first of these, and along no others than these."""
    return part[
        [n for n, v in part.data_vars.items() if dims[0] in v.dims and set(v.dims) <= set(dims)]
    ]


def _long(part: xr.Dataset) -> pd.DataFrame:
    texts = {name: v.astype(object) for name, v in part.variables.items() if v.dtype.kind == "T"}
    return part.assign(texts).to_dataframe().reset_index()


def _by_dimensions(name: str, trials: xr.Dataset) -> Tables:
    own = ["sigma", "K", "plot", "species", "method"]
    kinds = {variable: [d for d in own if d in trials[variable].dims] for variable in trials}
    for dims in np.unique(["_".join(dims) for dims in kinds.values()]):
        table = _long(trials[[n for n, each in kinds.items() if "_".join(each) == dims]])
        yield f"{name}_by_{dims or 'replicate'}", table
