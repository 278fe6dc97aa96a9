"""What a prediction stores, and where."""

from ...store.schema import Declared, Part, with_interval
from ..communities.variables import FOLDED

PREDICTIONS = "predictions"
PREDICTION = Part(
    "prediction",
    {
        **FOLDED,
        **with_interval("predicted", ("function", "plot"), "function, by the predictor"),
        "sigma_used": Declared(("plot",), "the selected sigma; 1 if the motif was never seen"),
        "unknown_share": Declared(("plot",), "share of the abundance whose species the run lacks"),
        "unknown_total": Declared(
            ("unknown_species",), "abundance of a species that the run lacks"
        ),
    },
)
