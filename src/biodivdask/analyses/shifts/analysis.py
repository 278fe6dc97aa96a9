"""The shifts, as the list of analyses has them."""

from collections.abc import Iterator

import xarray as xr

from ...display.exhibits import Exhibit, Reference, View
from ..analysis import Analysis
from ..communities.names import numbering_note
from . import words
from .stage import ShiftsStage
from .variables import SHIFTS


def _gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    from .figures import gallery  # matplotlib is slow to import

    return gallery(run, view)


ANALYSIS = Analysis(
    name=SHIFTS.name,
    stage=ShiftsStage,
    summary=words.summary,
    findings=words.findings,
    note=numbering_note,
    question=lambda _: "Did the communities shift abruptly, and when?",
    methods=words.methods,
    references=[Reference("Christensen, Harris and Ernest (2018).", "Ecology", "99: 1523")],
    page_tables=words.page_tables,
    gallery=_gallery,
    tables=words.tables,
)
