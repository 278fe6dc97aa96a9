"""From the shards of the sweep to the part `communities`."""

from collections.abc import Mapping
from typing import Any

import dask.array
import numpy as np
import xarray as xr

from ...methods.mixture.align import FOUND, SAME, match, order_after, similarities, stability
from ...store.shards import Results
from .fitting import Fitting
from .variables import COMMUNITIES


def ranked_replicates(log_likelihood: np.ndarray) -> np.ndarray:
    """Along the first axis, the best first."""
    return np.argsort(-log_likelihood, axis=0, kind="stable")


def by_size(fits: xr.Dataset, replicate: int, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One fit's theta and phi with the largest community first, and the order that puts it so.

    Work that builds on a fit uses this order, since the labels depend on the other K.
    """
    at = replicate, fits["K"].values.tolist().index(k)
    order = np.argsort(-fits["share"].values[at][:k], kind="stable")
    theta, phi = (
        fits[n].data.blocks[at].compute(scheduler="synchronous") for n in ("theta", "phi")
    )
    return theta[0, 0][:, order], phi[0, 0][order], order


def _numbered(
    results: Results, best: np.ndarray, earlier: np.ndarray | None, selected: int
) -> list[np.ndarray]:
    """The best phi at each K, in order. Numbers spread from the smallest K, or from `earlier`."""
    phis, shares = ([results.load(name, array) for name in best] for array in ("phi", "share"))
    if earlier is None or not (similarities(earlier, phis[selected]) >= SAME).any():
        earlier, selected = np.empty((0, phis[0].shape[1])), 0
    phis[selected] = phis[selected][order_after(earlier, phis[selected], shares[selected], SAME)]
    for column in range(selected + 1, len(best)):
        phis[column] = phis[column][order_after(phis[column - 1], phis[column], shares[column])]
    for column in reversed(range(selected)):
        phis[column] = phis[column][order_after(phis[column + 1], phis[column], shares[column])]
    return phis


def assemble_fits(
    data: xr.Dataset,
    fitting: Fitting,
    shards: Mapping[tuple[int, int], str],
    results: Results,
    earlier: np.ndarray | None,
) -> xr.Dataset:
    """`shards` names the shard of each (replicate, K). theta and phi are left lazy.

    The communities at the selected K take the numbers of their likes in `earlier`.
    """
    replicates, ks = (sorted(set(labels)) for labels in zip(*shards, strict=True))
    names = np.array([[shards[replicate, k] for k in ks] for replicate in replicates])
    plots, species, most = data.sizes["plot"], data.sizes["species"], ks[-1]
    values: dict[str, Any] = {
        variable: np.array([[results.load(name, variable) for name in row] for row in names])
        for variable in ("log_likelihood", "heldout", "converged")
    }
    values |= fitting.scores(results, ks, values["log_likelihood"])
    values["best_replicate"] = ranked_replicates(values["log_likelihood"])[0]
    values["stability"] = np.empty(len(ks))
    values["share"], values["agreement"] = np.full((2, *names.shape, most), np.nan)

    orders = {}
    best = names[values["best_replicate"], range(len(ks))]
    references = _numbered(results, best, earlier, ks.index(values["selected_K"]))
    for column, (k, reference) in enumerate(zip(ks, references, strict=True)):
        phis = [results.load(name, "phi") for name in names[:, column]]
        shares = [results.load(name, "share") for name in names[:, column]]
        values["stability"][column] = stability(phis)
        for row, name in enumerate(names[:, column]):
            orders[name], values["agreement"][row, column, :k] = match(reference, phis[row])
            values["share"][row, column, :k] = shares[row][orders[name]]
    values["found"] = (values["agreement"] >= FOUND).sum(axis=0)

    def lazy(variable: str, shape: tuple[int, int], community_axis: int) -> dask.array.Array:
        def chunk(block_id: tuple[int, ...]) -> np.ndarray:
            name = names[block_id[:2]]
            fitted = results.load(name, variable).take(orders[name], axis=community_axis)
            padded = np.full(shape, np.nan, np.float32)
            padded[: fitted.shape[0], : fitted.shape[1]] = fitted
            return padded[None, None]

        chunks = ((1,) * len(replicates), (1,) * len(ks), *((size,) for size in shape))
        # Naming the array spares Dask from hashing every result that `chunk` can reach.
        return dask.array.map_blocks(
            chunk, chunks=chunks, meta=np.empty((0,) * 4, np.float32), name=variable
        )

    values["theta"] = lazy("theta", (plots, most), community_axis=1)
    values["phi"] = lazy("phi", (most, species), community_axis=0)
    coords = {"replicate": replicates, "K": ks, "community": np.arange(1, most + 1)}
    return COMMUNITIES.build(values, coords, data)
