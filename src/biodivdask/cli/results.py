"""The commands about a store's runs."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from .flags import add_store


def runs(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    add_store(parser)
    options = parser.parse_args(arguments)

    from ..report.listing import runs

    table = runs(options.store).reset_index().dropna(axis=1, how="all").astype(object).fillna("-")
    print(table.to_string(index=False) if len(table) else f"There is no run in {options.store}.")


def report(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    _add_run(parser)
    parser.add_argument("--out", metavar="FILE.html", help="default: in the store's reports")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    options = parser.parse_args(arguments)

    from ..report.page import write_report

    print(write_report(options.store, options.out, options.run, overwrite=options.overwrite))


def export(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    _add_run(parser)
    parser.add_argument("--simulation", metavar="NAME", help="in place of a run")
    parser.add_argument("--out", required=True, metavar="DIR", help="folder for the files")
    parser.add_argument(
        "--format", default="csv", help="any of csv,parquet,netcdf,geojson,svg,pdf (default: csv)"
    )
    for name in "--k", "--sigma":
        parser.add_argument(name, type=int, help="default: the selected one")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export")
    options = parser.parse_args(arguments)

    from ..api.opening import open_run, open_simulation
    from ..report.export import export

    if options.simulation:
        run = open_simulation(options.store, options.simulation)
    else:
        run = open_run(options.store, options.run)
    k, sigma, overwrite = options.k, options.sigma, options.overwrite
    files = export(run, options.out, options.format, k=k, sigma=sigma, overwrite=overwrite)
    print(*files, sep="\n")


def _add_run(parser: ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument("--run", help="its id (default: the latest)")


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
