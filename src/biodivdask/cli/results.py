"""The commands about a store's runs."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from .flags import add_run, add_store, add_view


def runs(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    add_store(parser)
    options = parser.parse_args(arguments)

    from ..report.listing import runs

    table = runs(options.store).reset_index().dropna(axis=1, how="all").astype(object).fillna("-")
    print(table.to_string(index=False) if len(table) else f"There is no run in {options.store}.")


def report(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    add_run(parser)
    parser.add_argument("--out", metavar="FILE.html", help="default: in the store's reports")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    parser.add_argument("--title", help="default: what was studied, and where")
    add_view(parser)
    options = parser.parse_args(arguments)

    from ..report.page import write_report

    own = {name: getattr(options, name) for name in ("title", "k", "sigma", "overwrite")}
    print(write_report(options.store, options.out, options.run, **own))


def export(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    add_run(parser)
    parser.add_argument("--simulation", metavar="NAME", help="in place of a run")
    parser.add_argument("--out", required=True, metavar="DIR", help="folder for the files")
    parser.add_argument(
        "--format",
        default="csv",
        help="any of csv,parquet,netcdf,geojson,svg,pdf,png (default: csv)",
    )
    add_view(parser)
    parser.add_argument(
        "--columns", type=int, choices=(1, 2), default=2, help="of a journal: 85 or 180 mm wide"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export")
    options = parser.parse_args(arguments)

    from ..api.opening import open_run, open_simulation
    from ..report.export import export

    if options.simulation:
        run = open_simulation(options.store, options.simulation)
    else:
        run = open_run(options.store, options.run)
    own = {name: getattr(options, name) for name in ("k", "sigma", "columns", "overwrite")}
    files = export(run, options.out, options.format, **own)
    print(*files, sep="\n")


def name(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("community", type=int, nargs="?", help="its number (default: list them)")
    parser.add_argument("name", nargs="?", help='what to call it; "" takes its name back')
    add_run(parser)
    parser.add_argument("--k", type=int, help="default: the selected one")
    options = parser.parse_intermixed_args(arguments)
    if options.community is not None and options.name is None:
        parser.error("give a name after the number")

    from ..analyses.communities.names import community_names, name_community
    from ..api.opening import open_run

    if options.name is not None:
        name_community(options.store, options.community, options.name, run=options.run, k=options.k)
    run = open_run(options.store, options.run) if options.run else options.store
    for number, each in enumerate(community_names(run, options.k), 1):
        print(f"{number:>3}  {each}")


def prune(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    add_store(parser)
    parser.add_argument(
        "--keep", type=int, metavar="N", help="newest runs to keep of each study (default: all)"
    )
    parser.add_argument("--yes", action="store_true", help="remove without asking")
    options = parser.parse_args(arguments)

    from ..analyses.listed import ANALYSES
    from ..store.prune import Pruning

    pruning = Pruning(options.store, options.keep, {each.folder for each in ANALYSES})
    plan = pruning.describe()
    print(plan or "There is nothing to remove.", flush=True)
    if not plan:
        return
    if options.yes or (sys.stdin.isatty() and input("Remove? [y/N] ").lower() in ("y", "yes")):
        pruning.carry_out()
        print("Removed.")
    else:
        print("Nothing was removed. Add --yes to remove these.")
