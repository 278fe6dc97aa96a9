"""The species' higher ranks, from columns or lineages."""

import re

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from .dataset import sparse_counts, text, without_nan
from .headings import RANKS, is_lineage, rank_named
from .numerals import MISSING
from .provenance import leave_out

_BY_LETTER = dict(zip("dkpcofgs", ["kingdom", *RANKS], strict=True))
_CONFIDENCE = r"\(\d+(\.\d+)?\)$"  # as mothur adds it


def with_ranks(data: xr.Dataset, columns: pd.DataFrame) -> xr.Dataset:
    """`columns` has a row for each species. Those that are no ranks or lineages are ignored."""
    ranks: dict[str, pd.Series] = {}
    for name, words in columns.fillna("").items():
        if is_lineage(words):
            ranks |= dict(pd.DataFrame(map(_parsed, words), columns.index).items())
        elif (rank := rank_named(str(name))) in RANKS:
            ranks[rank] = words.mask(words.str.lower().isin(MISSING), "")
    return data.assign_coords({rank: ("species", text(names)) for rank, names in ranks.items()})


def _parsed(lineage: str) -> dict[str, str]:
    ranks = {}
    for usual, part in zip(RANKS, re.split(r"\s*[;|]\s*", lineage), strict=False):
        letter, marked, name = re.sub(_CONFIDENCE, "", part).rpartition("__")
        if name:
            ranks[_BY_LETTER.get(letter, usual) if marked else usual] = name
    return ranks


def ranks_of(data: xr.Dataset) -> pd.DataFrame:
    """By species, from the highest rank. A scientific name shows its genus."""
    ranks = {rank: data[rank].values for rank in RANKS if rank in data["species"].coords}
    names = pd.Series(data.coords.get("scientific_name", data["species"]).values, dtype=str)
    genus = names.str.extract(r"^([A-Z][a-z]+)[ ._]\w", expand=False)
    if "genus" not in ranks and genus.notna().mean() > 0.5:
        ranks["genus"] = text(genus)
    return pd.DataFrame({rank: ranks[rank] for rank in RANKS if rank in ranks}, dtype=str)


def with_lineages(data: xr.Dataset) -> xr.Dataset:
    """Where species are named by lineages: with their ranks, and without sums of other rows."""
    if not is_lineage(labels := pd.Series(data["species"].values, dtype=str)):
        return data
    parents = pd.Index(labels).get_indexer(labels.str.extract(r"(.*)[;|][^;|]+$", expand=False))
    children = np.flatnonzero(parents >= 0)
    counts = without_nan(sparse_counts(data))
    family = sparse.csr_array(
        (np.ones(len(children)), (children, parents[children])), (len(labels),) * 2
    )
    # A parent with less than its children holds only what could not be named further.
    shortfall = (counts @ family - 1.001 * counts).max(axis=0).toarray().ravel()
    is_parent = family.sum(axis=0) > 0
    nested = is_parent & (shortfall[is_parent] <= 0).all()
    data = with_ranks(data, labels.to_frame())
    return leave_out(data, "species", ~nested, "parent_taxon", "Taxa that include others")
