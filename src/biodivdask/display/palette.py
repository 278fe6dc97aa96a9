"""Colours that stay apart, also for the colour-blind."""

from functools import cache
from itertools import product

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb

INK, FAINT = "#222222", "#999999"
OKABE_ITO = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000"]
BLUE, ORANGE, GREEN = OKABE_ITO[:3]
# Linear RGB as it is seen with full colour vision, and without red or green cones (Viénot 1999).
_SIGHTS = np.array(
    [
        np.eye(3),
        [[0.112, 0.888, 0], [0.112, 0.888, 0], [0.004, -0.004, 1]],
        [[0.293, 0.707, 0], [0.293, 0.707, 0], [-0.022, 0.022, 1]],
    ]
)


@cache
def palette() -> list[str]:
    """Okabe and Ito's colours, and then each time the one that looks least like any before it."""
    levels = np.linspace(0.15, 0.95, 9)
    grid = [to_hex(rgb) for rgb in product(levels, levels, levels)]
    names = OKABE_ITO + grid
    linear = np.array([to_rgb(name) for name in [*names, "white"]]) ** 2.2
    seen = np.clip(np.einsum("sij,cj->sci", _SIGHTS, linear), 0, 1) ** (1 / 2.2) * [1, 1.2, 0.7]

    def distance(place: int) -> np.ndarray:
        return np.linalg.norm(seen - seen[:, [place]], axis=2).min(axis=0)

    chosen = list(range(len(OKABE_ITO)))
    extremes = 0.3 * np.minimum(distance(-1), distance(OKABE_ITO.index("#000000")))
    nearest = np.min([extremes, *map(distance, chosen)], axis=0)  # and neither pale nor dark
    while len(chosen) < 64:
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, distance(chosen[-1]))
    return [names[place] for place in chosen]


def shades(colour: str) -> LinearSegmentedColormap:
    """From nearly white, through the colour, to a darker one: pale colours need that range."""
    return LinearSegmentedColormap.from_list(
        "", ["#f2f2f2", colour, 0.55 * np.array(to_rgb(colour))]
    )
