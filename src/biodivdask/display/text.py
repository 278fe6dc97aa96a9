"""Tables and labels for a terminal."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

_AUTHOR = r"\(?(?:[A-Z](?=[^\s()]*[a-z.,])[^\s()]*+|&|ex|et|al\.|d[eu]|v[ao]n|f\.|\d{4})\)?"
_AUTHORITY = rf"(?=.*[.,&)])(?: {_AUTHOR})+?"
_WITH_AUTHORITY = re.compile(
    rf"^((?!Unknown|Unidentified)[A-Z][a-z]+ (?:[x\u00d7] )?[a-z-]{{3,}}){_AUTHORITY}"
    rf"(?:( (?:subsp|ssp|var|f)\. [a-z-]{{3,}})(?:{_AUTHORITY})?)?$"
)
_UNITS = {"Mg ha-1": "Mg/ha", "Mg ha-1 yr-1": "Mg/ha a year", "m2 ha-1": "m²/ha"}


def text_table(columns: Mapping[str, tuple[ArrayLike, str]]) -> str:
    """Each column has its values and their format. A missing value is a dash."""
    cells = pd.DataFrame(
        {
            name: ["-" if pd.isna(value) else style.format(value) for value in np.asarray(values)]
            for name, (values, style) in columns.items()
        }
    )
    return cells.to_string(index=False, col_space={name: len(name) + 2 for name in columns})


def species_names(results: xr.Dataset) -> list[str]:
    names = results["species"].values.tolist()
    if "common_name" in results.coords:
        common = results["common_name"].values.tolist()
        names = [f"{n} ({code})" if n else code for n, code in zip(common, names, strict=True)]
    return [printable(name) for name in names]


def plain_names(results: xr.Dataset) -> list[str]:
    """Without codes or authorities, as far as they stay apart."""
    labels = pd.Series(results["species"].values, dtype=str)
    common = pd.Series(
        results["common_name"].values if "common_name" in results.coords else "", labels.index, str
    )
    plain = labels.map(lambda label: _WITH_AUTHORITY.sub(r"\1\2", label))
    plain = plain.mask(labels.str.isdecimal(), "species " + labels).mask(common != "", common)
    whole = labels.mask(common != "", common + " " + labels)
    return list(map(printable, plain.mask(plain.duplicated(keep=False), whole)))


def in_words(variable: xr.DataArray) -> str:
    """Such as "basal area (m²/ha)". A user's own column keeps its heading."""
    name, attrs = str(variable.attrs.get("column", variable.name)), variable.attrs
    if "long_name" in attrs:
        name = {"lat": "latitude", "lon": "longitude"}.get(name, name.replace("_", " "))
    units = attrs.get("units", "").replace("degrees_", "degrees ")
    return printable(f"{name} ({_UNITS.get(units, units)})" if units else name)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def printable(label: str) -> str:
    """Keep a label's control characters from acting on the terminal."""
    return label if label.isprintable() else repr(label)


def frame_as_text(table: pd.DataFrame, most: int = 60) -> str:
    """Of cells that are text already."""
    rest = f"\nand {len(table) - most:,} more." if len(table) > most else ""
    return text_table({str(name): (cells[:most], "{}") for name, cells in table.items()}) + rest


def in_points(change: float) -> str:
    """A change in share, in percentage points."""
    return f"{100 * change:+.1f}"
