"""All that a study reads of FIA: its plots in one window or two, and any stands."""

from collections.abc import Collection, Iterable

import xarray as xr

from ...data.provenance import provenance_of, with_provenance
from ...data.roles import with_roles
from ...errors import InputError, some
from ...locations import in_full
from ...settings import Section, Windows, split_condition, windows_of
from ..pooling import binned_columns
from ..settings import FiaFilter, Filters, TableLayout
from .evaluated import read_evaluated
from .evaluations import required_stratification
from .inventory import Inventory
from .join import joined_columns, with_joined
from .read import read_plots
from .remeasured import read_remeasured
from .tables import Release


def read_release(
    release: Release,
    rules: FiaFilter,
    filters: Filters,
    layout: TableLayout,
    sections: Collection[Section] = (),
    wanted: Iterable[str] = (),
) -> list[xr.Dataset]:
    """The plots to fit come last. A column of PLOT or COND is read wherever it is named."""
    named = [*wanted, *binned_columns(filters.bin)]
    named += [split_condition(each)[0] for each in filters.where]
    named += [column for section in sections for column in section.columns()]
    own = joined_columns(layout)
    named = [*rules.columns, *(name for name in named if name.lower() not in own)]
    inventory = Inventory(release.tables, named)
    if unknown := [name for name in rules.columns if name.upper() not in inventory.requested]:
        raise InputError(f"Neither PLOT nor COND has a column {some(unknown)}.")
    surveys, windows = [], windows_of(sections)
    if asked := next(filter(None, (section.evaluated() for section in sections)), None):
        evaluation = (rules.evaluation or asked) if asked == "latest" else asked
        years = windows.years if windows else rules.years
        until = years[1] if isinstance(years, tuple) else None
        design = required_stratification(inventory, evaluation, until)
        surveys.append(read_evaluated(inventory, design, rules, filters.synonyms))
        if not until:
            rules = rules.model_copy(update={"years": None, "evaluation": evaluation})
    if windows:
        surveys += _compared(inventory, rules, windows, filters)
    else:
        surveys.append(read_plots(inventory, rules, filters.synonyms))
    hashes = {in_full(path): content.result() for path, content in release.hashing.items()}
    surveys = [with_provenance(data, input_hashes=hashes) for data in surveys]
    return [with_roles(with_joined(data, layout)) for data in surveys]


def _compared(
    inventory: Inventory, rules: FiaFilter, windows: Windows, filters: Filters
) -> list[xr.Dataset]:
    before, after = (
        rules.model_copy(update={"years": years}) for years in (windows.baseline, windows.years)
    )
    surveys = [read_plots(inventory, each, filters.synonyms) for each in (before, after)]
    first, _ = provenance_of(surveys[1]).read_with["fia"]["years"]
    if first <= windows.baseline[1]:
        early = surveys[1]["state"].values[surveys[1]["year"].values <= windows.baseline[1]]
        raise InputError(
            f"The baseline must end before the latest years begin, in {first}. They overlap in "
            f"{some(sorted(set(early)), 60) or 'plots that are not fitted'}."
        )
    stands = read_remeasured(inventory, before, after, filters.synonyms)
    return surveys if stands is None else [stands, *surveys]
