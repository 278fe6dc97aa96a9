"""The communities at every K, for the reader of a report to move through."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ...data.roles import can_be_mapped, map_points, side_by_side
from ...display.exhibits import Category, Explorer, Places, Setting, View
from ...display.outlines import Frame, outlines
from ...display.text import species_names
from ...store.schema import DATA
from .figures.colours import colours
from .names import community_labels
from .queries import best_fit, best_labels
from .variables import COMMUNITIES
from .words import words_of

MOST_PLOTS, MOST_SHARES = 4000, 300_000  # on the map; and over all its K
MOST_MEMBERS = 60_000  # species of communities, over all K


def explorers(run: xr.DataTree, view: View) -> Iterator[Explorer]:
    fits, data = COMMUNITIES.of(run), DATA.of(run)
    ks = fits["K"].values.tolist()
    shown, places = np.zeros(0, int), None
    if can_be_mapped(data):
        points = map_points(data)
        located = np.flatnonzero(np.isfinite(points).all(axis=1))
        most = min(MOST_PLOTS, MOST_SHARES // sum(ks))
        shown = np.sort(np.random.default_rng(0).permutation(located)[:most])
        x, y = side_by_side(points[shown, 0]), points[shown, 1]
        frame, labels = Frame.around(x, y), data["plot"].values[shown].tolist()
        places = Places(
            labels,
            x.round(4),
            y.round(4),
            list(frame),
            frame.stretch,
            outlines(frame).round(3),
            len(located),
        )
    yield Explorer(
        noun="Community",
        setting="Number of communities",
        measure=f"% of the community's {words_of(fits).whole}",
        species=species_names(fits),
        settings=[_at(run, k, shown, MOST_MEMBERS // sum(ks)) for k in ks],
        start=ks.index(best_labels(fits, view.k)["K"]),
        places=places,
    )


def _at(run: xr.DataTree, k: int, plots: np.ndarray, most: int) -> Setting:
    best, categories = best_fit(run, k), []
    theta = best["theta"].values[plots] if len(plots) else np.zeros((0, k))
    looks = zip(community_labels(run, k), colours(run, k), strict=True)
    for (label, colour), phi, shares in zip(looks, best["phi"].values, theta.T, strict=True):
        percent = (100 * phi.astype(float)).round(2)
        members = np.argsort(-phi, kind="stable")[: min(most, np.count_nonzero(percent))]
        on_map = (100 * shares).round().astype(int)
        categories.append(Category(label, colour, members, percent[members], on_map))
    return Setting(str(k), categories)
