"""What changed since a study's previous run, as the `revision` group."""

from collections.abc import Iterator
from itertools import count, product
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..communities.align import SAME, pairs
from ..groups.partitions import adjusted_rand
from ..inputs.dataset import sparse_counts, text
from ..queries.communities import best_fit
from ..store import schema
from ..store.runs import parts_of

Parts = dict[str, xr.Dataset]


class RevisionStage:
    def __init__(self, data: xr.Dataset, previous: xr.DataTree | None) -> None:
        self.data, self.species = data, data["species"].values
        if previous and set(self.species).isdisjoint(parts_of(previous)["data"]["species"].values):
            previous = None  # another study, under the same name
        self.before: Parts = parts_of(previous) if previous else {}
        self.previous = previous.attrs["id"] if previous else ""
        # Every name ever given, with the composition that it last had, so none is given twice.
        self.known = pd.DataFrame()
        self.current: list[str] = []
        if "known_phi" in (last := self.before.get("revision", xr.Dataset())):
            self.known = pd.DataFrame(last["known_phi"].to_pandas())
            self.current = last["name"].values.tolist() if "name" in last else []

    @property
    def earlier_phi(self) -> np.ndarray:
        """The previous run's communities by number, on this run's species."""
        return self._phi_of(self.current)

    def _phi_of(self, names: list[str]) -> np.ndarray:
        return self.known.reindex(names, columns=self.species, fill_value=0).to_numpy(float)

    def run(self, parts: Parts) -> xr.Dataset:
        values, coords, known = self._plots() if self.previous else {}, {}, self.known
        if "communities" in parts:
            best = best_fit(parts["communities"])
            phi = best["phi"].compute(scheduler="synchronous").values
            values |= self._communities(phi, best["share"].values)
            now = pd.DataFrame(phi, values["name"], self.species)
            known = pd.concat([known.drop(values["name"], errors="ignore"), now]).fillna(0)
            coords["community"] = best["community"].values
        if len(known):
            values["known_phi"] = known.to_numpy(np.float32)
            coords |= {"known_name": text(known.index), "known_species": text(known.columns)}
        if "groups" in parts and "groups" in self.before:
            values |= _groups(self.before["groups"], parts["groups"])
        coords |= {name: values.pop(name) for name in list(values) if name not in schema.REVISION}
        return schema.build(schema.REVISION, values, coords, {}).assign_attrs(
            previous=self.previous
        )

    def _communities(self, phi: np.ndarray, share: np.ndarray) -> dict[str, Any]:
        names, drift = np.full(len(phi), "", object), np.full(len(phi), np.nan)
        retired = [name for name in self.known.index if name not in self.current]
        for candidates in self.current, retired:
            free = np.flatnonzero(names == "")
            rows, partners, similarity = pairs(self._phi_of(candidates), phi[free], SAME)
            names[free[partners]] = [candidates[row] for row in rows]
            drift[free[partners]] = np.maximum(1 - similarity, 0)
        unused = (name for name in _names() if name not in self.known.index)
        names = text(name or next(unused) for name in names)
        was = pd.Index(self.current).get_indexer(names)
        shares = self.before["revision"]["share"].values if self.current else np.empty(0)
        return {
            "name": names,
            "share": share,
            "drift": drift,
            "previous_community": was + 1,
            "previous_share": np.append(shares, np.nan)[was],
            "previous_K": len(self.current),
            "lost_name": text(name for name in self.current if name not in names),
        }

    def _plots(self) -> dict[str, Any]:
        before, after = self.before["data"], self.data
        old, new = (pd.Index(text(data["plot"].values)) for data in (before, after))
        both, species = new.intersection(old), pd.Index(self.species)
        species = species.union(text(before["species"].values), sort=False)
        counts = []
        for data, plots in (before, old), (after, new):
            matrix = sparse_counts(data)[plots.get_indexer(both)].astype(float).tocoo()
            columns = species.get_indexer(text(data["species"].values))[matrix.col]
            cells = np.nan_to_num(matrix.data, nan=-1), (matrix.row, columns)
            counts.append(type(matrix)(cells, shape=(len(both), len(species))).tocsr())
        measures = [
            str(name)
            for name, variable in after.data_vars.items()
            if all(_is_measure(each) for each in (variable, before.get(name)))
        ]
        was, now = (
            pd.DataFrame({name: data[name].values for name in measures}, plots, dtype=float)
            for data, plots in ((before, old), (after, new))
        )
        same = np.isclose(was.loc[both], now.loc[both], rtol=1e-9, atol=0, equal_nan=True)
        left, came = ~old.isin(new), ~new.isin(old)
        again = np.zeros(len(new), bool)
        if "location" in before and "location" in after:  # a plot of FIA is one visit to a place
            places = [pd.Index(text(data["location"].values)) for data in (before, after)]
            again = came & places[1].isin(places[0][left])
            left &= ~places[0].isin(places[1][again])
        return {
            "added_plot": text(new[came & ~again]),
            "removed_plot": text(old[left]),
            "remeasured_plot": text(new[again]),
            "recounted_plot": text(both[(counts[0] != counts[1]).sum(axis=1) > 0]),
            "measure": text(measures),
            "revised_plots": (~same).sum(axis=0),
            "mean": now.mean().to_numpy(),
            "previous_mean": was.mean().to_numpy(),
        }


def _is_measure(variable: xr.DataArray | None) -> bool:
    return variable is not None and variable.dims == ("plot",) and variable.dtype.kind in "iuf"


def _groups(before: xr.Dataset, after: xr.Dataset) -> dict[str, Any]:
    was, now = (
        tree["group"].sel(replicate=0, sigma=int(tree["selected_sigma"])).to_series()
        for tree in (before, after)
    )
    was = was.reindex(now.index, fill_value=0)
    old, new = was[was > 0], now[was > 0]
    successor = new.groupby(old).agg(lambda groups: groups.mode().iloc[0])
    return {
        "species": text(now.index),
        "group": now.to_numpy(),
        "previous_group": was.to_numpy(),
        "moved": ((was > 0) & (was.map(successor) != now)).to_numpy(),
        "previous_sigma": int(before["selected_sigma"]),
        "group_agreement": adjusted_rand(old.to_numpy(), new.to_numpy()) if len(old) else np.nan,
    }


def _names() -> Iterator[str]:
    """A to Z, then AA."""
    for length in count(1):
        yield from map("".join, product(ascii_uppercase, repeat=length))
