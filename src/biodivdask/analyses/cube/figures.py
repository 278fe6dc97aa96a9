"""The cube as a picture."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ...display.exhibits import Exhibit, View
from ...display.style import Figure, panels, styled
from ...store.schema import Run
from .variables import CUBE


@styled
def cube(run: Run, score: str = "heldout_efficiency") -> Figure:
    """A score of the trees of communities by sigma and K, as the mean of the replicates."""
    values = CUBE.of(run)[score].mean("replicate").dropna("sigma", how="all")
    figure, [panel] = panels(
        1,
        1,
        max(2.2, 0.2 * values.sizes["sigma"]),
        width=np.clip(0.35 * values.sizes["K"] + 2.5, 5, 10),
    )
    # Overfitted trees can fall far below zero, which would leave no shades for the rest.
    floor = 0 if score != "aicc_tree" and values.min() < 0 < values.max() else None
    drawn = panel.imshow(
        values.transpose("sigma", "K"), cmap="cividis", origin="lower", aspect="auto", vmin=floor
    )
    panel.set_xticks(range(values.sizes["K"]), values["K"].values, fontsize=8)
    panel.set_yticks(range(values.sizes["sigma"]), values["sigma"].values, fontsize=8)
    panel.set(xlabel="K", ylabel="Functional groups of communities")
    label = score.replace("heldout", "held-out").replace("_", " ").capitalize()
    figure.colorbar(drawn, label=label, extend="neither" if floor is None else "min")
    return figure


def gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    caption = "How well groups of communities predict the function of unseen plots."
    yield Exhibit.of(cube, run, caption)
