"""What a run stores of the effects."""

from ...store.schema import Declared, Part, with_interval

_TERM, _COVARIATE, _POINT = ("term",), ("covariate",), ("point",)
EFFECTS = Part(
    "effects",
    {
        **with_interval("effect", (*_TERM, "community"), "mean change in share"),
        "effect_alone": Declared((*_TERM, "community"), "the same, with nothing allowed for"),
        "p_value": Declared(_TERM, "of the term's covariate, over all communities"),
        "community_p_value": Declared((*_TERM, "community"), "of this effect alone"),
        "term_covariate": Declared(_TERM, "covariate of the term"),
        "term_words": Declared(_TERM, "the same in words, with its unit"),
        "versus": Declared(_TERM, "category that the term is compared with"),
        "step": Declared(_TERM, "standard deviation of a number"),
        "covariate_p_value": Declared(_COVARIATE, "that it changes no community's share"),
        "explained": Declared(_COVARIATE, "held-out share of variation, beyond the others"),
        "explained_alone": Declared(_COVARIATE, "the same, without the others"),
        "explained_by_all": Declared((), "held-out share of variation"),
        **with_interval("curve", (*_POINT, "community"), "mean share if all plots had the value"),
        "point_covariate": Declared(_POINT, "covariate of the point"),
        "point_value": Declared(_POINT, "value of a number"),
        "point_label": Declared(_POINT, "value of a category"),
        "regressed_plots": Declared((), "plots that have every covariate"),
        **with_interval("predicted", ("cell", "community"), "expected share; NaN if extrapolated"),
        "x": Declared(("cell",), "longitude, or the coordinate to the east"),
        "y": Declared(("cell",), "latitude, or the coordinate to the north"),
        "map_score": Declared((), "share of variation that is predicted on held-out plots"),
        "inverse_distance_score": Declared((), "the same by inverse-distance weighting"),
    },
    identified_by="regressed_plots",
)
