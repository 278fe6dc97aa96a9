"""How an input was understood, in full."""

import json

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ..errors import some
from ..inputs.dataset import size_of, without_nan
from .text import printable, species_names

LEFT_OUT = {
    "empty_plot": "Empty plots",
    "absent_species": "Species that never occur",
    "rare_species": "Rare species",
    "small_plot": "Small plots",
    "unjoined_plot": "Plots with no row in the joined table (kept, without its values)",
}
MOST_LISTED = 300


def describe_data(data: xr.Dataset, counts: sparse.csr_array) -> str:
    seen = without_nan(counts)
    by_plot, by_species = seen.sum(axis=1), seen.sum(axis=0)
    names, order = species_names(data), np.argsort(-by_species, kind="stable")
    species = [f"{names[s]} {by_species[s]:,.10g}" for s in order[:MOST_LISTED]]
    rest = f", and {len(order) - MOST_LISTED:,} more" if len(order) > MOST_LISTED else ""
    files = json.loads(data.attrs.get("input_hashes", "{}"))
    blocks = [
        "\n".join(filter(None, [f"Read {some(files)}." * bool(files), data.attrs.get("notes")])),
        f"To analyse: {size_of(data)}, with a total of {by_plot.sum():,.15g}.\n"
        f"Totals by plot: {_spread(by_plot)}. Species by plot: {_spread(np.diff(seen.indptr))}.",
        f"Plots: {some(data['plot'].values, 10)}.",
        f"Species, with their totals: {', '.join(species)}{rest}.",
        "\n".join(["Metadata:", *(_variables(data) or ["  none"])]),
        *(
            f"{meaning}: {some(data[name].values, MOST_LISTED)}."
            for name, meaning in LEFT_OUT.items()
            if name in data.coords
        ),
    ]
    return "\n\n".join(filter(None, blocks))


def _spread(values: np.ndarray) -> str:
    return f"{values.min():,.6g} to {values.max():,.6g}, median {np.median(values):,.6g}"


def _variables(data: xr.Dataset) -> list[str]:
    lines = []
    for name, variable in data.data_vars.items():
        if variable.dims == ("plot",):
            values = pd.Series(variable.values).replace("", None)
            given = values.dropna()
            if given.dtype.kind in "iuf" and len(given):
                summary = f"numbers, {_spread(given.to_numpy())}"
            else:
                summary = f"text, {some(given.unique())}" if len(given) else "empty"
            missing = f"; missing on {len(values) - len(given):,} plots" * (
                len(given) < len(values)
            )
            lines.append(f"  {printable(str(name))}: {summary}{missing}")
    return lines
