"""The communities, as the list of analyses has them."""

from collections.abc import Iterator

import xarray as xr

from ...display.exhibits import Exhibit, Explorer, View
from ..analysis import Analysis
from . import report
from .stage import CommunitiesStage
from .summary import summary
from .variables import COMMUNITIES


def _gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    from .figures.gallery import gallery  # matplotlib is slow to import

    return gallery(run, view)


def _explorers(run: xr.DataTree, view: View) -> Iterator[Explorer]:
    from .exploring import explorers  # likewise

    return explorers(run, view)


def _listing(run: xr.DataTree) -> tuple[int, ...]:
    fits = COMMUNITIES.of(run)
    ks = fits["K"].values
    return fits.sizes["replicate"], ks[0], ks[-1], int(fits["selected_K"].values)


ANALYSIS = Analysis(
    name=COMMUNITIES.name,
    stage=CommunitiesStage,
    summary=summary,
    columns=dict.fromkeys(["replicates", "min_K", "max_K", "selected_K"], "Int64"),
    listing=_listing,
    findings=report.findings,
    subject="communities",
    question=lambda _: "What communities are the plots made of?",
    explorers=_explorers,
    methods=report.methods,
    references=[report.VALLE],
    page_tables=report.page_tables,
    gallery=_gallery,
    check_view=report.check_view,
    by_plot=report.by_plot,
    tables=report.tables,
)
