"""What an analysis hands to the report and the exports, besides its sentences."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
import xarray as xr

if TYPE_CHECKING:
    from .style import Figure


class View(NamedTuple):
    """Where to cut a run's cubes. By default, at what the run selected."""

    k: int | None = None
    sigma: int | None = None


class Exhibit(NamedTuple):
    name: str
    draw: Callable[[], Figure]
    caption: str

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
        return cls(title, list(table), rows)


class Reference(NamedTuple):
    authors_and_title: str
    journal: str
    pages: str = ""
