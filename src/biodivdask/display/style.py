"""What the figures share: their look, their panels and their colours."""

import io
import math
import warnings
from collections.abc import Callable
from functools import cache, wraps
from itertools import product
from typing import Any, ParamSpec

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.ticker import MaxNLocator

P = ParamSpec("P")
WIDTH, INK, FAINT = 10, "#222222", "#999999"  # inches; colours
OKABE_ITO = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000"]
BLUE, ORANGE, GREEN = OKABE_ITO[:3]
_LOOK: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a label may hold dollar signs
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
}
# Linear RGB as it is seen with full colour vision, and without red or green cones (Viénot 1999).
_SIGHTS = np.array(
    [
        np.eye(3),
        [[0.112, 0.888, 0], [0.112, 0.888, 0], [0.004, -0.004, 1]],
        [[0.293, 0.707, 0], [0.293, 0.707, 0], [-0.022, 0.022, 1]],
    ]
)


class Figure(matplotlib.figure.Figure):
    """Shows itself in a notebook, and keeps its look whenever it is saved."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(_LOOK), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            options.setdefault("dpi", 200)
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png", dpi=120)
        return file.getvalue()


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    @wraps(draw)
    def drawn(*arguments: P.args, **options: P.kwargs) -> Figure:
        with matplotlib.rc_context(_LOOK):
            return draw(*arguments, **options)

    return drawn


def panels(number: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    """`height` is that of one row, in inches."""
    columns = min(columns, number)
    rows = math.ceil(number / columns)
    width = options.pop("width", WIDTH)
    figure = Figure(figsize=(width, rows * height + 0.6), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for place, spare in enumerate(axes[number:], number):
        spare.remove()
        axes[place - columns].xaxis.set_tick_params(labelbottom=True)
    return figure, axes[:number]


def whole_ticks(axes: Axes, most: int = 8) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1))


def short(label: object, most: int = 30) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return text if len(text) <= most else f"{text[: most - 11]}…{text[-10:]}"


@cache
def palette() -> list[str]:
    """Okabe and Ito's colours, and then each time the one that looks least like any before it."""
    grid = [to_hex(rgb) for rgb in product(np.linspace(0.15, 0.95, 9), repeat=3)]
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
