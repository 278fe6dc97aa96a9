"""What the figures share: their look and their panels."""

import io
import math
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

WIDTH = 10  # inches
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


def styled[**P](draw: Callable[P, Figure]) -> Callable[P, Figure]:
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
