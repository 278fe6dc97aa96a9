"""The functional groups, as the list of analyses has them."""

from collections.abc import Iterator

import xarray as xr

from ...display.exhibits import Exhibit, Explorer, View
from ..analysis import Analysis
from . import report
from .stage import GroupsStage
from .summary import summary
from .variables import GROUPS


def _gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    from .figures import gallery  # matplotlib is slow to import

    return gallery(run, view)


def _explorers(run: xr.DataTree, view: View) -> Iterator[Explorer]:
    from .exploring import explorers  # likewise

    return explorers(run, view)


def _listing(run: xr.DataTree) -> tuple[int, str]:
    tree = GROUPS.of(run)
    return int(tree["selected_sigma"].values), ",".join(tree["function"].values)


ANALYSIS = Analysis(
    name=GROUPS.name,
    stage=GroupsStage,
    summary=summary,
    columns={"selected_sigma": "Int64", "function": "object"},
    listing=_listing,
    findings=report.findings,
    subject="functional groups",
    question=report.question,
    explorers=_explorers,
    methods=report.methods,
    references=[report.JAILLARD],
    page_tables=report.page_tables,
    gallery=_gallery,
    check_view=report.check_view,
    tables=report.tables,
)
