"""What the name of a column suggests that it holds."""

import re
from functools import cache

import pandas as pd

PLOT_WORDS = (
    r"(sub)?plot|site|sample|station|quadrat|transect|location|period|core|unit|id|row|index"
    r"|deployment|checklist|relev[eé]|sampling.?event.?identifier"
)
_TIME = (
    r".*(year|month|week|season|visit|census).*|(.*[ ._])?((inv)?yr|day|date|time|period)([ ._].*)?"
)
RANKS = "kingdom", "phylum", "class", "order", "family", "genus", "species_name"
CAMEL_CASE = r"([a-z])([A-Z])", r"\1 \2"
_CAMEL_CASE = re.compile("(?<=[a-z])(?=[A-Z])")
_SUFFIX = r"([ ._]?(id|no|number|name|code)|[ ._](m|cm|ft|ha|dd|deg)|\s*\(.*\))?"


def is_named(pattern: str, name: str) -> bool:
    """Whole names only, with an optional "id" or unit: "Plot_ID", "Elevation (m)"."""
    spellings = {name, _CAMEL_CASE.sub(" ", name)}
    return any(map(_whole(pattern).fullmatch, spellings))


def are_named(pattern: str, names: pd.Series) -> pd.Series:
    whole, parted = f"({pattern}){_SUFFIX}", names.str.replace(*CAMEL_CASE, regex=True)
    return names.str.fullmatch(whole, case=False) | parted.str.fullmatch(whole, case=False)


@cache
def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(f"({pattern}){_SUFFIX}", re.IGNORECASE)


def names_plots(column: str) -> bool:
    return is_named(PLOT_WORDS, column)


def names_species(column: str) -> bool:
    return is_named("species|scientific|latin|common|taxon|taxa|spcd|otu|asv", column)


def names_features(column: str) -> bool:
    """As QIIME, Kraken, MetaPhlAn and mothur head the first column of a table of taxa."""
    heading = r"#?\s*((otu|asv|feature)[ _]?id|classification|clade_name|representative_sequence)"
    return bool(re.fullmatch(f"{heading}|#.*taxon.*", column, re.IGNORECASE))


def rank_named(name: str) -> str:
    """The species' own name cannot be `species`, which is that of their labels."""
    name = name.strip().lower()
    return {"domain": "kingdom", "species": "species_name"}.get(name, name)


def names_taxonomy(column: str) -> bool:
    return rank_named(column) in RANKS or is_named("taxonomy|(consensus.?)?lineage", column)


def is_lineage(words: pd.Series) -> bool:
    """Such as k__Bacteria|p__Firmicutes, or Bacteria;Firmicutes;Bacilli."""
    given = words[words != ""].iloc[:1000]
    return bool(given.str.contains(r"^[dk]__|[A-Z][^;|]*[;|]\s*[A-Z][^;|]*[;|]").mean() > 0.5)


def are_latin(words: pd.Series) -> bool:
    """Most are a genus and an epithet, and one of the two ends as Latin words do."""
    first = words.iloc[:1000]
    genus = first.str.match(r"[A-Z][a-z]+(us|a|um|is|ix|ex)[ ._][a-z]{2}")
    ending = r"us|a|um|is|i|ae|ense|stre|ens|ans|oides|ex|ix|color"
    epithet = first.str.match(rf"[A-Z][a-z]{{2,}}[ ._]([a-z]{{2,}}({ending})|spp?)\b")
    return bool((genus | epithet).mean() > 0.5)


def names_time(column: str) -> bool:
    return is_named(_TIME, column)


def names_counts(column: str) -> bool:
    return is_named(
        "counts?|abundance|individuals|(individual|observation).?count|organism.?quantity", column
    )


def names_amounts(column: str) -> bool:
    return is_named(r".*(cover|biomass|percent|pct|%).*|mass|weight|basal.?area", column)


def names_function(column: str) -> bool:
    made = r".*(biomass|yield|productivity|richness|diversity).*|basal.?area|a?npp"
    return is_named(rf"{made}|(total[ ._]?)?(carbon|cover|growth|mass|weight)|function", column)


def names_clock(column: str) -> bool:
    """Of the times, those that cannot be a measurement, as "years since fire" is."""
    return is_named("year|(inv)?yr|date|time|period|census", column)


def names_axes(east: str, north: str) -> bool:
    """Coordinates on a plane."""
    pairs = ("x", "y"), ("east(ing)?|ew|e", "north(ing)?|ns|n")
    bare = east.casefold() == "e"  # E and N alone are more often chemistry
    return not bare and any(
        is_named(f"(utm.?)?({one})", east) and is_named(f"(utm.?)?({other})", north)
        for one, other in pairs
    )


def names_block(column: str) -> bool:
    return is_named(r"block|pair|site|location|station|transect|batch|country|state|county", column)
