"""Which figures of the communities a run can give, with their captions."""

from collections.abc import Iterator
from contextlib import suppress

import xarray as xr

from ....data.provenance import provenance_of
from ....data.roles import can_be_mapped, roles_of
from ....data.variables import per_plot, plot_variable_names, positions, variables_like
from ....display.exhibits import Exhibit, View
from ....display.text import in_words
from ....errors import InputError
from ....store.schema import DATA
from ..queries import best_fit, has_intervals, model_of
from ..settings import PAPER
from ..variables import COMMUNITIES
from .composition import choice_of_k, profiles, splits
from .maps import maps
from .plots import along, shares
from .ternary import ternary


def gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    data, k = DATA.of(run), view.k
    intervals = ", with 95% intervals" if has_intervals(best_fit(run, k)) else ""
    caption = f"Each community's leading species{intervals}."
    yield Exhibit.of(profiles, run, caption, k=k)
    if can_be_mapped(data):
        yield Exhibit.of(maps, run, "Where each community is, by its share of the plots.", k=k)
    yield Exhibit.of(
        shares, run, "What each plot is made of, in the order of its leading community.", k=k
    )
    if variable := _gradient(data):
        caption = f"Shares along {in_words(per_plot(data, variable))}{intervals}."
        yield Exhibit.of(along, run, caption, variable=variable, k=k)
    if COMMUNITIES.of(run).sizes["K"] > 1:
        if model_of(COMMUNITIES.of(run)) == PAPER:
            caption = "Grey dots are restarts, and the dotted line is the K that AIC chooses."
        else:
            caption = (
                "The smallest number that predicts as well as the best is chosen: its 90% "
                "interval reaches 0."
            )
        yield Exhibit.of(choice_of_k, run, f"How many communities? {caption}").as_detail()
        caption = "How communities split as more are allowed. Areas show their shares."
        yield Exhibit.of(splits, run, caption).as_detail()
    if best_fit(run, k).sizes["community"] >= 3:
        caption = (
            "Each dot is a plot, nearest to the community that it holds most of. Any arrows lead "
            "from the earlier survey to the later."
        )
        yield Exhibit.of(ternary, run, caption, k=k).as_detail()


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
