"""Where a Dataset came from: facts for the code, and notes for people.

Both travel as the Dataset's attributes, which survive a selection and a store.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import sparse

from ..errors import some
from .dataset import shape_of, sparse_counts, text, without_nan

LEFT_OUT = {  # the coordinates that keep the labels
    "empty_plot": "Empty plots",
    "absent_species": "Species that never occur",
    "rare_species": "Rare species",
    "small_plot": "Small plots",
    "unbinned_plot": "Plots with no value to bin by",
    "parent_taxon": "Taxa that include others",
    "unjoined_plot": "Plots with no row in the joined table (kept, without its values)",
}
_AS_JSON = {"input_hashes", "read_with", "read_shape", "unrecorded"}


class Provenance(NamedTuple):
    """A Dataset that was made by hand has only the defaults."""

    input_hashes: Mapping[str, str] = {}  # by path
    read_with: Mapping[str, Any] = {}  # the reader's settings, by section
    read_shape: Sequence[int] = ()  # plots and species, as the reader gave them
    unrecorded: Sequence[str] = ()  # species that were only ever named as unsurveyed
    named_by: str = ""  # the one column whose values are the plots' labels
    numbered: bool = False  # the labels count rows, and say nothing of which plot is which
    individuals: bool = False  # a value of 1 is one individual, and not presence
    not_counts: str = ""  # why the values seem not to be individuals
    stands: str = ""  # their kind, if it holds stands and not plots to fit

    @property
    def is_fia(self) -> bool:
        return "fia" in self.read_with or bool(self.stands)

    @property
    def plot_columns(self) -> Sequence[str]:
        """Those of a table that the user said identify a plot."""
        return self.read_with.get("table", {}).get("plot", ())


def provenance_of(data: xr.Dataset) -> Provenance:
    facts = {name: data.attrs[name] for name in Provenance._fields if name in data.attrs}
    facts |= {name: json.loads(facts[name]) for name in _AS_JSON & set(facts)}
    return Provenance(**facts)


def with_provenance(data: xr.Dataset, **facts: Any) -> xr.Dataset:
    """Set these fields of its `Provenance`."""
    provenance, attrs = Provenance(**facts), {}
    for name in facts:
        fact = getattr(provenance, name)
        if name in _AS_JSON:
            fact = json.dumps(fact)
        attrs[name] = int(fact) if isinstance(fact, bool) else fact  # NetCDF has no booleans
    return data.assign_attrs(attrs)


def as_read(data: xr.Dataset, **settings: Any) -> xr.Dataset:
    """End a step of reading: record its settings, and the shape that it left."""
    read_with = {**provenance_of(data).read_with, **settings}
    return with_provenance(data, read_with=read_with, read_shape=shape_of(data))


def notes_of(part: xr.Dataset) -> str:
    return part.attrs.get("notes", "")


def with_notes(part: xr.Dataset, *notes: str) -> xr.Dataset:
    """Add lines to the account of what was read and left out."""
    return part.assign_attrs(notes="\n".join(filter(None, [notes_of(part), *notes])))


def further_notes(part: xr.Dataset, data: xr.Dataset) -> str:
    """Of a result whose notes begin with those of its data."""
    return "\n".join(notes_of(part).splitlines()[len(notes_of(data).splitlines()) :])


def leave_out(data: xr.Dataset, dim: str, kept: np.ndarray, listed: str, reason: str) -> xr.Dataset:
    """The others' labels stay, as the coordinate `listed`."""
    if kept.all():
        return data
    labels = text(data[dim].values[~kept])
    return narrowed(data, dim, kept, reason).assign_coords({listed: labels})


def narrowed(data: xr.Dataset, dim: str, kept: np.ndarray, reason: str) -> xr.Dataset:
    """With a note of the others, and of what they held."""
    others = data["counts"].isel({dim: ~kept}).to_dataset()
    total = without_nan(sparse_counts(others)).sum() if others["counts"].size else 0
    listed = f"{others.sizes[dim]:,} ({some(others[dim].values)})" if (~kept).any() else "0"
    return with_notes(data.isel({dim: kept}), f"{reason} left out: {listed}{with_total(total)}.")


def with_total(total: float) -> str:
    """Every individual that is read and not kept is in one of these."""
    return f", with a total of {total:,.12g}" if total else ""


def reduced_note(before: sparse.csr_array, after: sparse.csr_array) -> str:
    """Where abundances were reduced to presence."""
    lost = without_nan(before).sum() - without_nan(after).sum()
    is_lost = lost > 1e-9 * without_nan(before).sum()
    return (
        f"Left out beyond the presence of a species in a plot{with_total(lost)}." if is_lost else ""
    )
