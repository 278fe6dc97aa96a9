"""How the shares moved between two surveys."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from ...data.roles import side_by_side
from ...display.exhibits import Exhibit, View
from ...display.maps import map_panels
from ...display.palette import FAINT
from ...display.style import Figure, panels, set_titles, styled
from ...errors import InputError
from ...store.schema import Run, opened
from ..communities.figures.colours import colours
from ..communities.names import community_labels
from .variables import CHANGE

GRID, FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 90, 12, 300


@styled
def change_scatter(run: Run) -> Figure:
    """Each pair's share of each community in the later survey, against the earlier."""
    run = opened(run, CHANGE)
    change = CHANGE.of(run)
    k, pairs = change.sizes["community"], change.sizes["pair"]
    figure, axes = panels(k, 4, 1.6, sharex=True, sharey=True)
    before, after = (change[n].values for n in ("theta_before", "theta_after"))
    for row, (panel, colour) in enumerate(zip(axes, colours(run, k), strict=True)):
        look: dict[str, Any] = {
            "alpha": min(1, 0.15 + 100 / max(pairs, 1)),
            "linewidths": 0,
            "rasterized": True,
        }
        panel.scatter(before[:, row], after[:, row], 5, colour, **look)
        panel.axline((0, 0), slope=1, color=FAINT, linewidth=0.7)
        panel.set(xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    set_titles(axes, community_labels(run, k))
    figure.supxlabel("Earlier share")
    figure.supylabel("Later share")
    return figure


@styled
def change_map(run: Run) -> Figure:
    """Change by inverse distance, from the nearest 1% of the pairs: at least 12, at most 300."""
    run = opened(run, CHANGE)
    change = CHANGE.of(run)
    placed = change.isel(pair=_placed(change))
    if placed.sizes["pair"] < 3:
        raise InputError("A map of change needs the `lat` and `lon` of at least three pairs.")
    points = np.column_stack([side_by_side(placed["lon"].values), placed["lat"]])
    figure, axes = map_panels(community_labels(run, change.sizes["community"]), *points.T)
    lon, lat = np.meshgrid(
        np.linspace(*axes[0].get_xlim(), GRID), np.linspace(*axes[0].get_ylim(), GRID)
    )
    surfaces = _by_inverse_distance(points, 100 * placed["pair_change"].values, lon, lat)
    most = max(np.nanquantile(np.abs(surfaces), 0.995), 0.1)
    for panel, surface in zip(axes, surfaces, strict=True):
        drawn = panel.pcolormesh(
            lon, lat, surface, cmap="BrBG", vmin=-most, vmax=most, rasterized=True
        )
    figure.colorbar(
        drawn,
        ax=axes,
        label="Change (percentage points)",
        extend="both",
        location="bottom",
        fraction=0.1 / figure.get_figheight() * 3,
        aspect=25,
        pad=0.02,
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
        caption = "Each dot is a place that was surveyed twice. Above the line, the share rose."
        yield Exhibit.of(change_scatter, run, caption).as_detail()
    if _placed(change).sum() >= 3:
        caption = "Where the shares changed, smoothed by inverse distance, and without intervals."
        yield Exhibit.of(change_map, run, caption)
