"""One variable across the runs of a study."""

import xarray as xr

from ..errors import InputError
from ..locations import Location
from .folder import Store
from .runs import attrs_of, open_run, parts_of, published


def stack_runs(
    store: Location, variable: str, *, study: str | None = None, selected: bool = False
) -> xr.DataArray:
    """Stack a variable, such as "communities/share", along `run`, oldest first and lazily.

    The runs are those of `study`; by default, of the latest run's. What a run lacks is NaN.
    `selected` takes each run's own selected K and sigma, its best replicate (of `groups`, the
    whole data), and labels the communities by their lasting names.
    """
    study = study or open_run(store).attrs.get("name")
    paths = published(Store(store))
    own = [run for run, path in paths.items() if attrs_of(path).get("name") == study]
    group, _, name = variable.partition("/")
    opened = (open_run(store, run) for run in own)
    holding = {run.attrs["id"]: run for run in opened if name in parts_of(run).get(group, ())}
    if not holding:
        raise InputError(
            f"No run of {repr(study) if study else 'this store'} has {variable!r}. Name a group "
            "and its variable, such as 'communities/share'."
        )
    arrays = []
    for run in holding.values():
        array = run[group].to_dataset()[name].reset_coords(drop=True)
        if "community" in array.dims and not study:
            raise InputError("Communities are matched only between the runs of a TOML study.")
        array = array.astype(object) if array.dtype.kind == "T" else array
        array = _selected(array, parts_of(run), group) if selected else array
        arrays.append(
            array.chunk(array.encoding.get("preferred_chunks", {}) if not selected else {})
        )
    stacked = xr.concat(arrays, "run", join="outer", coords="different", compat="equals")
    created = [run.attrs["created"].removesuffix("+00:00") for run in holding.values()]
    times = xr.DataArray(created, dims="run").astype("datetime64[s]")
    return stacked.assign_coords(run=list(holding), created=times)


def _selected(array: xr.DataArray, run: dict[str, xr.Dataset], group: str) -> xr.DataArray:
    at = {"replicate": 0}
    if "communities" in run and group != "groups":
        fits = run["communities"]
        at["K"] = int(fits["selected_K"])
        at["replicate"] = int(fits["best_replicate"].sel(K=at["K"]))
    if "sigma" in array.dims:
        at["sigma"] = int(run[group]["selected_sigma"].values)
    if "K" in array.dims and at["K"] not in array["K"]:
        raise InputError(f"A run has no {group} at its selected K.")
    array = array.sel({dim: label for dim, label in at.items() if dim in array.dims})
    if "community" in array.dims:
        names = run["revision"]["name"].values.astype(object)
        array = array.isel(community=slice(len(names))).assign_coords(community=names)
    return array
