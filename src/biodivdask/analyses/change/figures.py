"""How the shares moved between two surveys."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from ...data.roles import within_180
from ...display.exhibits import Exhibit, View
from ...display.maps import map_panels
from ...display.palette import FAINT
from ...display.style import Figure, panels, styled
from ...errors import InputError
from ...store.schema import Run, opened
from ..communities.figures.colours import colours
from .variables import CHANGE

GRID, FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 90, 12, 300


@styled
def change_scatter(run: Run) -> Figure:
    """Each pair's share of each community in the later survey, against the earlier."""
    run = opened(run, CHANGE)
    change = CHANGE.of(run)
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
    change = CHANGE.of(run)
    placed = change.isel(pair=_placed(change))
    if placed.sizes["pair"] < 3:
        raise InputError("A map of change needs the `lat` and `lon` of at least three pairs.")
    points = np.column_stack([within_180(placed["lon"].values), placed["lat"]])
    figure, axes = map_panels(change.sizes["community"], *points.T)
    lon, lat = np.meshgrid(
        np.linspace(*axes[0].get_xlim(), GRID), np.linspace(*axes[0].get_ylim(), GRID)
    )
    surfaces = _by_inverse_distance(points, 100 * placed["pair_change"].values, lon, lat)
    most = max(np.nanquantile(np.abs(surfaces), 0.995), 0.1)
    for number, (panel, surface) in enumerate(zip(axes, surfaces, strict=True), 1):
        drawn = panel.pcolormesh(
            lon, lat, surface, cmap="BrBG", vmin=-most, vmax=most, rasterized=True
        )
        panel.set_title(f"Community {number}")
    figure.colorbar(
        drawn, ax=axes, label="Change (percentage points)", extend="both", shrink=0.6, aspect=30
    )
    return figure


def _by_inverse_distance(
    points: np.ndarray, values: np.ndarray, lon: np.ndarray, lat: np.ndarray
) -> np.ndarray:
    """A surface on this grid for each column of values; NaN far from any point."""
    to_distance = [np.cos(np.radians(points[:, 1].mean())), 1]
    neighbours = KDTree(points * to_distance)
    wanted = np.clip(len(points) // 100, FEWEST_NEIGHBOURS, MOST_NEIGHBOURS)
    ranks = np.arange(min(wanted, len(points))) + 1
    distance, nearest = neighbours.query(np.dstack([lon, lat]) * to_distance, ranks)
    cell = np.ptp(lat) / GRID
    weight = 1 / np.maximum(distance, cell / 2)  # a cell is no single point
    surfaces = np.array([np.average(column[nearest], 2, weight) for column in values.T])
    spacing = np.median(neighbours.query(points * to_distance, [2])[0])
    surfaces[:, distance[..., 0] > max(3 * spacing, 1.5 * cell)] = np.nan
    return surfaces


def _placed(change: xr.Dataset) -> np.ndarray:
    return (change["lat"].notnull() & change["lon"].notnull()).values


def gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    change = CHANGE.of(run)
    if change["K"] == 1:
        return
    if change.sizes["pair"]:
        caption = "Each dot is a pair of visits, or a bin. Titles give the mean change."
        yield Exhibit.of(change_scatter, run, caption)
    if _placed(change).sum() >= 3:
        caption = "Change, smoothed by inverse distance. It has no intervals."
        yield Exhibit.of(change_map, run, caption)
