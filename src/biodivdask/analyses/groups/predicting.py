"""The function of new plots, under a fitted tree."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.checks import checked_counts
from ...data.species import onto_species
from ...methods.tree.assemblages import Assemblages
from ...methods.tree.tree import predict_by_level
from ...readers.api import read_table
from ...readers.inputs import Data, as_dataset
from ...store.schema import Run
from .queries import fitted_model, fitted_rows, level_of


def predict_function(tree: Run, data: Data, sigma: int | None = None) -> xr.Dataset:
    """The function of new plots at `sigma` (default: the selected one).

    Species are matched by name, and `unknown_species` counts those that the tree lacks. A plot
    whose motif was not seen falls back up the tree, to `sigma_used`; one with no known species
    is NaN.
    """
    fitted, known = fitted_rows(tree)
    groups = fitted["group"].sel(replicate=0).values[: level_of(fitted, sigma)] - 1
    data, counts = checked_counts(new_plots(data, fitted))
    matched, unknown = onto_species(data, counts, fitted)
    # Without all its species a plot has no motif, and so gets no value.
    complete = sparse.diags_array(np.isfinite(matched.sum(axis=1)), dtype=bool)
    new, own = complete @ (matched > 0), fitted_model(fitted)
    observed = own.observed
    model = replace(
        own,
        assemblages=Assemblages(sparse.vstack([known, new], format="csr")),
        observed=np.pad(observed, [(0, 0), (0, new.shape[0])], "mean"),  # the padding is never read
    )
    is_known = np.arange(model.assemblages.plots) < own.assemblages.plots
    *_, (predicted, used) = predict_by_level(model, is_known, groups)
    return xr.Dataset(
        {
            "predicted": (("function", "plot"), predicted),
            "sigma_used": ("plot", used),
            "unknown_species": ("plot", (counts[:, unknown] > 0).sum(axis=1)),
        },
        {"function": fitted["function"].values, "plot": data["plot"].values},
    )


def new_plots(data: Data, *fitted: xr.Dataset) -> xr.Dataset:
    """A few rows say little of what their columns are, but a fit knows its own."""
    if not isinstance(data, pd.DataFrame):
        return as_dataset(data)
    species = [name for fit in fitted for name in fit["species"].values.tolist()]
    functions = [
        name for fit in fitted if "function" in fit.dims for name in fit["function"].values
    ]
    return read_table(data, keep=species, metadata=[name for name in functions if name in data])
