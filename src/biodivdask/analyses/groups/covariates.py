"""The columns to allow for, from the user's names for them to the arrays of the search."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import text
from ...data.headings import names_block
from ...data.roles import coordinates_of
from ...data.variables import as_labels, as_variable, has_few_values
from ...errors import InputError, some
from ...methods.selection.covariates import Covariates
from .inputs import column_or_total


def covariate_table(
    data: xr.Dataset, counts: sparse.csr_array, names: Sequence[str]
) -> pd.DataFrame:
    """By plot, as numbers or as labels. A missing value is NaN."""
    columns = [as_covariate(column_or_total(data, counts, name)) for name in names]
    table = pd.concat(columns, axis=1) if columns else pd.DataFrame(index=data["plot"].values)
    if table.columns.has_duplicates:
        raise InputError(f"--adjust names a column twice in {some(names)}.")
    return table


def as_covariate(column: pd.Series) -> pd.Series:
    values = as_variable(column.astype(float) if column.dtype.kind == "b" else column)
    if values.dtype.kind == "M":
        return (values - pd.Timestamp(0)).dt.days.astype(float)
    return values if values.dtype.kind == "f" else values.astype(str).str.casefold()


def located(data: xr.Dataset) -> pd.DataFrame:
    """Each plot has both a longitude and a latitude, or neither."""
    points = coordinates_of(data)[["lon", "lat"]].set_axis(data["plot"].values)
    points[points.isna().any(axis=1)] = np.nan
    return points


class NamedCovariates(NamedTuple):
    """Tables by plot. Whole numbers that may be codes are both blocks and numbers."""

    blocks: pd.DataFrame
    numbers: pd.DataFrame
    points: pd.DataFrame

    @classmethod
    def of(cls, table: pd.DataFrame, points: pd.DataFrame) -> NamedCovariates:
        blocks, measured = {}, {}
        for name, column in table.items():
            is_text = column.dtype.kind != "f"
            is_whole = not is_text and (column % 1 == 0).all()
            is_code = is_whole and names_block(str(name))
            if is_text or is_code or (is_whole and has_few_values(column)):
                blocks[name] = as_labels(column)
            if not is_text and not is_code:
                measured[name] = column
        return cls(pd.DataFrame(blocks, table.index), pd.DataFrame(measured, table.index), points)

    @classmethod
    def stored_in(cls, tree: xr.Dataset) -> NamedCovariates:
        def table(name: str, dim: str) -> pd.DataFrame:
            if name not in tree:
                return pd.DataFrame(index=tree["plot"].values)
            return pd.DataFrame(tree[name].values.tolist(), tree["plot"].values, tree[dim].values)

        return cls(*(table(name, dim) for name, dim in _STORED))

    def to_store(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Variables, and their labels."""
        values, coords = {}, {}
        for table, (name, dim) in zip(self, _STORED, strict=True):
            if len(table.columns):
                values[name] = table.to_numpy(object if table is self.blocks else float)
                coords[dim] = text(table.columns)
        return values, coords

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(map(str, [*self.blocks, *self.numbers])))

    @property
    def in_words(self) -> list[str]:
        return ["place", *self.columns] if len(self.points.columns) else self.columns

    def arrays(self) -> Covariates:
        codes = np.array([pd.factorize(column)[0] for _, column in self.blocks.items()], int)
        blocks = codes.reshape(-1, len(self.blocks)).T
        return Covariates(blocks, self.numbers.to_numpy(float), self.points.to_numpy(float))


_STORED = ("block", "blocking"), ("covariate", "covariate_name"), ("point", "axis")
