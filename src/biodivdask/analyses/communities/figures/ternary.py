"""The plots among three communities, and how they moved."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ....data.roles import place_numbers, roles_of
from ....data.variables import positions
from ....display.palette import FAINT, INK, palette
from ....display.style import Figure, page_width, panels, styled, wrapped
from ....errors import InputError
from ....store.schema import DATA, Run, opened
from ..names import community_labels
from ..queries import best_fit, shares_of
from ..variables import COMMUNITIES
from .categories import categories_of, legend_of_categories
from .colours import colours

MOST_ARROWS = 150


@styled
def ternary(
    run: Run,
    towards: xr.Dataset | None = None,
    time: str | None = None,
    corners: Sequence[int] | None = None,
    k: int | None = None,
    by: str | None = None,
) -> Figure:
    """The plots among three communities, or two and all the rest, with arrows.

    Arrows go `towards` the same plots in a prediction, such as another size class; or from each
    place's first visit in `time` to its last; or else from the baseline of a change. The dots
    have a colour for each category `by`.
    """
    run = opened(run, COMMUNITIES)
    k = towards.sizes["community"] if towards is not None else k
    best = best_fit(run, k)
    if (k := best.sizes["community"]) < 3:
        raise InputError("A ternary plot needs at least three communities.")
    theta = shares_of(best)
    by_size = np.argsort(-best["share"].values, kind="stable") + 1
    named = list(corners or ([1, 2, 3] if k == 3 else sorted(by_size[:2])))[:3]
    all_known = len(set(named) & set(theta.columns)) == len(named)
    enough = len(named) == 2 or (len(named) == 3 and k == 3)
    if not (all_known and enough):
        raise InputError(f"Give two of the communities 1 to {k} as corners; the third is the rest.")
    apexes = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
    corner = apexes[[named.index(n) if n in named else 2 for n in theta.columns]]
    figure, [panel] = panels(1, 1, min(page_width(), 4))
    panel.fill(*apexes.T, fill=False, color=INK, linewidth=0.8)
    categories, shades = categories_of(run, by), np.full(len(theta), FAINT, object)
    if by:
        legend_of_categories(figure, categories)
        for rows, colour in zip(categories.values(), palette(), strict=False):
            shades[rows] = colour
    panel.scatter(
        theta @ corner[:, 0],
        theta @ corner[:, 1],
        np.clip(5000 / len(theta), 2, 20),
        shades.tolist(),
        linewidths=0,
        rasterized=True,
    )
    start, end = (np.asarray(ends) @ corner for ends in _arrows(run, theta, towards, time))
    shown = np.unique(np.linspace(0, len(start) - 1, min(len(start), MOST_ARROWS), dtype=int))
    if len(shown):
        panel.quiver(
            *start[shown].T,
            *(end - start)[shown].T,
            angles="xy",
            scale_units="xy",
            scale=1,
            width=0.003,
            color=INK,
        )
        panel.set_title(f"Arrows: {len(shown):,} of {len(start):,}")
    own_colours, labels = colours(run, k), community_labels(run, k)
    for place, (x, y) in enumerate(apexes):
        own = place < len(named)
        panel.plot(x, y, "o", markersize=8, color=own_colours[named[place] - 1] if own else FAINT)
        label = wrapped(labels[named[place] - 1], 0.3) if own else "All others"
        look: dict[str, Any] = {"ha": "center", "va": "bottom" if y else "top"}
        panel.annotate(label, (x, y), (0, 8 if y else -8), textcoords="offset points", **look)
    panel.set(aspect=1, xlim=(-0.22, 1.22), ylim=(-0.2, 1.05))
    panel.set_axis_off()
    return figure


def _arrows(
    run: xr.DataTree | xr.Dataset, theta: pd.DataFrame, towards: xr.Dataset | None, time: str | None
) -> Sequence[pd.DataFrame | np.ndarray]:
    if towards is not None:
        start, end = theta.align(shares_of(towards).dropna(), "inner", axis=0)
        if start.empty:
            raise InputError("The prediction has none of the run's plots.")
        return start, end
    if time:
        data = DATA.of(run)
        when = positions(data, time).dropna().sort_values(kind="stable")
        roles = roles_of(data)
        columns = roles.place or roles.naming_apart_from(time)
        place = pd.Series(place_numbers(data, columns), theta.index)[when.index]
        visits = theta.loc[when.index][place.duplicated(keep=False)].groupby(place)
        if not len(visits):
            raise InputError("No place is visited twice. Name the plots by place and time.")
        return visits.first(), visits.last()
    # By its stored name, since that analysis imports this one.
    change = run.children.get("change") if isinstance(run, xr.DataTree) else None
    if change is not None and change.sizes["community"] == theta.shape[1]:
        return [change[name].values for name in ("theta_before", "theta_after")]
    return [np.empty((0, theta.shape[1]))] * 2
