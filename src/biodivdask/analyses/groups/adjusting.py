"""What a run allows for: what the user lists, and what is safe to add unasked."""

import pandas as pd
import xarray as xr
from scipy import sparse

from ...data.dataset import NO_COLUMN, PLACE
from ...data.roles import LOCATION_VARIABLE, roles_of
from ...data.variables import same_name, variables_like
from ...errors import InputError
from .covariates import covariate_table, located
from .settings import Grouping

MOST_UNLOCATED = 0.1  # of the plots, to leave out unasked


def columns_to_adjust(
    data: xr.Dataset, counts: sparse.csr_array, settings: Grouping
) -> pd.DataFrame:
    """With a `location` that is a block, and no place of repeat visits."""
    words = [NO_COLUMN, PLACE] if _lists_place(data, settings) else [NO_COLUMN]
    names = [name for name in settings.adjust if name.strip().casefold() not in words]
    spoken_for = *settings.columns(), *roles_of(data).place
    is_free = not any(same_name(name, LOCATION_VARIABLE) for name in spoken_for)
    if LOCATION_VARIABLE in data and is_free and settings.is_guarded:
        names.append(LOCATION_VARIABLE)
    return covariate_table(data, counts, names)


def points_to_adjust(data: xr.Dataset, settings: Grouping) -> pd.DataFrame:
    """No columns, unless place is to be allowed for and tells plots apart."""
    nowhere, is_listed = pd.DataFrame(index=data["plot"].values), _lists_place(data, settings)
    if not (is_listed or settings.is_guarded):
        return nowhere
    without = f"To ignore place, use --adjust {NO_COLUMN}."
    try:
        points = located(data)
    except InputError as error:
        raise InputError(f"{error} {without}") from None
    if not (points.nunique() > 1).any():
        if is_listed:
            raise InputError("To allow for place, read the plots' `lat` and `lon` as metadata.")
        return nowhere
    if not is_listed and (unlocated := points["lon"].isna().mean()) > MOST_UNLOCATED:
        raise InputError(
            f"{unlocated:.0%} of the plots have no coordinates, so their place cannot be allowed "
            f"for. To leave them out, use --adjust {PLACE}. {without}"
        )
    return points


def _lists_place(data: xr.Dataset, settings: Grouping) -> bool:
    is_column = bool(variables_like(data, PLACE))
    return not is_column and any(same_name(name, PLACE) for name in settings.adjust)
