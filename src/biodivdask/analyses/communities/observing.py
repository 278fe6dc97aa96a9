"""Which model a table is given, and whether it suits that model."""

import numpy as np
import xarray as xr
from scipy import sparse

from ...data.checks import refuse_cells
from ...data.dataset import without_nan
from ...data.provenance import provenance_of
from ...errors import InputError
from ...methods.mixture.clumps.model import Survey
from ...methods.mixture.clumps.simulate import STATISTICS, statistics
from ...methods.mixture.observing.independent import Independent
from ...methods.mixture.observing.ways import WAYS
from ...methods.mixture.tally import Tally
from .settings import PAPER, Model

MOST_COUNT = 2**31 - 1
FEW_CELLS = 20  # of new plots; so few may all be 1, or all be large, by chance
FEWEST_SPECIES = 5  # that can show another unit in so few
OTHER_UNIT = 30  # times larger or smaller


def default_model(data: xr.Dataset, counts: sparse.csr_array) -> Model:
    values = without_nan(counts).data
    if _is_presence(counts):
        return "presence"
    if provenance_of(data).not_counts or np.any(values != np.floor(values)):
        return "amounts"
    return "clumped"


def require_fittable(data: xr.Dataset, counts: sparse.csr_array, model: str) -> None:
    _require_kind(data, counts, model, "Cover, biomass and density need --model amounts")
    _refuse_presence(counts, model, f"which needs --model presence and not {model!r}")
    if model != PAPER and (without_nan(counts) > 0).sum(axis=1).max() < 2:
        raise InputError(
            "No plot holds more than one species. Communities are found from the species that "
            "meet, so pool the plots into larger ones, or check which column names a plot."
        )


def require_foldable(data: xr.Dataset, counts: sparse.csr_array, model: str) -> None:
    _require_kind(data, counts, model, "The communities are fitted to counts, so give counts")
    if counts.nnz > FEW_CELLS:
        _refuse_presence(counts, model, "which suits only communities fitted with --model presence")


def _require_kind(data: xr.Dataset, counts: sparse.csr_array, model: str, advice: str) -> None:
    if model in ("presence", "amounts"):
        return
    values = np.nan_to_num(counts.data)
    refuse_cells(data, counts, values != np.floor(values), f"is not a whole number. {advice}")
    refuse_cells(data, counts, values > MOST_COUNT, f"is above the limit of {MOST_COUNT:,}")
    if reason := provenance_of(data).not_counts:
        raise InputError(
            f"This looks like cover or biomass: {reason}. The model {model!r} needs counts of "
            "individuals; if these are such counts, read them with --individuals."
        )


def _is_presence(counts: sparse.csr_array) -> bool:
    return bool(np.isin(without_nan(counts).data, (0, 1)).all())


def _refuse_presence(counts: sparse.csr_array, model: str, advice: str) -> None:
    if model != "presence" and _is_presence(counts):
        raise InputError(
            f"Every value is 0 or 1, so this looks like presence and absence, {advice}."
        )


def units_of(data: xr.Dataset) -> str:
    """Empty where only the user knows."""
    return data["counts"].attrs.get("units", "stems" if provenance_of(data).is_fia else "")


def require_same_unit(
    data: xr.Dataset, counts: sparse.csr_array, fitted_units: str, fitted_means: np.ndarray
) -> None:
    """Of amounts to fold in, whose `counts` are in the columns of the fit's species."""
    units = units_of(data)
    if units and fitted_units and units != fitted_units:
        raise InputError(
            f"The fitted amounts are in {fitted_units}, and these are in {units}. "
            "Give the same --abundance."
        )
    ratios = mean_where_present(counts) / fitted_means
    if len(ratios := ratios[np.isfinite(ratios)]) == 0:
        return
    if without_nan(counts).count_nonzero() > FEW_CELLS:
        ratio = np.median(ratios)
    else:  # every species must be out, and the same way
        ratio = np.clip(1, ratios.min(), ratios.max()) if len(ratios) >= FEWEST_SPECIES else 1
    if not 1 / OTHER_UNIT < ratio < OTHER_UNIT:
        raise InputError(
            f"These amounts are about {ratio:.2g} times the fitted ones. Give both in one unit."
        )


def mean_where_present(counts: sparse.csr_array) -> np.ndarray:
    return statistics(without_nan(counts))[STATISTICS.index("where_present")]


def as_observed(counts: sparse.csr_array, model: str) -> sparse.csr_array:
    """Any abundance can be taken for presence."""
    return counts.sign() if model == "presence" else counts


def observe(counts: sparse.csr_array, model: str) -> Independent | Survey:
    if model == PAPER:
        return Independent.of(counts)
    return Survey(Tally.of(as_observed(counts, model)), WAYS[model])
