"""One variable across the runs of a study."""

import numpy as np
import xarray as xr

from ...errors import InputError
from ...locations import Location
from ...store.folder import Store
from ...store.runs import attrs_of, open_published, open_stored, published
from ..communities.queries import OF_POSTERIOR, best_fit, best_labels, lasting_names
from ..communities.variables import COMMUNITIES
from ..groups.variables import GROUPS


def stack_runs(
    store: Location, variable: str, *, study: str | None = None, selected: bool = False
) -> xr.DataArray:
    """Stack a variable, such as "communities/share", along `run`, oldest first and lazily.

    What a run lacks is NaN.

    Args:
        store: A folder or s3:// address.
        variable: A group of the runs, and its variable.
        study: Whose runs to take. By default, those of the latest study that has the group.
        selected: Whether to take each run's own selected K and sigma and its estimate as in
            `best_fit` (of `groups`, the whole data), and to label the communities by their
            lasting names.
    """
    part, _, name = variable.partition("/")
    study = study or open_stored(store, suits=lambda run: part in run.children).attrs.get("name")
    paths = published(Store(store)).values()
    own = (open_published(path) for path in paths if attrs_of(path).get("name") == study)
    holding = {run.attrs["id"]: run for run in own if part in run.children and name in run[part]}
    if not holding:
        raise InputError(
            f"No run of {repr(study) if study else 'this store'} has {variable!r}. Name a group "
            "and its variable, such as 'communities/share'."
        )
    arrays = []
    for run in holding.values():
        array = run[part].to_dataset()[name].reset_coords(drop=True)
        if "community" in array.dims and not study:
            raise InputError("Communities are matched only between the runs of a TOML study.")
        array = array.astype(object) if array.dtype.kind == "T" else array
        if selected:
            arrays.append(_selected(array, run, part).chunk())
        else:
            arrays.append(array.chunk(array.encoding.get("preferred_chunks", {})))
    stacked = xr.concat(arrays, "run", join="outer", coords="different", compat="equals")
    created = [run.attrs["created"].removesuffix("+00:00") for run in holding.values()]
    times = xr.DataArray(created, dims="run").astype("datetime64[s]")
    return stacked.assign_coords(run=list(holding), created=times)


def _selected(array: xr.DataArray, run: xr.DataTree, part: str) -> xr.DataArray:
    at = {"replicate": 0}
    if part != GROUPS.name and (fits := COMMUNITIES.find(run)) is not None:
        at = best_labels(fits)
    if part == COMMUNITIES.name and array.name in OF_POSTERIOR:
        array = best_fit(run)[array.name].reset_coords(drop=True).assign_coords(at)
    if "sigma" in array.dims:
        at["sigma"] = int(run[part].to_dataset()["selected_sigma"].values)
    if "K" in array.dims and at["K"] not in array["K"]:
        raise InputError(f"A run has no {part} at its selected K.")
    array = array.sel({dim: label for dim, label in at.items() if dim in array.dims})
    if "community" in array.dims:
        names = np.array(lasting_names(run), object)
        array = array.isel(community=slice(len(names))).assign_coords(community=names)
    return array
