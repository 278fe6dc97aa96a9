"""The figures that a run can give, with their captions."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import xarray as xr

from .. import figures
from ..errors import InputError
from ..figures.plots import positions
from ..figures.style import Figure
from ..inputs.lookalikes import names_time
from ..queries.communities import best_fit, coordinates, plot_variables
from ..queries.parts import parts
from ..summary.simulation import VARIED


class Entry(NamedTuple):
    name: str
    draw: Callable[[], Figure]
    caption: str


def gallery(run: xr.DataTree, k: int | None = None, sigma: int | None = None) -> Iterator[Entry]:
    found = parts(run)

    def entry(figure: Callable[..., Figure], caption: str, **options: object) -> Entry:
        return Entry(figure.__name__, partial(figure, run, **options), caption)

    if "simulation" in run.attrs:
        yield from _simulation(run)
        return
    if "communities" in found:
        yield entry(
            figures.profiles,
            "Leading species. Where lines show 95% intervals, the bars are posterior means.",
            k=k,
        )
        if coordinates(found["data"]) is not None:
            yield entry(figures.maps, "Each community's share, on a scale of its own.", k=k)
        yield entry(figures.shares, "The plots, in the order of their leading community.", k=k)
        if variable := _gradient(found["data"]):
            yield entry(
                figures.along,
                f"Shares along {variable}, with 95% intervals where the run has them.",
                variable=variable,
                k=k,
            )
        if found["communities"].sizes["K"] > 1:
            yield entry(
                figures.choice_of_k,
                "Grey dots are restarts, and the dotted line is the K that AIC chooses.",
            )
            yield entry(
                figures.splits,
                "Each community is joined to the nearest at the K before. Areas show shares.",
            )
        if best_fit(run, k).sizes["community"] >= 3:
            yield entry(
                figures.ternary,
                "Each dot is a plot; any arrows lead from the baseline to the later survey.",
                k=k,
            )
    if "change" in found and found["change"].sizes["pair"]:
        yield entry(
            figures.change_scatter,
            "Each dot is a pair of visits, or a bin. Titles give the mean change.",
        )
        if np.isfinite(found["change"]["lat"] + found["change"]["lon"]).sum() >= 3:
            yield entry(
                figures.change_map, "Change, smoothed by inverse distance. It has no intervals."
            )
    if "groups" in found:
        yield entry(
            figures.species_tree,
            "How often subsamples part the same species. Shaded splits were not selected.",
        )
        yield entry(
            figures.scores,
            "The dotted line is the selected number of groups. Grey dots are subsamples.",
        )
        yield entry(
            figures.modelled,
            "The line is 1:1. Any bars lead to the prediction without that plot.",
            sigma=sigma,
        )
        yield entry(
            figures.motifs,
            "Medians, quartiles and ranges, by the groups that a plot holds.",
            sigma=sigma,
        )
    if "cube" in found:
        yield entry(
            figures.cube, "How well groups of communities predict the function of unseen plots."
        )


def _simulation(study: xr.DataTree) -> Iterator[Entry]:
    """Along the last varied setting: one figure for each case of the others."""
    cube = next(iter(parts(study).values()))
    others = [name for name in VARIED if name in cube.dims][:-1]
    for values in product(*(cube[name].values for name in others)):
        case = dict(zip(others, values, strict=True))
        name = "_".join(["simulation", *(f"{name}_{value:g}" for name, value in case.items())])
        yield Entry(name, partial(figures.simulation, cube.sel(case) if case else study), "")


def _gradient(data: xr.Dataset) -> str | None:
    """The time, unless that is only FIA's panels; or else the latitude."""
    names = [str(name) for name in plot_variables(data)]
    times = [name for name in names if names_time(name) and "dropped" not in data]
    times += ["plot"] * names_time(data.attrs.get("named_by", ""))
    for name in times + [
        name for name in names if name.lower() in ("lat", "latitude", "elevation")
    ]:
        with suppress(InputError):
            positions(data, name)
            return name
    return None
