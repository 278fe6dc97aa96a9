"""The Dataset that every reader gives: `counts(plot, species)`, and what is known of each."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from xarray.backends import BackendArray
from xarray.core import indexing

from ..errors import InputError, some

TOTAL = "total"  # the function that every table has: the sum of its abundances
PLACE = "place"  # the covariate that all plots with coordinates have
NO_COLUMN = "none"  # for a setting that names columns, and has a default
BLOCK_CELLS = 4_000_000  # the most cells made dense at once


class _SparseBackend(BackendArray):
    """Looks to xarray like an array on disk: only the part that is used becomes dense."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix, self.shape, self.dtype = matrix, matrix.shape, matrix.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.OUTER, self._dense
        )

    def _dense(self, key: tuple[Any, Any]) -> np.ndarray:
        rows, columns = (np.arange(size)[part] for size, part in zip(self.shape, key, strict=True))
        block = self.matrix[rows.ravel()][:, columns.ravel()]
        return block.toarray().reshape(rows.shape + columns.shape)


def lazily_dense(matrix: sparse.csr_array) -> indexing.LazilyIndexedArray:
    return indexing.LazilyIndexedArray(_SparseBackend(matrix))


def counts_variable(matrix: sparse.csr_array) -> xr.Variable:
    return xr.Variable(("plot", "species"), lazily_dense(matrix))


def from_matrix(
    counts: sparse.csr_array, plots: Iterable[object], species: Iterable[object]
) -> xr.Dataset:
    with np.errstate(invalid="ignore"):
        whole = counts.data.astype(np.int64)
    if np.array_equal(whole, counts.data):
        counts = sparse.csr_array((whole, counts.indices, counts.indptr), counts.shape)
    labels = {"plot": text(plots), "species": text(species)}
    return xr.Dataset({"counts": counts_variable(counts)}, coords=labels)


def text(values: Iterable[object]) -> np.ndarray:
    """Strings as zarr v3 stores them; a missing value is the empty string."""
    given: Any = values
    if not isinstance(given, pd.Series) or given.dtype != "str":
        given = pd.Series(list(values), dtype=object)
    return given.fillna("").astype(str).to_numpy(object)


def shape_of(data: xr.Dataset) -> list[int]:
    return [data.sizes["plot"], data.sizes["species"]]


def size_of(data: xr.Dataset) -> str:
    return size_in_words(*shape_of(data))


def size_in_words(plots: int, species: int) -> str:
    return f"{plots:,} plots and {species:,} species"


def block_rows(data: xr.Dataset) -> int:
    return max(1, BLOCK_CELLS // data.sizes["species"])


def sparse_counts(data: xr.Dataset, name: str = "counts") -> sparse.csr_array:
    counts, step = data[name].variable, block_rows(data)
    if counts.dims == ("plot", "species") and (matrix := _still_sparse(counts._data)) is not None:
        return matrix
    blocks = (
        counts.isel(plot=slice(first, first + step)).transpose("plot", "species").to_numpy()
        for first in range(0, data.sizes["plot"], step)
    )
    return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")


def _still_sparse(array: object) -> sparse.csr_array | None:
    """Making even a block at a time dense costs seconds for a billion cells."""
    if isinstance(array, indexing.LazilyIndexedArray) and isinstance(array.array, _SparseBackend):
        rows, columns = array.key.tuple
        matrix = array.array.matrix[rows][:, columns].sorted_indices()
        matrix.eliminate_zeros()
        return matrix
    return None


def without_nan(counts: sparse.csr_array) -> sparse.csr_array:
    """The individuals that were seen: zero where a species was not surveyed."""
    seen = counts.copy()
    seen.data = np.nan_to_num(seen.data)
    seen.eliminate_zeros()
    return seen


def summed(cells: sparse.coo_array) -> sparse.csr_array:
    """Repeated cells are added up. One is not surveyed only if nothing was recorded in it."""
    counts = cells.tocsr()
    if counts.nnz < cells.nnz and np.isnan(counts.data).any():
        seen = sparse.csr_array((np.nan_to_num(cells.data), cells.coords), cells.shape)
        counts.data = np.where(seen.data > 0, seen.data, counts.data)
    return counts


def pooled(
    counts: sparse.csr_array, plot_at: np.ndarray, species_at: np.ndarray, individuals: bool
) -> sparse.csr_array:
    """Abundances are added up. Ones are presence, and stay so, unless they are `individuals`."""
    shape, cells = (plot_at.max() + 1, species_at.max(initial=-1) + 1), counts.tocoo()
    places = plot_at[cells.row], species_at[cells.col]
    total = summed(sparse.coo_array((cells.data, places), shape))
    is_presence = not individuals and np.isin(np.nan_to_num(cells.data), (0, 1)).all()
    return total.sign() if is_presence else total


def require_unique(labels: Iterable[object], what: str, advice: str = "") -> None:
    index = pd.Index(labels)
    if len(pd.unique(index.array)) < len(index):  # has_duplicates is slow on Arrow's text
        repeated = index[index.duplicated()].unique()
        raise InputError(f"Each {what} must occur once, but {some(repeated)} is repeated. {advice}")


def chunked(part: xr.Dataset) -> xr.Dataset:
    """With its tables in blocks of plots, so that a sparse one is written without being dense."""
    tables = {
        name: table.variable.chunk({"plot": block_rows(part)})
        for name, table in part.data_vars.items()
        if table.dims == ("plot", "species")
    }
    return part.assign(tables)
