"""The groups at every sigma, for the reader of a report to move through."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ...display.exhibits import Category, Explorer, Setting, View
from ...display.palette import FAINT, palette
from ...display.text import species_names
from .queries import group_table
from .stored import groups_of


def explorers(run: xr.DataTree, view: View) -> Iterator[Explorer]:
    tree = groups_of(run)
    plots, sigmas = group_table(tree)["plots"].to_numpy(), tree["sigma"].values.tolist()

    def setting(label: str, group: np.ndarray) -> Setting:
        order, categories = np.argsort(-plots, kind="stable"), []
        for number in sorted(set(group), key=lambda number: number or np.inf):
            members = order[group[order] == number]
            colour = palette()[(number - 1) % len(palette())] if number else FAINT
            name = str(number or "too rare to place")
            categories.append(Category(name, colour, members, plots[members]))
        return Setting(label, categories)

    levels = tree["group"].sel(replicate=0).values
    selected = setting(f"{int(tree['selected_sigma'])}, as selected", tree["selected_group"].values)
    yield Explorer(
        noun="Group",
        setting="Number of groups",
        measure="Plots that hold the species",
        species=species_names(tree),
        settings=[
            selected,
            *(
                setting(f"{n}, in the paper's tree", own)
                for n, own in zip(sigmas, levels, strict=True)
            ),
        ],
        start=view.sigma or 0,
    )
