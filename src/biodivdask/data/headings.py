"""What the name of a column suggests that it holds."""

import re

PLOT_WORDS = (
    r"(sub)?plot|site|sample|station|quadrat|transect|location|period|core|unit|id|row|index"
)
_TIME = (
    r".*(year|month|week|season|visit|census).*|(.*[ ._])?((inv)?yr|day|date|time|period)([ ._].*)?"
)
CAMEL_CASE = r"([a-z])([A-Z])", r"\1 \2"


def is_named(pattern: str, name: str) -> bool:
    """Whole names only, with an optional "id" or unit: "Plot_ID", "Elevation (m)"."""
    suffix = r"([ ._]?(id|no|number|name|code)|[ ._](m|cm|ft|ha|dd|deg)|\s*\(.*\))?"
    spellings = {name, re.sub(*CAMEL_CASE, name)}
    return any(re.fullmatch(f"({pattern}){suffix}", each, re.IGNORECASE) for each in spellings)


def names_plots(column: str) -> bool:
    return is_named(PLOT_WORDS, column)


def names_species(column: str) -> bool:
    return is_named("species|scientific|latin|common|taxon|taxa|spcd|otu|asv", column)


def names_time(column: str) -> bool:
    return is_named(_TIME, column)


def names_counts(column: str) -> bool:
    return is_named("counts?|abundance|individuals", column)


def names_amounts(column: str) -> bool:
    return is_named(r".*(cover|biomass|percent|pct|%).*|mass|weight|basal.?area", column)


def names_function(column: str) -> bool:
    made = r".*(biomass|yield|productivity|richness|diversity).*|basal.?area|a?npp"
    return is_named(rf"{made}|(total[ ._]?)?(carbon|cover|growth|mass|weight)|function", column)


def names_block(column: str) -> bool:
    return is_named(r"block|pair|site|location|station|transect|batch|country|state|county", column)
