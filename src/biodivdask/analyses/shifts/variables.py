"""What a run stores of the shifts."""

from ...store.schema import Declared, Part, with_interval

_SHIFT, _NUMBER, _SURVEY = ("shift",), ("number",), ("survey",)
SHIFTS = Part(
    "shifts",
    {
        "selected_shifts": Declared((), "number of shifts"),
        **with_interval("time", _SHIFT, "midway between last_before and first_after"),
        "last_before": Declared(_SHIFT, "last time before the shift"),
        "first_after": Declared(_SHIFT, "first time after it"),
        "chance": Declared((*_SHIFT, *_SURVEY), "that the shift directly follows this survey"),
        "probability": Declared(_NUMBER, "of this number of shifts"),
        "criterion": Declared(_NUMBER, "of LDATS; the lowest is selected"),
        "log_likelihood": Declared(_NUMBER, "of LDATS, at the best dates"),
        "regime_share": Declared(("regime", "community"), "mean share between two shifts"),
        "survey_share": Declared((*_SURVEY, "community"), "mean share in the survey's plots"),
        "survey_time": Declared(_SURVEY, "time of the survey"),
        "survey_plots": Declared(_SURVEY, "plots in the survey"),
    },
    identified_by="selected_shifts",
)
