"""What the communities are called: by their species, or as the user has named them."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import xarray as xr

from ...display.exhibits import View
from ...display.text import plain_names, printable
from ...errors import InputError
from ...locations import Location
from ...methods.mixture.align import partners_of
from ...store.folder import Store
from ...store.runs import GIVEN_NAMES, open_stored
from ...store.schema import Run, holding, opened
from .queries import best_fit
from .variables import COMMUNITIES

SECOND = 0.2  # of the leading species' share, for another to be named beside it
LEAST_KEPT = 1e-4  # a species' share, in the composition that a given name is kept with
LONGEST_NAME = 80
ALIKE = 0.7  # similarity to the named community; two that were merged are less like either


def community_names(run: Run, k: int | None = None) -> list[str]:
    """For each community: the name that you gave it, or else its leading species."""
    run = opened(run, COMMUNITIES)
    best = best_fit(run, k)
    phi, species = best["phi"].values.astype(float), plain_names(best)
    order = np.argsort(-phi, axis=1, kind="stable")
    leading = [
        [s for s in own[:2] if row[s] >= SECOND * row.max()]
        for row, own in zip(phi, order, strict=True)
    ]
    repeated = Counter(map(frozenset, leading))
    distinctive = phi**2 / np.maximum(best["share"].values @ phi, 1e-300)
    for own, row in zip(leading, distinctive, strict=True):
        if repeated[frozenset(own)] > 1:
            own += [s for s in np.argsort(-row, kind="stable")[:3] if s not in own][:1]
    names = [" - ".join(species[s] for s in own) for own in leading]
    for place, name in given_names(run, best).items():
        names[place] = printable(name)
    return names


def community_labels(run: Run, k: int) -> list[str]:
    """Such as "3 (tamarack - black spruce)". The lone result of another analysis has numbers."""
    if COMMUNITIES.find(run) is None:
        return [str(number) for number in range(1, k + 1)]
    return [f"{number} ({name})" for number, name in enumerate(community_names(run, k), 1)]


def numbering_note(run: xr.DataTree, view: View) -> str:
    """For an analysis that stays at the selected K, in a report of another."""
    selected = int(COMMUNITIES.of(run)["selected_K"]) if view.k else None
    if view.k == selected:
        return ""
    return f"This section is of the {selected} selected communities, and not of the other {view.k}."


def given_names(run: xr.DataTree | xr.Dataset, best: xr.Dataset) -> dict[int, str]:
    """By place: each name goes to the community that is most like the one that was named."""
    if not (known := json.loads(run.attrs.get(GIVEN_NAMES, "{}"))):
        return {}
    table = pd.DataFrame(known).T.reindex(columns=best["species"].values).fillna(0)
    rows, partners, _ = partners_of(table.to_numpy(float), best["phi"].values, ALIKE)
    return dict(zip(partners, table.index[rows], strict=True))


def name_community(
    store: Location, community: int, name: str, *, run: str | None = None, k: int | None = None
) -> None:
    """Name a community, in every run of the store that has one like it.

    Args:
        store: A folder or s3:// address.
        community: Its number.
        name: What to call it. An empty one takes its name back.
        run: The id of the run in which it has that number. By default, the latest.
        k: The K at which it does. By default, the selected one.
    """
    found = open_stored(store, run, suits=holding(COMMUNITIES))
    best, name = best_fit(found, k), name.strip()
    if community not in best["community"].values:
        raise InputError(f"There are communities 1 to {best.sizes['community']}, not {community}.")
    if len(name) > LONGEST_NAME:
        raise InputError(f"A name can have {LONGEST_NAME} characters.")
    known = json.loads(found.attrs.get(GIVEN_NAMES, "{}"))
    given = given_names(found, best)
    if others := [
        place + 1 for place, own in given.items() if own == name and place + 1 != community
    ]:
        raise InputError(f"{name!r} is the name of community {others[0]}. Take that back first.")
    known.pop(given.get(community - 1), None)
    if name:
        phi = best["phi"].sel(community=community).to_series().astype(float)
        known[name] = phi[phi >= min(LEAST_KEPT, phi.max())].round(6).to_dict()
    folder = Store.of_result(store)
    with folder.drafting(folder.names) as draft:
        draft.write_text(json.dumps(known, indent=1))
