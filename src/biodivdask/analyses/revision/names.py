"""Names that communities keep over the runs of a study."""

from collections.abc import Iterator
from itertools import count, product
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data.dataset import text
from ...methods.mixture.align import SAME, partners_of
from ..communities.queries import best_fit
from .variables import REVISION


def named_communities(
    previous: xr.DataTree | None, best: xr.Dataset | None, comparable: bool
) -> xr.Dataset:
    """From the previous run and this run's estimate, of which either may be lacking.

    Communities that are not `comparable` keep their names where they are alike, and no more.
    """
    known, shares_before = _known(previous)
    values: dict[str, Any] = {}
    coords: dict[str, Any] = {}
    if best is not None:
        phi = best["phi"].compute(scheduler="synchronous").values
        before = shares_before.index.tolist()
        names, drift = _matched(
            known.reindex(columns=best["species"].values, fill_value=0), before, phi
        )
        previous_share = shares_before.reindex(names).to_numpy()
        lost = [name for name in before if name not in names]
        if not comparable:
            drift, previous_share = np.full((2, len(names)), np.nan)
            lost = []
        place_before = pd.Index(before).get_indexer(names)  # -1 if it had none
        values |= {
            "name": names,
            "share": best["share"].values,
            "drift": drift,
            "previous_community": place_before + 1,
            "previous_share": previous_share,
            "previous_K": len(before),
        }
        coords["community"] = best["community"].values
        coords["lost_name"] = text(lost)
        now = pd.DataFrame(phi, names, best["species"].values)
        known = pd.concat([known.drop(names, errors="ignore"), now]).fillna(0)
    if len(known):
        values["known_phi"] = known.to_numpy(np.float32)
        coords |= {"known_name": text(known.index), "known_species": text(known.columns)}
    return REVISION.build(values, coords)


def _known(previous: xr.DataTree | None) -> tuple[pd.DataFrame, pd.Series]:
    """By name: the last composition under every name ever given, and the previous run's shares."""
    known, shares = pd.DataFrame(), pd.Series(dtype=float)
    if previous is None or (last := REVISION.find(previous)) is None:
        return known, shares
    if "known_phi" in last:
        known = pd.DataFrame(last["known_phi"].to_pandas())
    if "name" in last:
        # From the run itself, since an older store's revision holds its best replicate.
        best, names = best_fit(previous), last["name"].values.tolist()
        known.loc[names, best["species"].values.tolist()] = best["phi"].values
        shares = pd.Series(best["share"].values, names, float)
    return known, shares


def _matched(
    known: pd.DataFrame, before: list[str], phi: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each community's name and drift. The previous run's names go first, and then older ones."""
    names, drift = np.full(len(phi), "", object), np.full(len(phi), np.nan)
    retired = [name for name in known.index if name not in before]
    for candidates in before, retired:
        free = np.flatnonzero(names == "")
        compositions = known.loc[candidates].to_numpy(float)
        rows, partners, similarity = partners_of(compositions, phi[free], SAME)
        names[free[partners]] = [candidates[row] for row in rows]
        drift[free[partners]] = np.maximum(1 - similarity, 0)
    unused = (name for name in _names() if name not in known.index)
    return text(name or next(unused) for name in names), drift


def _names() -> Iterator[str]:
    """A to Z, then AA."""
    for length in count(1):
        yield from map("".join, product(ascii_uppercase, repeat=length))
