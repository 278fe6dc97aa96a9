"""The cube as a picture."""

from collections.abc import Iterator

import xarray as xr

from ...display.exhibits import Exhibit, View
from ...display.style import Figure, across, panels, styled
from ...store.schema import Run
from .variables import CUBE


@styled
def cube(run: Run, score: str = "heldout_efficiency") -> Figure:
    """A score of the trees of communities by sigma and K, as the mean of the replicates."""
    values = CUBE.of(run)[score].mean("replicate").dropna("sigma", how="all")
    figure, [panel] = panels(1, 1, max(1.8, 0.17 * values.sizes["sigma"]))
    # Overfitted trees can fall far below zero, which would leave no shades for the rest.
    floor = 0 if score != "aicc_tree" and values.min() < 0 < values.max() else None
    drawn = panel.imshow(
        values.transpose("sigma", "K"), cmap="cividis", origin="lower", aspect="auto", vmin=floor
    )
    apart = slice(None, None, values.sizes["K"] // across(24) + 1)
    panel.set_xticks(range(values.sizes["K"])[apart], values["K"].values[apart])
    panel.set_yticks(range(values.sizes["sigma"]), values["sigma"].values)
    panel.set(xlabel="Number of communities", ylabel="Number of their groups")
    label = score.replace("heldout", "held-out").replace("_", " ").capitalize()
    figure.colorbar(drawn, label=label, extend="neither" if floor is None else "min")
    return figure


def gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    caption = (
        "How well groups of communities predict held-out plots: 1 is perfect, and 0 is as good as"
        " the mean."
    )
    yield Exhibit.of(cube, run, caption)
