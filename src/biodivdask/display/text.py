"""Tables and labels for a terminal."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike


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
