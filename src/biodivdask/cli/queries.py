"""The queries, as CSV."""

import inspect
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any

import biodivdask as bd

from ..errors import InputError
from ..settings import as_list
from .flags import add_run, add_view

QUERIES = {
    "species": "community_species",
    "plots": "plot_table",
    "means": "communities_by",
    "worst-plots": "worst_plots",
    "groups": "group_table",
    "motifs": "motif_table",
    "group-effects": "group_effects",
    "group-interactions": "group_interactions",
}


def query(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument(
        "what", help=f"{', '.join(QUERIES)}; any table of `export`; or GROUP/VARIABLE, across runs"
    )
    add_run(parser)
    add_view(parser)
    parser.add_argument("--by", help="for means, columns; for species, dominant or distinctive")
    parser.add_argument("--top", type=int, help="for species and worst-plots: how many")
    parser.add_argument(
        "--where", action="append", help="for plots: COL=A,B or COL>=5; once for each"
    )
    parser.add_argument("--study", help="across runs: whose (default: the latest)")
    options = parser.parse_args(arguments)
    if options.top is not None and options.top < 1:
        parser.error("--top must be 1 or more")
    names = "k", "sigma", "by", "top", "where", "study"
    given = {name: value for name in names if (value := getattr(options, name)) is not None}

    from ..report.export import write_csv

    write_csv(_answer(options.what, options.store, options.run, given), sys.stdout)


def _answer(what: str, store: str, run: str | None, given: dict[str, Any]) -> Any:
    from ..analyses.listed import checked_view
    from ..report.export import tables_of

    if "/" in what:
        _require_among(what, given, ["study"])
        stacked = bd.stack_runs(store, what, selected=True, **given)
        return stacked.to_dataframe().reset_index()
    if what not in QUERIES:
        _require_among(what, given, ["k", "sigma"])
        whole, names = bd.open_run(store, run), []
        for name, table in tables_of(whole, checked_view(whole, *map(given.get, ("k", "sigma")))):
            if name == what.replace("-", "_"):
                return table
            names.append(name)
        raise InputError(
            f"There is no {what!r}. There are {', '.join(sorted({*QUERIES, *names}))}."
        )
    function, opened = getattr(bd, QUERIES[what]), bd.open_run(store, run) if run else store
    if what == "means":
        if "by" not in given:
            raise InputError("Name the columns to take means by, with --by.")
        given["variable"] = as_list(given.pop("by"))
    conditions = given.pop("where", []) if what == "plots" else []
    _require_among(what, given, list(inspect.signature(function).parameters))
    table = function(opened, **given)
    for condition in conditions:
        table = table[table.index.isin(_plots_where(condition, opened))]
    return table.reset_index(allow_duplicates=True)


def _plots_where(written: str, run: Any) -> Any:
    from ..analyses.communities.variables import COMMUNITIES
    from ..data.variables import as_labels, plot_column
    from ..readers.conditions import Condition
    from ..store.schema import DATA, opened

    try:
        condition = Condition.of(written)
    except ValueError as error:
        raise InputError(f"--where {written!r}: {error}") from None
    column = plot_column(DATA.of(opened(run, COMMUNITIES)), condition.column)
    words = as_labels(column).astype(str).fillna("")
    distinct = words.drop_duplicates()
    return words.index[words.isin(distinct[condition.holds(distinct)])]


def _require_among(what: str, given: dict[str, Any], known: Sequence[str]) -> None:
    if unused := [name for name in given if name not in known]:
        raise InputError(f"--{unused[0]} does not apply to {what}.")
