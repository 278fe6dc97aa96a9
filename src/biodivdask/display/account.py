"""How an input was understood, in full."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ..data.dataset import size_of, without_nan
from ..data.provenance import LEFT_OUT, notes_of, provenance_of
from ..errors import some
from .text import printable, species_names

MOST_LISTED = 300


def describe_data(data: xr.Dataset, counts: sparse.csr_array) -> str:
    seen = without_nan(counts)
    by_plot, by_species = seen.sum(axis=1), seen.sum(axis=0)
    names, order = species_names(data), np.argsort(-by_species, kind="stable")
    species = [f"{names[s]} {by_species[s]:,.10g}" for s in order[:MOST_LISTED]]
    rest = f", and {len(order) - MOST_LISTED:,} more" if len(order) > MOST_LISTED else ""
    files = provenance_of(data).input_hashes
    blocks = [
        "\n".join(filter(None, [f"Read {some(files)}." if files else "", notes_of(data)])),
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
            if missing := len(values) - len(given):
                summary += f"; missing on {missing:,} plots"
            lines.append(f"  {printable(str(name))}: {summary}")
    return lines
