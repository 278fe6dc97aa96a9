"""The states, and the regions that can be downloaded by name."""

import re
from collections.abc import Iterable

import xarray as xr

from ...data.provenance import provenance_of
from ...errors import InputError, some

# Postal abbreviations by STATECD, which is the FIPS code.
STATES = {
    1: "AL", 2: "AK", 4: "AZ", 5: "AR", 6: "CA", 8: "CO", 9: "CT", 10: "DE", 11: "DC", 12: "FL",
    13: "GA", 15: "HI", 16: "ID", 17: "IL", 18: "IN", 19: "IA", 20: "KS", 21: "KY", 22: "LA",
    23: "ME", 24: "MD", 25: "MA", 26: "MI", 27: "MN", 28: "MS", 29: "MO", 30: "MT", 31: "NE",
    32: "NV", 33: "NH", 34: "NJ", 35: "NM", 36: "NY", 37: "NC", 38: "ND", 39: "OH", 40: "OK",
    41: "OR", 42: "PA", 44: "RI", 45: "SC", 46: "SD", 47: "TN", 48: "TX", 49: "UT", 50: "VT",
    51: "VA", 53: "WA", 54: "WV", 55: "WI", 56: "WY", 60: "AS", 64: "FM", 66: "GU", 68: "MH",
    69: "MP", 70: "PW", 72: "PR", 78: "VI",
}  # fmt: skip

_NAMES = dict(zip(STATES.values(), [
    "Alabama", "Alaska", "Arizona", "Arkansas", "California", "Colorado", "Connecticut", "Delaware",
    "the District of Columbia", "Florida", "Georgia", "Hawaii", "Idaho", "Illinois", "Indiana",
    "Iowa", "Kansas", "Kentucky", "Louisiana", "Maine", "Maryland", "Massachusetts", "Michigan",
    "Minnesota", "Mississippi", "Missouri", "Montana", "Nebraska", "Nevada", "New Hampshire",
    "New Jersey", "New Mexico", "New York", "North Carolina", "North Dakota", "Ohio", "Oklahoma",
    "Oregon", "Pennsylvania", "Rhode Island", "South Carolina", "South Dakota", "Tennessee",
    "Texas", "Utah", "Vermont", "Virginia", "Washington", "West Virginia", "Wisconsin", "Wyoming",
    "American Samoa", "Micronesia", "Guam", "the Marshall Islands", "the Northern Marianas",
    "Palau", "Puerto Rico", "the Virgin Islands",
], strict=True))  # fmt: skip

_NOT_STATES = {"DC", "AS", "FM", "GU", "MH", "MP", "PW", "PR", "VI"}
REGIONS = {
    "ALL": sorted(set(STATES.values()) - _NOT_STATES),
    "EAST": [
        "AL", "AR", "CT", "DE", "FL", "GA", "IA", "IL", "IN", "KY", "LA", "MA", "MD", "ME", "MI",
        "MN", "MO", "MS", "NC", "NH", "NJ", "NY", "OH", "PA", "RI", "SC", "TN", "VA", "VT", "WI",
        "WV",
    ],
}  # fmt: skip


def state_name(data: xr.Dataset, label: str) -> str:
    """Any other label stays as it is."""
    if not provenance_of(data).is_fia or label not in data["state"].values:
        return label
    return _NAMES.get(label, f"state {label}")


def is_download(source: object) -> bool:
    return str(source).lower().startswith("fia:")


def states_named(names: Iterable[str]) -> list[str]:
    """From "fia:MN,IN", "east" and the like."""
    words = [
        w for name in names for w in re.findall(r"[^,;\s]+", name.upper().removeprefix("FIA:"))
    ]
    states = sorted({state for word in words for state in REGIONS.get(word, [word])})
    if unknown := set(states or [""]) - set(STATES.values()):
        raise InputError(
            f"There is no state {some(sorted(unknown))}. Give postal abbreviations, such as "
            "fia:MN,IN, or fia:east or fia:all."
        )
    return states
