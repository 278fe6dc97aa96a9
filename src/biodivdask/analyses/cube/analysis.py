"""The cube, as the list of analyses has it."""

from collections.abc import Iterator

import xarray as xr

from ...display.exhibits import Exhibit, View
from ...display.tidy import NamedTables, tidy_along
from ..analysis import Analysis
from ..communities.names import numbering_note
from . import report
from .stage import CubeStage
from .summary import summary
from .variables import CUBE


def _gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    from .figures import gallery  # matplotlib is slow to import

    return gallery(run, view)


def _tables(run: xr.DataTree, view: View) -> NamedTables:
    yield "cube", tidy_along(CUBE.of(run), "replicate", "sigma", "K")


ANALYSIS = Analysis(
    name=CUBE.name,
    stage=CubeStage,
    summary=summary,
    note=numbering_note,
    question=report.question,
    findings=report.findings,
    methods=report.methods,
    page_tables=report.page_tables,
    gallery=_gallery,
    tables=_tables,
)
