"""The commands about a store's runs."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from .flags import add_store


def runs(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    add_store(parser)
    options = parser.parse_args(arguments)

    from ..store.runs import runs

    table = runs(options.store).reset_index().dropna(axis=1, how="all").astype(object).fillna("-")
    print(table.to_string(index=False) if len(table) else f"There is no run in {options.store}.")


def prune(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    add_store(parser)
    parser.add_argument(
        "--keep", type=int, metavar="N", help="newest runs to keep of each study (default: all)"
    )
    parser.add_argument("--yes", action="store_true", help="remove without asking")
    options = parser.parse_args(arguments)

    from ..store.prune import Pruning

    pruning = Pruning(options.store, options.keep)
    print((plan := pruning.describe()) or "There is nothing to remove.", flush=True)
    if not plan:
        return
    if options.yes or (sys.stdin.isatty() and input("Remove? [y/N] ").lower() in ("y", "yes")):
        pruning.carry_out()
        print("Removed.")
    else:
        print("Nothing was removed. Add --yes to remove these.")
