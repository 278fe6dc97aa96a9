"""The revision, as the list of analyses has it."""

import xarray as xr

from ...display.exhibits import View
from ...display.tidy import NamedTables, tidy_along
from ..analysis import Analysis
from ..communities.names import numbering_note
from . import report
from .stage import RevisionStage
from .summary import summary
from .variables import REVISION


def _tables(run: xr.DataTree, view: View) -> NamedTables:
    revision = REVISION.of(run)
    if "community" in revision.dims:
        yield "revision", tidy_along(revision, "community")


ANALYSIS = Analysis(
    name=REVISION.name,
    stage=RevisionStage,
    summary=summary,
    leads=True,
    note=numbering_note,
    question=report.question,
    findings=report.findings,
    page_tables=report.page_tables,
    tables=_tables,
)
