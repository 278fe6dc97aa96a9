"""What a prediction stores, and where."""

from ...store.schema import Declared, Part
from ..communities.variables import FOLDED

PREDICTIONS = "predictions"
PREDICTION = Part(
    "prediction",
    {
        **FOLDED,
        "predicted": Declared(("function", "plot"), "function at the selected sigma"),
        "sigma_used": Declared(("plot",), "last level that had seen the plot's motif"),
        "unknown_share": Declared(("plot",), "share of the abundance whose species the run lacks"),
        "unknown_total": Declared(
            ("unknown_species",), "abundance of a species that the run lacks"
        ),
    },
)
