"""Change, as the list of analyses has it."""

from collections.abc import Iterator

import xarray as xr

from ...display.exhibits import Exhibit, View
from ..analysis import Analysis
from ..communities.names import numbering_note
from . import report
from .stage import ChangeStage
from .summary import summary
from .variables import CHANGE


def _gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    from .figures import gallery  # matplotlib is slow to import

    return gallery(run, view)


ANALYSIS = Analysis(
    name=CHANGE.name,
    stage=ChangeStage,
    summary=summary,
    findings=report.findings,
    note=numbering_note,
    question=report.question,
    page_tables=report.page_tables,
    methods=report.methods,
    gallery=_gallery,
    tables=report.tables,
)
