"""What changed since the previous run, at the head of the report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...display.exhibits import Finding, PageTable, View
from ...display.text import plain_names
from ...errors import first_few
from ...store.schema import DATA
from ..communities.names import community_labels
from ..groups.variables import GROUPS
from .variables import REVISION

PLOTS = {
    "added": "were added",
    "removed": "were removed",
    "remeasured": "were visited again",
    "recounted": "have revised counts",
}
NOTABLE, MOST_NAMED = 0.005, 3  # a change in share


def question(run: xr.DataTree) -> str:
    day = REVISION.of(run).attrs["previous"][:8]
    return f"What is new since the run of {day[:4]}-{day[4:6]}-{day[6:]}?"


def findings(run: xr.DataTree, view: View) -> Iterator[Finding]:
    revision = REVISION.of(run)
    if not revision.attrs["previous"]:
        return
    counts = {words: revision.sizes[f"{kind}_plot"] for kind, words in PLOTS.items()}
    listed = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    yield Finding(f"Of the plots, {listed}." if listed else "The plots and counts are the same.")
    if "name" in revision:
        yield from _of_communities(run, revision)
    if "group" in revision and max(revision["previous_sigma"], revision["group"].max()) > 1:
        tree = GROUPS.of(run)
        moved = np.array(plain_names(tree))[revision["moved"].values].tolist()
        which = f"These changed group: {first_few(moved, 5)}." if moved else "No species moved."
        now, before = int(tree["selected_sigma"]), int(revision["previous_sigma"])
        yield Finding(f"The number of functional groups is {now}, and was {before}. {which}")


def _of_communities(run: xr.DataTree, revision: xr.Dataset) -> Iterator[Finding]:
    if model := revision.attrs.get("previous_model"):
        yield Finding(f"That run used another model ({model}), so communities are not compared.")
        return
    table = _compared(run)
    text = f"The number of communities is {len(table)}, and was {int(revision['previous_K'])}."
    if new := table.index[table["before"].isna()].tolist():
        text += f" New: {first_few(new, MOST_NAMED)}."
    for name in revision["lost_name"].values:
        leading = revision["known_phi"].sel(known_name=name).to_series().idxmax()
        text += f" The one that was led by {_named(run, leading)} is no longer found."
    yield Finding(text)
    moves = (table["now"] - table["before"]).abs()
    doubt = "This is a difference between two fits, and no test of change."
    for label in moves[moves > NOTABLE].nlargest(MOST_NAMED).index:
        now, before = table.loc[label, ["now", "before"]]
        yield Finding(f"Community {label} holds {now:.1%} of all, and held {before:.1%}.", doubt)
        doubt = ""


def _named(run: xr.DataTree, species: object) -> object:
    data = DATA.of(run)
    return dict(zip(data["species"].values, plain_names(data), strict=True)).get(species, species)


def _compared(run: xr.DataTree) -> pd.DataFrame:
    revision = REVISION.of(run)
    names = {"now": "share", "before": "previous_share", "drift": "drift"}
    columns = {heading: revision[name].values for heading, name in names.items()}
    return pd.DataFrame(columns, community_labels(run, revision.sizes["community"]))


def page_tables(run: xr.DataTree, view: View) -> Iterator[PageTable]:
    revision = REVISION.of(run)
    if revision.attrs["previous"] and "name" in revision and revision["drift"].notnull().any():
        table = _compared(run).map("{:.1%}".format, "ignore").astype(object).fillna("-")
        table.columns = ["Share now", "Share before", "Turnover of its species"]
        yield PageTable.of("Communities", table.reset_index(names="Community"), "Community")
