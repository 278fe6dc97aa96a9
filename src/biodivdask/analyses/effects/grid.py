"""The places to predict, and which of them the plots can speak for."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...data.roles import roles_of
from ...data.variables import variables_like
from ...errors import InputError, some
from ...methods.regression.surface import is_near, is_within
from ...readers.places import read_places
from .alike import Coordinates
from .design import Design, covariates_of

CELLS_ACROSS, MOST_CELLS = 100, 2_000_000


class Grid(NamedTuple):
    xy: np.ndarray  # by cell; no columns if it has no coordinates
    covered: np.ndarray  # by cell
    rows: np.ndarray  # of the design, by covered cell; only the constant without covariates
    points: np.ndarray  # by covered cell

    @property
    def source(self) -> str:
        has = {"covariates": self.rows.shape[1] > 1, "coordinates": self.xy.shape[1] > 0}
        return " and ".join(filter(has.get, has))


def around(plots: np.ndarray, coordinates: Coordinates, cell: float | None) -> Grid:
    """`plots` has their coordinates, and no NaN."""
    cell = cell or float(f"{np.ptp(plots, axis=0).max() / CELLS_ACROSS:.1g}")
    firsts, lasts = np.floor(plots.min(axis=0) / cell), np.floor(plots.max(axis=0) / cell)
    _require_few(np.prod(lasts - firsts + 1))
    axes = ((np.arange(a, b + 1) + 0.5) * cell for a, b in zip(firsts, lasts, strict=True))
    xy = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2).round(10)
    covered = is_near(coordinates.straight(plots), points := coordinates.straight(xy))
    return Grid(xy, covered, np.ones((covered.sum(), 1)), points[covered])


def given(
    source: Path | pd.DataFrame, plots: np.ndarray, coordinates: Coordinates | None, design: Design
) -> Grid:
    places, names = read_places(source), design.formula.columns
    _require_few(count := places.sizes["plot"])
    xy = points = np.empty((count, 0))
    covered, lacking = np.ones(count, bool), [n for n in names if not variables_like(places, n)]
    if coordinates and (own := _as_named_in(places, coordinates)):
        xy = own.of(places)
        covered, points = np.isfinite(xy).all(axis=1), own.straight(xy)
        covered[covered] = is_near(own.straight(plots), points[covered])
    if xy.size and set(lacking) >= set(names) - set(coordinates[:2] if coordinates else ()):
        _require_some(covered)
        return Grid(xy, covered, np.ones((covered.sum(), 1)), points[covered])
    if lacking or not names:
        wanted = lacking or (coordinates[:2] if coordinates else ())
        raise InputError(f"The table of --grid lacks {some(wanted, 20)}.")
    coded = design.coded(covariates_of(places, design.formula))
    _require_some(covered := covered & design.covers(coded))
    rows = design.rows(coded[covered].reset_index(drop=True))
    covered[covered] = within = is_within(design.matrix, rows)
    return Grid(xy, covered, rows[within], points[covered])


def _as_named_in(places: xr.Dataset, coordinates: Coordinates) -> Coordinates | None:
    if all(variables_like(places, name) for name in coordinates[:2]):
        return coordinates
    roles = roles_of(places)
    if coordinates.in_degrees and roles.longitude and roles.latitude:
        return Coordinates.named([*roles.longitude, *roles.latitude])
    return None


def _require_some(covered: np.ndarray) -> None:
    if not covered.any():
        raise InputError("No place of --grid lies among the plots. Check its units and spellings.")


def _require_few(cells: float) -> None:
    if cells > MOST_CELLS:
        raise InputError(f"The grid has {cells:,.0f} cells, and the limit is {MOST_CELLS:,}.")
