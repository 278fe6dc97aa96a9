"""The species' higher ranks, from columns or lineages."""

import re

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from .dataset import sparse_counts, text, without_nan
from .headings import RANKS, are_latin, is_lineage, rank_named
from .numerals import MISSING
from .provenance import leave_out
from .species import plain_spelling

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
    return data.assign_coords(
        {rank: ("species", _spelt_alike(names)) for rank, names in ranks.items()}
    )


def _spelt_alike(names: pd.Series) -> np.ndarray:
    """FAGACEAE and Fagaceae are one family, under the spelling that comes first."""
    spellings = plain_spelling(names := names.fillna("").astype(str))
    return text(names.groupby(spellings.to_numpy()).transform("first"))


def _parsed(lineage: str) -> dict[str, str]:
    """By letters such as g__; or else by place, if it has no more ranks than the usual seven."""
    parts = [re.sub(_CONFIDENCE, "", p) for p in re.split(r"\s*[;|]\s*", lineage.strip(";| "))]
    marked = [found for part in parts if (found := re.fullmatch(r"([a-z])__(.*)", part))]
    if marked:
        return {_BY_LETTER[each[1]]: each[2] for each in marked if each[1] in _BY_LETTER}
    names = [part.rpartition("__")[2] for part in parts]
    return dict(zip(RANKS, names, strict=False)) if len(names) <= len(RANKS) else {}


def ranks_of(data: xr.Dataset) -> pd.DataFrame:
    """By species, from the highest rank. A scientific name shows its genus."""
    ranks = {rank: data[rank].values for rank in RANKS if rank in data["species"].coords}
    names = pd.Series(data.coords.get("scientific_name", data["species"]).values, dtype=str)
    genus = names.str.extract(r"^([A-Z][a-z]+)[ ._]\w", expand=False)
    if "genus" not in ranks and ("scientific_name" in data.coords or are_latin(names)):
        ranks["genus"] = text(genus)
    return pd.DataFrame({rank: ranks[rank] for rank in RANKS if rank in ranks}, dtype=str)


def with_lineages(data: xr.Dataset) -> xr.Dataset:
    """Where species are named by lineages: with their ranks, and without sums of other rows."""
    if not is_lineage(labels := pd.Series(data["species"].values, dtype=str)):
        return data
    place = {label: number for number, label in enumerate(labels)}
    parents = np.array([_nearest_ancestor(label, place) for label in labels])
    children = np.flatnonzero(parents >= 0)
    links = np.ones(len(children)), (children, parents[children])
    family = sparse.csr_array(links, (len(labels), len(labels)))
    counts = without_nan(sparse_counts(data))
    below = (counts @ family).tocoo()
    # Parents with less than their children, beyond rounding, hold only what has no finer name.
    are_sums = below.nnz > 0 and np.mean(counts[below.coords] >= 0.99 * below.data - 0.02) > 0.9
    nested = (family.sum(axis=0) > 0) & are_sums
    data = with_ranks(data, labels.to_frame())
    return leave_out(data, "species", ~nested, "parent_taxon", "Taxa that include others")


def _nearest_ancestor(lineage: str, place: dict[str, int]) -> int:
    ends = [mark.start() for mark in re.finditer(r"[;|]", lineage.rstrip(";|"))]
    return next((place[lineage[:end]] for end in reversed(ends) if lineage[:end] in place), -1)
