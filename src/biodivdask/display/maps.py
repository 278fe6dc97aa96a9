"""Panels for maps, with coasts, borders and a scale."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.image import BboxImage
from matplotlib.transforms import Bbox, TransformedBbox
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from mpl_toolkits.axes_grid1.inset_locator import BboxPatch

from .outlines import Frame, outlines
from .style import Figure, across, page_width, panels, set_titles

KM_IN_A_DEGREE = 111.2


def map_panels(
    titles: Sequence[str], x: np.ndarray, y: np.ndarray, on_earth: bool = True
) -> tuple[Figure, list[Axes]]:
    """Coordinates on a plane get no outlines, and a scale in their own unit."""
    frame, number = Frame.around(x, y), len(titles)
    stretch = frame.stretch if on_earth else 1
    tall = np.clip(stretch * (frame.north - frame.south) / (frame.east - frame.west), 0.3, 1.8)
    columns = min(2 + math.ceil(number / 6), 4) if tall > 0.7 else 2 + number // 13
    wide = page_width() / max(min(across(columns), number), across(2))
    figure, axes = panels(number, columns, min(0.85 * tall * wide, 3.5) + 0.2)
    for panel in axes:
        if on_earth:
            look: dict[str, Any] = {"color": "#777777", "linewidth": 0.3, "zorder": 3}
            panel.plot(*outlines(frame), scalex=False, scaley=False, **look)
        panel.set(xlim=frame[:2], ylim=frame[2:], aspect=stretch, xticks=[], yticks=[])
        panel.set_axis_off()
    set_titles(axes, titles, 0.9)
    last_row = axes[(number - 1) // across(columns) * across(columns)]
    _add_scale(last_row, frame, KM_IN_A_DEGREE / stretch if on_earth else 1, " km" * on_earth)
    return figure, axes


def _add_scale(panel: Axes, frame: Frame, per_x: float, unit: str) -> None:
    """True at the map's middle latitude."""
    most = (frame.east - frame.west) * per_x / 3
    power = 10 ** math.floor(math.log10(most))
    length = max(step * power for step in (1, 2, 5) if step * power <= most)
    below = {"bbox_to_anchor": (0, 0), "bbox_transform": panel.transAxes, "borderpad": 0}
    label = f"{length:,.10g}{unit}"
    bar = AnchoredSizeBar(
        panel.transData, length / per_x, label, "upper left", frameon=False, **below
    )
    panel.add_artist(bar).set_clip_on(False)


def _add_bar(panel: Axes, shades: Colormap, top: float) -> None:
    """Matplotlib's own is a set of axes, which takes longer to lay out than the map."""
    box = TransformedBbox(Bbox.from_bounds(1.02, 0.1, 0.035, 0.8), panel.transAxes)
    bar = BboxImage(box, cmap=shades, origin="lower", clip_on=False)
    bar.set_data(np.linspace(0, 1, 64)[:, None])
    panel.add_artist(bar)
    panel.add_artist(BboxPatch(box, fill=False, linewidth=0.5, clip_on=False))
    for height, share in (0.1, 0), (0.9, top):
        panel.text(1.08, height, f"{share:g}", size="small", va="center", transform=panel.transAxes)


def share_scale(drawn: Sequence[Any], label: str) -> None:
    """One range for all the maps, each with a bar in its own colour."""
    most = max(np.ma.masked_invalid(each.get_array()).filled(0).max() for each in drawn)
    top = np.clip(np.ceil(10 * most - 1e-6) / 10, 0.1, 1)
    for each in drawn:
        each.set_clim(0, top)
        _add_bar(each.axes, each.get_cmap(), top)
    drawn[0].axes.figure.supxlabel(label)
