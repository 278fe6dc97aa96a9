"""The function of new plots, from a run's groups."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.checks import checked_counts
from ...data.dataset import TOTAL
from ...data.roles import LATITUDE, LONGITUDE
from ...data.species import onto_species
from ...data.variables import as_labels, numbers, same_name, variables_like
from ...errors import some
from ...methods.selection.data import motifs_of
from ...methods.selection.predictor import best_prediction
from ...methods.tree.assemblages import Assemblages
from ...methods.tree.tree import predict_by_level
from ...readers.api import read_table
from ...readers.inputs import Data, as_dataset
from ...store.schema import Run
from .covariates import NamedCovariates, covariate_table, located
from .queries import fitted_model, level_of, presence_of
from .stored import groups_of

ESTIMATES = "predicted", "predicted_low", "predicted_high"


def predict_function(tree: Run, data: Data, sigma: int | None = None) -> xr.Dataset:
    """The function of new plots, with 95% intervals; or by the paper's tree, at a `sigma`.

    Species are matched by name, and `unknown_species` counts those that the tree lacks. A plot
    with no known species is NaN. `sigma_used` is less than was asked if its motif was never seen.
    """
    fitted = groups_of(tree)
    data, counts = checked_counts(new_plots(data, fitted))
    matched, unknown = onto_species(data, counts, fitted)
    # Without all its species a plot has no motif, and so gets no value.
    complete = sparse.diags_array(np.isfinite(matched.sum(axis=1)), dtype=bool)
    new = complete @ (matched > 0)
    notes: list[str] = []
    if sigma is None:
        covariates = _covariates(fitted, data, counts)
        (estimates, used), notes = _best(fitted, new, covariates), _lacking(covariates)
    else:
        estimates, used = _by_the_tree(fitted, new, level_of(fitted, sigma))
    return xr.Dataset(
        {
            **{n: (("function", "plot"), v) for n, v in zip(ESTIMATES, estimates, strict=False)},
            "sigma_used": ("plot", used),
            "unknown_species": ("plot", (counts[:, unknown] > 0).sum(axis=1)),
        },
        {"function": fitted["function"].values, "plot": data["plot"].values},
        {"notes": "\n".join(notes)} if notes else {},
    )


def _best(
    fitted: xr.Dataset, new: sparse.csr_array, covariates: NamedCovariates
) -> tuple[np.ndarray, np.ndarray]:
    """Plots that lack a covariate get a fit without it, and so intervals that allow for that."""
    old, plots = NamedCovariates.stored_in(fitted), fitted.sizes["plot"]
    group, cluster = fitted["selected_group"].values - 1, fitted["cluster"].values
    presence = sparse.vstack([presence_of(fitted), new], format="csr")
    has = np.hstack([table.notna() for table in covariates]).astype(bool)
    has_species = np.diff(new.indptr) > 0
    estimates = np.full((len(ESTIMATES), fitted.sizes["function"], new.shape[0]), np.nan)
    for pattern in np.unique(has[has_species], axis=0):
        alike = has_species & (has == pattern).all(axis=1)
        both = NamedCovariates(
            *(
                pd.concat([before, after[alike].dropna(axis=1)], join="inner")
                for before, after in zip(old, covariates, strict=True)
            )
        )
        own = presence[np.append(np.ones(plots, bool), alike)]
        known = np.arange(own.shape[0]) < plots
        terms, values = both.arrays().to_predict(known), fitted["measured"].values
        best = best_prediction(own, group, terms, values, cluster, known)
        estimates[..., alike] = best.mean, best.low, best.high
    motif = motifs_of(presence, group)
    used = np.where(np.isin(motif[plots:], motif[:plots]), group.max() + 1, 1)
    return estimates, np.where(has_species, used, 0)


def _covariates(fitted: xr.Dataset, data: xr.Dataset, counts: sparse.csr_array) -> NamedCovariates:
    """The new plots' own, of those that the run allowed for. A block that it never saw is NaN."""
    old = NamedCovariates.stored_in(fitted)
    given = [name for name in old.columns if variables_like(data, name) or same_name(name, TOTAL)]
    table = (
        covariate_table(data, counts, given).set_axis(given, axis=1).reindex(columns=old.columns)
    )
    labels = {name: as_labels(table[name]) for name in old.blocks}
    seen = {name: own.where(own.isin(old.blocks[name])) for name, own in labels.items()}
    return NamedCovariates(
        pd.DataFrame(seen, table.index),
        pd.DataFrame({name: numbers(table[name]) for name in old.numbers}, table.index),
        located(data)[old.points.columns] if len(old.points.columns) else table[[]],
    )


def _lacking(covariates: NamedCovariates) -> list[str]:
    blocks, measured, points = (table.isna() for table in covariates)
    lacks = {f"a known {name!r}": plots for name, plots in [*blocks.items(), *measured.items()]}
    lacks["coordinates"] = points.any(axis=1)
    return [
        f"Plots predicted without {what}: {plots.sum():,} ({some(plots.index[plots])})."
        for what, plots in lacks.items()
        if plots.any()
    ]


def _by_the_tree(
    fitted: xr.Dataset, new: sparse.csr_array, sigma: int
) -> tuple[np.ndarray, np.ndarray]:
    own = fitted_model(fitted)
    model = replace(
        own,
        assemblages=Assemblages(sparse.vstack([own.assemblages.presence, new], format="csr")),
        observed=np.pad(own.observed, [(0, 0), (0, new.shape[0])], "mean"),  # which is never read
    )
    is_known = np.arange(model.assemblages.plots) < own.assemblages.plots
    groups = fitted["group"].sel(replicate=0).values[:sigma] - 1
    *_, (predicted, used) = predict_by_level(model, is_known, groups)
    return predicted[None], used


def new_plots(data: Data, *fitted: xr.Dataset) -> xr.Dataset:
    """A few rows say little of what their columns are, but a fit knows its own."""
    if not isinstance(data, pd.DataFrame):
        return as_dataset(data)
    species = [name for fit in fitted for name in fit["species"].values.tolist()]
    named = [name for fit in fitted if "function" in fit.dims for name in columns_named(fit)]
    metadata = [str(c) for c in data if any(same_name(str(c), name) for name in named)]
    words = {
        *(str(name).strip() for name in data),
        *data.select_dtypes(exclude="number").astype(str).to_numpy().ravel(),
    }
    return read_table(data, keep=[name for name in species if name in words], metadata=metadata)


def columns_named(tree: xr.Dataset) -> list[str]:
    """Those that the run knows to be no species."""
    functions = json.loads(tree.attrs["settings"])["function"]
    covariates = NamedCovariates.stored_in(tree)
    coordinates = [*LATITUDE, *LONGITUDE] if len(covariates.points.columns) else []
    return [*functions, *covariates.columns, *coordinates]
