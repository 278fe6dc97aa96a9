"""What a run stores of change."""

from ...store.schema import Declared, Part, with_interval

_REGION, _PAIR = ("region", "community"), ("pair", "community")


def _amounts(prefix: str, dim: str) -> dict[str, Declared]:
    dims = "region", "measure", dim
    return {
        f"{prefix}amount": Declared(dims, "per hectare of forest, in the baseline"),
        **with_interval(f"{prefix}amount_change", dims, "per hectare of forest and year"),
        **with_interval(f"{prefix}relative_change", dims, "as a share of the baseline's amount"),
    }


CHANGE = Part(
    "change",
    {
        **with_interval("change", _REGION, "change in a community's share"),
        "declining": Declared(_REGION, "share of the pairs that hold it whose change is negative"),
        "holding": Declared(_REGION, "pairs that hold it, with a share of 10% in either survey"),
        **_amounts("", "community"),
        **_amounts("species_", "species"),
        "amount_components": Declared(
            ("region", "measure", "component", "community"), "which add up to amount_change"
        ),
        "remeasured": Declared(("region",), "plots with forest in either survey"),
        "pairs": Declared(("region",), "remeasured plots, or bins"),
        "vanished": Declared(("region",), "share of baseline abundance of species not seen later"),
        "binned": Declared(("region",), "whether the pairs are latitude-longitude bins"),
        "pair_change": Declared(_PAIR, "free of the prior; its mean in a region is `change`"),
        "theta_before": Declared(_PAIR, "posterior mean share in the baseline"),
        "theta_after": Declared(_PAIR, "posterior mean share in the later years"),
        "pair_region": Declared(("pair",), "region"),
        "plots_before": Declared(("pair",), "plots of the baseline"),
        "plots_after": Declared(("pair",), "plots of the later years"),
        "lat": Declared(("pair",), "mean latitude"),
        "lon": Declared(("pair",), "mean longitude"),
    },
    identified_by="pair_change",
)
