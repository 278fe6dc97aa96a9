"""What an analysis gives the rest of the program. All but its name is optional."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
import xarray as xr

from ..display.exhibits import Exhibit, Explorer, Finding, PageTable, Reference, View
from ..engine.plan import Stage
from ..store.folder import RUNS
from ..store.schema import DATA

type Lines = Callable[[xr.DataTree], Iterable[str]]


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Analysis:
    name: str  # also of its part in a run
    stage: type[Stage] | None = None  # without one, it is no section of a study
    folder: str = RUNS  # of a store, where its results are published
    marker: str | None = None  # a root attribute that identifies its results, if they hold no data

    # In the terminal
    summary: Lines = _nothing  # blocks of text
    columns: Mapping[str, str] = field(default_factory=dict)  # in the list of runs, with dtypes
    listing: Callable[[xr.DataTree], Iterable[object]] = _nothing  # their values

    # In the report
    subject: str = ""  # for its title
    question: Callable[[xr.DataTree], str] = lambda _: ""
    note: Callable[[xr.DataTree, View], str] = lambda *_: ""  # under the question
    leads: bool = False  # it comes before all others
    findings: Callable[[xr.DataTree, View], Iterable[Finding]] = _nothing
    explorers: Callable[[xr.DataTree, View], Iterable[Explorer]] = _nothing
    methods: Lines = _nothing
    references: Sequence[Reference] = ()
    page_tables: Callable[[xr.DataTree, View], Iterable[PageTable]] = _nothing
    gallery: Callable[[xr.DataTree, View], Iterable[Exhibit]] = _nothing  # also exported

    # In exports
    check_view: Callable[[xr.DataTree, View], object] = _nothing  # even if the run lacks it
    by_plot: Callable[[xr.DataTree, View], Iterable[pd.DataFrame]] = _nothing
    tables: Callable[[xr.DataTree, View], Iterable[tuple[str, pd.DataFrame]]] = _nothing

    def is_in(self, run: xr.DataTree) -> bool:
        if self.marker:
            return self.marker in run.attrs
        return DATA.name in run.children and self.name in run.children
