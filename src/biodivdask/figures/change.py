"""How the shares moved between two surveys, size classes or years."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from ..errors import InputError
from ..inputs.functions import location_columns, locations
from ..queries.communities import best_fit, posterior_at, shares_of
from ..queries.parts import Run, part, parts
from .maps import map_panels
from .plots import positions
from .style import FAINT, INK, Figure, colours, panels, styled

GRID, NEIGHBOURS, MOST_ARROWS = 90, (12, 300), 150


@styled
def change_scatter(run: Run) -> Figure:
    """Each pair's share of each community in the later survey, against the earlier."""
    change = part(run, "change")
    k, pairs = change.sizes["community"], change.sizes["pair"]
    figure, axes = panels(
        k, 5 if k > 8 else 4, 2, sharex=True, sharey=True, width=min(10, 2.4 * k + 0.5)
    )
    before, after, moved = (
        change[n].values for n in ("theta_before", "theta_after", "pair_change")
    )
    for row, (panel, colour) in enumerate(zip(axes, colours(run, k), strict=True)):
        look: dict[str, Any] = {
            "alpha": min(1, 0.15 + 100 / max(pairs, 1)),
            "linewidths": 0,
            "rasterized": True,
        }
        panel.scatter(before[:, row], after[:, row], 8, colour, **look)
        panel.axline((0, 0), slope=1, color=FAINT, linewidth=0.7)
        title = f"{row + 1}: {100 * moved[:, row].mean():+.1f} points"
        panel.set(
            title=title, xlim=(0, 1), ylim=(0, 1), aspect=1, xticks=[0, 0.5, 1], yticks=[0, 0.5, 1]
        )
    figure.supxlabel("Earlier share", fontsize=9)
    figure.supylabel("Later share", fontsize=9)
    return figure


@styled
def change_map(run: Run) -> Figure:
    """Change by inverse distance, from the nearest 1% of the pairs: at least 12, at most 300."""
    change = part(run, "change")
    place = np.column_stack([change["lon"], change["lat"]]).astype(float)
    if (known := np.isfinite(place).all(axis=1)).sum() < 3:
        raise InputError("A map of change needs the `lat` and `lon` of at least three pairs.")
    place, moved = place[known], 100 * change["pair_change"].values[known]
    figure, axes = map_panels(change.sizes["community"], *place.T)
    lon, lat = np.meshgrid(
        *(np.linspace(*ends, GRID) for ends in (axes[0].get_xlim(), axes[0].get_ylim()))
    )
    flat = [np.cos(np.radians(place[:, 1].mean())), 1]
    tree, nearest = (
        KDTree(place * flat),
        np.arange(min(np.clip(len(place) // 100, *NEIGHBOURS), len(place))) + 1,
    )
    distance, neighbour = tree.query(np.dstack([lon, lat]) * flat, nearest)
    weight = 1 / np.maximum(distance, np.ptp(lat) / GRID / 2)  # a cell is no single point
    surface = np.array([np.average(each[neighbour], 2, weight) for each in moved.T])
    reach = max(3 * np.median(tree.query(place * flat, [2])[0]), np.ptp(lat) / GRID * 1.5)
    surface[:, distance[..., 0] > reach] = np.nan  # far from any pair, nothing is known
    most = max(np.nanquantile(np.abs(surface), 0.995), 0.1)
    for number, (panel, values) in enumerate(zip(axes, surface, strict=True), 1):
        drawn = panel.pcolormesh(
            lon, lat, values, cmap="BrBG", vmin=-most, vmax=most, rasterized=True
        )
        panel.set_title(f"Community {number}")
    figure.colorbar(
        drawn, ax=axes, label="Change (percentage points)", extend="both", shrink=0.6, aspect=30
    )
    return figure


@styled
def ternary(
    run: Run,
    towards: xr.Dataset | None = None,
    time: str | None = None,
    corners: Sequence[int] | None = None,
    k: int | None = None,
) -> Figure:
    """The plots among three communities, or two and all the rest, with arrows.

    Arrows go `towards` the same plots in a prediction, such as another size class; or from each
    place's first visit in `time` to its last; or else from the baseline of a change.
    """
    k = towards.sizes["community"] if towards is not None else k
    best = best_fit(run, k)
    if (k := best.sizes["community"]) < 3:
        raise InputError("A ternary plot needs at least three communities.")
    posterior = posterior_at(run, k)
    theta = shares_of(best if posterior is None else posterior)
    by_size = np.argsort(-best["share"].values, kind="stable") + 1
    named = list(corners or ([1, 2, 3] if k == 3 else sorted(by_size[:2])))[:3]
    if len(set(named) & set(theta.columns)) != len(named) or len(named) != 2 + (
        k == 3 == len(named)
    ):
        raise InputError(f"Give two of the communities 1 to {k} as corners; the third is the rest.")
    apexes = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
    corner = apexes[[named.index(n) if n in named else 2 for n in theta.columns]]
    figure, [panel] = panels(1, 1, 5, width=6.5)
    panel.fill(*apexes.T, fill=False, color=INK, linewidth=0.8)
    panel.scatter(
        theta @ corner[:, 0],
        theta @ corner[:, 1],
        np.clip(5000 / len(theta), 2, 20),
        FAINT,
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
    palette = colours(run, k)
    for place, (x, y) in enumerate(apexes):
        own = place < len(named)
        panel.plot(x, y, "o", markersize=10, color=palette[named[place] - 1] if own else FAINT)
        label = f"Community {named[place]}" if own else "All others"
        panel.annotate(
            label, (x, y), (0, 10 if y else -18), textcoords="offset points", ha="center"
        )
    panel.set(aspect=1, xlim=(-0.12, 1.12), ylim=(-0.08, 0.95))
    panel.set_axis_off()
    return figure


def _arrows(
    run: Run, theta: pd.DataFrame, towards: xr.Dataset | None, time: str | None
) -> Sequence[pd.DataFrame | np.ndarray]:
    if towards is not None:
        start, end = theta.align(shares_of(towards).dropna(), "inner", axis=0)
        if start.empty:
            raise InputError("The prediction has none of the run's plots.")
        return start, end
    if time:
        data = part(run, "data")
        when = positions(data, time).dropna().sort_values(kind="stable")
        place = pd.Series(locations(data, location_columns(data, ())), theta.index)[when.index]
        visits = theta.loc[when.index][place.duplicated(keep=False)].groupby(place)
        if not len(visits):
            raise InputError("No place is visited twice. Name the plots by place and time.")
        return visits.first(), visits.last()
    if "change" in parts(run) and part(run, "change").sizes["community"] == theta.shape[1]:
        return [part(run, "change")[name].values for name in ("theta_before", "theta_after")]
    return [np.empty((0, theta.shape[1]))] * 2
