"""The effects, as the list of analyses has them."""

from collections.abc import Iterator

import xarray as xr

from ...display.exhibits import Exhibit, View
from ..analysis import Analysis
from ..communities.names import numbering_note
from . import words
from .stage import EffectsStage
from .variables import EFFECTS


def _gallery(run: xr.DataTree, view: View) -> Iterator[Exhibit]:
    from .figures import gallery  # matplotlib is slow to import

    return gallery(run, view)


ANALYSIS = Analysis(
    name=EFFECTS.name,
    stage=EffectsStage,
    summary=words.summary,
    note=numbering_note,
    question=words.question,
    findings=words.findings,
    methods=words.methods,
    page_tables=words.page_tables,
    gallery=_gallery,
    tables=words.tables,
)
