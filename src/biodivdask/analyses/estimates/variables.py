"""What a run stores of the estimates."""

from ...store.schema import Declared, Part

UNITS = {"area": "ha", "stems": "trees", "basal_area": "m2", "biomass": "Mg", "carbon": "Mg"}
WHOLE = "all"
_FOREST = ("domain", "measure")


def _with_error(name: str, dims: tuple[str, ...], meaning: str) -> dict[str, Declared]:
    return {
        name: Declared(dims, meaning),
        f"{name}_se": Declared(dims, f"standard error of {name}"),
    }


ESTIMATES = Part(
    "estimates",
    {
        **_with_error("total", _FOREST, "of all forest"),
        **_with_error("community_total", (*_FOREST, "community"), "on a community's area"),
        **_with_error("unassigned_total", _FOREST, "of forest with no tree of any community"),
        **_with_error("per_hectare", _FOREST, "of forest"),
        **_with_error("community_per_hectare", (*_FOREST, "community"), "of a community's area"),
        "plots": Declared(("domain",), "plots with forest"),
        "units": Declared(("measure",), "of the totals"),
        "covers": Declared(("evaluation",), "place and years"),
    },
    identified_by="community_total",
)
