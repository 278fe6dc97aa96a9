"""Which figures of the communities a run can give, with their captions."""

from collections.abc import Iterator
from contextlib import suppress

import xarray as xr

from ....data.provenance import provenance_of
from ....data.roles import can_be_mapped, roles_of
from ....data.variables import plot_variable_names, positions, variables_like
from ....display.exhibits import Exhibit, View
from ....errors import InputError
from ....store.schema import DATA
from ..queries import best_fit, model_of
from ..settings import PAPER
from ..variables import COMMUNITIES
from .composition import choice_of_k, profiles, splits
from .maps import maps
from .plots import along, shares
from .ternary import ternary


def gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    data, k = DATA.of(run), view.k
    caption = "Leading species, with 95% intervals where the run has them."
    yield Exhibit.of(profiles, run, caption, k=k)
    if can_be_mapped(data):
        yield Exhibit.of(maps, run, "Each community's share, on a scale of its own.", k=k)
    yield Exhibit.of(shares, run, "The plots, in the order of their leading community.", k=k)
    if variable := _gradient(data):
        caption = f"Shares along {variable}, with 95% intervals where the run has them."
        yield Exhibit.of(along, run, caption, variable=variable, k=k)
    if COMMUNITIES.of(run).sizes["K"] > 1:
        if model_of(COMMUNITIES.of(run)) == PAPER:
            caption = "Grey dots are restarts, and the dotted line is the K that AIC chooses."
        else:
            caption = "The smallest K whose 90% interval reaches 0 is chosen."
        yield Exhibit.of(choice_of_k, run, caption)
        caption = "Each community is joined to the nearest at the K before. Areas show shares."
        yield Exhibit.of(splits, run, caption)
    if best_fit(run, k).sizes["community"] >= 3:
        caption = "Each dot is a plot; any arrows lead from the baseline to the later survey."
        yield Exhibit.of(ternary, run, caption, k=k)


def _gradient(data: xr.Dataset) -> str | None:
    """The time, unless that is only FIA's panels; or else the latitude or elevation."""
    roles = roles_of(data)
    times = () if provenance_of(data).is_fia else roles.time
    gradients = {*roles.latitude, *variables_like(data, "elevation")}
    for name in (*times, *(name for name in plot_variable_names(data) if name in gradients)):
        with suppress(InputError):
            positions(data, name)
            return name
    return None
