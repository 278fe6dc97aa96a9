"""Checking that a Dataset holds abundances before any fitting."""

import numpy as np
import xarray as xr
from scipy import sparse

from ..errors import InputError
from ..limits import require_shape
from .dataset import (
    counts_variable,
    require_unique,
    shape_of,
    size_in_words,
    size_of,
    sparse_counts,
    text,
    without_nan,
)
from .provenance import LEFT_OUT, leave_out, provenance_of, with_notes, with_provenance


def prepare_counts(
    data: xr.Dataset, all_species: bool = False
) -> tuple[xr.Dataset, sparse.csr_array]:
    """The data without its empty plots and absent species, and its counts as a matrix."""
    data, counts = checked_counts(data)
    seen = without_nan(counts)
    occupied, present = seen.sum(axis=1) > 0, (seen.sum(axis=0) > 0) | all_species
    data = leave_out(data, "plot", occupied, "empty_plot", LEFT_OUT["empty_plot"])
    data = leave_out(data, "species", present, "absent_species", LEFT_OUT["absent_species"])
    counts = counts[occupied][:, present]
    counts.sort_indices()
    if (missing := np.isnan(counts.data)).any():
        plots = len(np.unique(counts.tocoo().row[missing]))
        data = with_notes(data, f"Not surveyed: {missing.sum():,} cells in {plots:,} plots.")
    variable = counts_variable(counts)
    variable.attrs = data["counts"].attrs
    return data.assign(counts=variable), counts


def checked_counts(data: xr.Dataset) -> tuple[xr.Dataset, sparse.csr_array]:
    """NaN is a species that was not surveyed."""
    provenance = provenance_of(data)
    data = _normalised(data)
    counts = sparse_counts(data).astype(np.float64)
    has_grown = provenance.read_shape and np.greater(counts.shape, provenance.read_shape).any()
    if has_grown and np.isnan(counts.data).any():
        raise InputError(
            "Joining Datasets leaves NaN where one lacks a species, and NaN means not surveyed. "
            "If it was absent, use counts.fillna(0); if it was not surveyed, drop_attrs()."
        )
    refuse_cells(data, counts, np.isinf(counts.data), "is infinite")
    refuse_cells(data, counts, counts.data < 0, "is negative")
    if not np.nan_to_num(counts.data).any():
        raise InputError("Every count is zero.")
    whole = np.all((counts.data == np.floor(counts.data)) & (counts.data < 2**31))
    return data, counts.astype(np.int64) if whole else counts


def _normalised(data: xr.Dataset) -> xr.Dataset:
    """A Dataset made or changed by hand, in the form that the readers give."""
    if "counts" not in data or set(data["counts"].dims) != {"plot", "species"}:
        raise InputError("The Dataset needs a variable 'counts' with dimensions plot and species.")
    if data["counts"].size == 0 or data["counts"].dtype.kind not in "biuf":
        raise InputError("The data holds no counts.")
    require_shape(data.sizes["plot"], data.sizes["species"])
    if "plot" not in data.coords:
        data = with_provenance(data, numbered=True)
    data = data.drop_encoding().reset_index([d for d in ("plot", "species") if d in data.indexes])
    for dim in ("plot", "species"):
        labels = text(data[dim].values)
        require_unique(labels, dim)
        data = data.assign_coords({dim: labels})
    for name, variable in list(data.variables.items()):
        if name in ("counts", "plot", "species"):
            continue
        if variable.chunks:
            variable.load(scheduler="synchronous")
        if variable.dtype.kind in "OUST":
            values = text(np.ravel(variable.values)).reshape(variable.shape)
            data[name] = xr.Variable(variable.dims, values, variable.attrs)
    if (shape := provenance_of(data).read_shape) and shape != shape_of(data):
        before = size_in_words(*shape)
        data = with_notes(data, f"Changed after reading, from {before} to {size_of(data)}.")
    data.attrs.pop("read_shape", None)  # what follows accounts for its own changes
    return data


def refuse_cells(data: xr.Dataset, counts: sparse.csr_array, wrong: np.ndarray, fault: str) -> None:
    """By the first of the stored cells that is `wrong`."""
    if wrong.any():
        cell = wrong.argmax()
        plot, species = (index[cell] for index in counts.tocoo().coords)
        raise InputError(
            f"The count of species {data['species'].values[species]!r} in plot "
            f"{data['plot'].values[plot]!r} ({counts.data[cell]:.15g}) {fault}."
        )
