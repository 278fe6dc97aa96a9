"""What an analysis hands to the report and the exports, besides its sentences."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

if TYPE_CHECKING:
    from .style import Figure


class View(NamedTuple):
    """Where to cut a run's cubes. By default, at what the run selected."""

    k: int | None = None
    sigma: int | None = None


class Finding(NamedTuple):
    text: str
    doubt: str = ""  # one line, where it applies


class Exhibit(NamedTuple):
    name: str
    draw: Callable[[], Figure]
    caption: str
    is_detail: bool = False  # of how the answer was reached

    def as_detail(self) -> Exhibit:
        return self._replace(is_detail=True)

    @classmethod
    def of(
        cls, figure: Callable[..., Figure], run: xr.DataTree, caption: str, **options: object
    ) -> Exhibit:
        return cls(figure.__name__, partial(figure, run, **options), caption)


class PageCell(NamedTuple):
    text: str
    brief: bool = False  # and so never wrapped
    swatch: str = ""  # a colour to show before it
    more: Sequence[str] = ()  # items that are shown on request


class PageTable(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[PageCell]]

    @classmethod
    def of(cls, title: str, table: pd.DataFrame, *wrapped: str) -> PageTable:
        """Of cells that are text already. Only the columns `wrapped` may take several lines."""
        brief = [name not in wrapped for name in table]
        rows = [list(map(PageCell, row, brief, strict=True)) for row in table.to_numpy()]
        return cls(title, [name[:1].upper() + name[1:] for name in table], rows)


class Category(NamedTuple):
    """Some species that belong together."""

    label: str
    colour: str
    members: np.ndarray  # places among the explorer's species, the leading one first
    values: np.ndarray  # of those
    percent: np.ndarray | None = None  # of each of the places


class Setting(NamedTuple):
    label: str
    categories: Sequence[Category]


class Places(NamedTuple):
    labels: Sequence[str]
    x: np.ndarray
    y: np.ndarray
    frame: Sequence[float]  # west, east, south and north
    stretch: float
    outlines: np.ndarray
    among: int  # plots, of which these may be a sample


class Explorer(NamedTuple):
    """What the reader of a report can move through."""

    noun: str  # for a category
    setting: str
    measure: str  # of the members' values
    species: Sequence[str]
    settings: Sequence[Setting]
    start: int
    places: Places | None = None


class Reference(NamedTuple):
    authors_and_title: str
    journal: str
    pages: str = ""
