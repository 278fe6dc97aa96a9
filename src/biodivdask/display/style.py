"""What the figures share: their look, their width and their panels."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..errors import InputError

INCHES = {1: 85 / 25.4, 2: 180 / 25.4}  # by a journal's columns
LETTER, LINE = 0.066, 0.15  # inches, with a margin
_columns = ContextVar("columns", default=2)
_LOOK: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": "medium",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # to find room for a title would take a fifth of the drawing
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "figure.labelsize": "medium",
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
            options.setdefault("dpi", 300)
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png", dpi=150)
        return file.getvalue()


@contextmanager
def journal(columns: int) -> Iterator[None]:
    """Within a `with` block, draw figures one column wide (85 mm), or two (180 mm, the default)."""
    if columns not in INCHES:
        raise InputError(f"A figure is 1 or 2 columns wide, not {columns!r}.")
    with _columns.set(columns):
        yield


def page_width() -> float:
    return INCHES[_columns.get()]


def across(panels_in_two_columns: int) -> int:
    return max(1, panels_in_two_columns * _columns.get() // 2)


def styled[**P](draw: Callable[P, Figure]) -> Callable[P, Figure]:
    @wraps(draw)
    def drawn(*arguments: P.args, **options: P.kwargs) -> Figure:
        with matplotlib.rc_context(_LOOK):
            return draw(*arguments, **options)

    return drawn


def panels(number: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    """`columns` is for the full width, and `height` is that of one row, in inches."""
    columns = min(columns if "width_ratios" in options else across(columns), number)
    rows = math.ceil(number / columns)
    figure = Figure(figsize=(page_width(), rows * height + 0.4), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for place, spare in enumerate(axes[number:], number):
        spare.remove()
        axes[place - columns].xaxis.set_tick_params(labelbottom=True)
    return figure, axes[:number]


def wrapped(label: object, share_of_width: float) -> str:
    """Whole, on as many lines as it takes."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    letters = max(int(share_of_width * page_width() / LETTER), 8)
    return textwrap.fill(text, letters, max_lines=6, placeholder=" …", break_on_hyphens=False)


def set_titles(axes: Sequence[Axes], titles: Sequence[object], share: float = 0.8) -> None:
    """Each within this share of its column. The figure grows by their further lines."""
    grid: Any = axes[0].get_gridspec()
    texts = [wrapped(title, share / grid.ncols) for title in titles]
    for panel, text in zip(axes, texts, strict=True):
        panel.set_title(text)
    _grow(axes[0].figure, grid.nrows * max(text.count("\n") for text in texts))


def legend_below(figure: Figure, handles: Sequence[Artist], labels: Sequence[object]) -> None:
    texts = [wrapped(label, 0.8) for label in labels]
    longest = max(len(line) for text in texts for line in text.split("\n"))
    columns = min(max(int(page_width() / (LETTER * longest + 0.55)), 1), len(texts))
    _grow(figure, 1.1 * math.ceil(sum(1 + text.count("\n") for text in texts) / columns))
    figure.legend(handles, texts, loc="outside lower center", ncols=columns)


def _grow(figure: Any, lines: float) -> None:
    figure.set_figheight(figure.get_figheight() + LINE * lines)


def whole_ticks(axes: Axes, most: int = 8) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1))


def short(label: object, most: int = 30) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return text if len(text) <= most else f"{text[: most - 11]}…{text[-10:]}"
