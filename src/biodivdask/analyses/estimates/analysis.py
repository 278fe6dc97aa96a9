"""The estimates, as the list of analyses has them."""

from ...display.exhibits import Reference
from ..analysis import Analysis
from ..communities.names import numbering_note
from . import words
from .stage import EstimatesStage
from .variables import ESTIMATES

ANALYSIS = Analysis(
    name=ESTIMATES.name,
    stage=EstimatesStage,
    summary=words.summary,
    note=numbering_note,
    question=lambda _: "How much of the forest is each community?",
    findings=words.findings,
    methods=words.methods,
    references=[
        Reference(
            "Bechtold WA, Patterson PL, editors (2005). The enhanced Forest Inventory and Analysis "
            "program: national sampling design and estimation procedures.",
            "USDA Forest Service General Technical Report",
            "SRS-80",
        )
    ],
    page_tables=words.page_tables,
    tables=words.tables,
)
