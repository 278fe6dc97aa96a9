"""How a run's plots and functional groups differ from the previous run's."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import sparse_counts, text
from ...data.roles import LOCATION_VARIABLE
from ...methods.tree.partitions import adjusted_rand
from ..groups.queries import selected_groups
from .variables import REVISION


def compared_plots(before: xr.Dataset, after: xr.Dataset) -> xr.Dataset:
    old, new = _labels(before, "plot"), _labels(after, "plot")
    both = new.intersection(old)
    measures = [
        str(name)
        for name, variable in after.data_vars.items()
        if _is_measure(variable) and _is_measure(before.get(name))
    ]
    was, now = (
        pd.DataFrame({name: data[name].values for name in measures}, plots, dtype=float)
        for data, plots in ((before, old), (after, new))
    )
    same = np.isclose(was.loc[both], now.loc[both], rtol=1e-9, atol=0, equal_nan=True)
    left, came = ~old.isin(new), ~new.isin(old)
    again = np.zeros(len(new), bool)
    if LOCATION_VARIABLE in before and LOCATION_VARIABLE in after:  # as for FIA's visits
        old_places = _labels(before, LOCATION_VARIABLE)
        new_places = _labels(after, LOCATION_VARIABLE)
        again = came & new_places.isin(old_places[left])
        left &= ~old_places.isin(new_places[again])
    values = {
        "revised_plots": (~same).sum(axis=0),
        "mean": now.mean().to_numpy(),
        "previous_mean": was.mean().to_numpy(),
    }
    coords = {
        "added_plot": text(new[came & ~again]),
        "removed_plot": text(old[left]),
        "remeasured_plot": text(new[again]),
        "recounted_plot": text(both[_recounted(before, after, both)]),
        "measure": text(measures),
    }
    return REVISION.build(values, coords)


def _labels(data: xr.Dataset, name: str) -> pd.Index:
    return pd.Index(text(data[name].values))


def _recounted(before: xr.Dataset, after: xr.Dataset, plots: pd.Index) -> np.ndarray:
    species = _labels(after, "species").union(_labels(before, "species"), sort=False)

    def aligned(data: xr.Dataset) -> sparse.csr_array:
        cells = sparse_counts(data)[_labels(data, "plot").get_indexer(plots)].astype(float).tocoo()
        columns = species.get_indexer(_labels(data, "species"))[cells.col]
        counts = np.nan_to_num(cells.data, nan=-1)  # so that two gaps are equal
        return sparse.csr_array((counts, (cells.row, columns)), (len(plots), len(species)))

    return (aligned(before) != aligned(after)).sum(axis=1) > 0


def _is_measure(variable: xr.DataArray | None) -> bool:
    return variable is not None and variable.dims == ("plot",) and variable.dtype.kind in "iuf"


def compared_groups(before: xr.Dataset, after: xr.Dataset) -> xr.Dataset:
    now = selected_groups(after)
    was = selected_groups(before).reindex(now.index, fill_value=0)
    placed = (was > 0) & (now > 0)
    old, new = was[placed], now[placed]
    successor = new.groupby(old).agg(lambda groups: groups.mode().iloc[0])
    values = {
        "group": now.to_numpy(),
        "previous_group": was.to_numpy(),
        "moved": (placed & (was.map(successor) != now)).to_numpy(),
        "previous_sigma": int(before["selected_sigma"]),
        "group_agreement": adjusted_rand(old.to_numpy(), new.to_numpy()) if len(old) else np.nan,
    }
    return REVISION.build(values, {"species": text(now.index)})
