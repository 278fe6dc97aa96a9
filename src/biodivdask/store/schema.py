"""The parts of a run: their variables, each declared once, and finding them in a run."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import xarray as xr

from ..errors import InputError, some
from ..locations import Location
from .runs import open_stored

type Run = xr.DataTree | xr.Dataset | Location  # opened, the result of one fit, or a store
type Parts = dict[str, xr.Dataset]


class Declared(NamedTuple):
    dims: tuple[str, ...]
    meaning: str


def with_interval(name: str, dims: tuple[str, ...], meaning: str) -> dict[str, Declared]:
    return {
        name: Declared(dims, meaning),
        f"{name}_low": Declared(dims, f"lower end of the 95% interval of {name}"),
        f"{name}_high": Declared(dims, f"upper end of the 95% interval of {name}"),
    }


class Part(NamedTuple):
    """One zarr group of a run."""

    name: str
    variables: Mapping[str, Declared]
    identified_by: str | None = None  # a variable that no other part has, for a lone Dataset

    def build(
        self, values: Mapping[str, Any], coords: Mapping[str, Any], data: xr.Dataset | None = None
    ) -> xr.Dataset:
        """With `data`, it takes the labels of those plots and species."""
        if undeclared := set(values) - set(self.variables):
            raise KeyError(f"The part {self.name!r} declares no {some(sorted(undeclared))}.")
        variables = {
            name: (declared.dims, values[name], {"long_name": declared.meaning})
            for name, declared in self.variables.items()
            if name in values
        }
        # A user's own coordinate, such as a K for potassium, stays in the data only.
        dims = {dim for name in values for dim in self.variables[name].dims}
        taken = {*self.variables, *coords, *dims} - {"plot", "species"}
        labels = {} if data is None else data["counts"].coords.variables
        own = {
            str(name): label
            for name, label in labels.items()
            if name not in taken and set(label.dims) <= dims
        }
        return xr.Dataset(variables, {**coords, **own})

    def find(self, run: Run) -> xr.Dataset | None:
        run = opened(run, self)
        if isinstance(run, xr.DataTree) and not run.is_leaf:
            return run.children[self.name].to_dataset() if self.name in run.children else None
        alone = run.to_dataset() if isinstance(run, xr.DataTree) else run
        return alone if self.identified_by in alone else None

    def of(self, run: Run) -> xr.Dataset:
        run = opened(run, self)
        if (found := self.find(run)) is not None:
            return found
        has = sorted(run.children) if isinstance(run, xr.DataTree) else []
        raise InputError(
            f"This needs a run that has `{self.name}`. This one has {has or 'only another part'}."
        )


DATA = Part("data", {}, identified_by="counts")  # its variables are the user's


def opened(run: Run, *needed: Part) -> xr.DataTree | xr.Dataset:
    """Open a store once for several parts: at its latest run that has any of those `needed`."""
    if isinstance(run, xr.DataTree | xr.Dataset):
        return run
    return open_stored(run, suits=holding(*needed))


def holding(*parts: Part) -> Callable[[xr.DataTree], bool]:
    return lambda run: any(part.name in run.children for part in parts)
