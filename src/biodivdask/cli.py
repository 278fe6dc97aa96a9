"""The command line. Heavy imports wait until a command needs them."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from .study import Settings, Study

COMMANDS = {
    "demo": "run the whole job on a small simulated inventory",
    "communities": "find component communities in FIA data or a table of counts",
    "runs": "list the runs in a store",
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog="biodivdask", description="Learn what ecological communities are made of."
    )
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    parsers = {
        name: commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        for name, purpose in COMMANDS.items()
    }
    if not arguments or arguments[0] not in COMMANDS:
        parser.parse_args(arguments or ["--help"])
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    command = {"demo": _demo, "communities": _communities, "runs": _runs}[arguments[0]]
    try:
        command(parsers[arguments[0]], arguments[1:])
    except InputError as error:
        print(f"biodivdask: {str(error).strip()}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nStopped. The same command continues from the finished fits.", file=sys.stderr)
        return 130
    return 0


def _communities(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
    from .study import FiaFilter, Resources, Study, Sweep, TableLayout

    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="FIA zips, folders, CSV or SQLite files; or one table of counts",
    )
    parser.add_argument("--store", required=True, metavar="DIR", help="folder for the results")
    for model in Sweep, Resources, FiaFilter, TableLayout:
        _add_flags(parser, model)
    options = parser.parse_intermixed_args(arguments)
    study = Study(
        inputs=options.inputs,
        fia=_settings(FiaFilter, options),
        table=_settings(TableLayout, options),
        communities=_settings(Sweep, options),
    )
    _run(study, options)


def _demo(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
    from .study import Resources, Study, Sweep

    parser.add_argument(
        "--store", default="biodivdask-demo", metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument("--seed", default=0, help="seed of the simulation and the fits")
    _add_flags(parser, Resources)
    options = parser.parse_args(arguments)

    from .simulation import simulate_forest, write_inventory
    from .store.folder import Store

    store, sweep = Store(options.store), Sweep.checked(k="2:8", replicates=5, seed=options.seed)
    store.require_writable()
    inventory, k = store.root / "simulated-inventory", 5
    write_inventory(simulate_forest(plots=1000, species=60, k=k, seed=sweep.seed).counts, inventory)
    print(f"This data is simulated, from {k} communities. Its FIA tables are in {inventory}.\n")
    _run(Study(inputs=(inventory,), communities=sweep), options)


def _runs(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("--store", required=True, metavar="DIR", help="folder of the results")
    options = parser.parse_args(arguments)

    from .store.runs import runs

    table = runs(options.store).reset_index()
    print(table.to_string(index=False) if len(table) else f"There is no run in {options.store}.")


def _run(study: "Study", options: argparse.Namespace) -> None:
    from .pipeline import run_study
    from .store.folder import Store
    from .study import Resources
    from .summary import summarise

    store = Store(options.store)
    run = run_study(study, store, _settings(Resources, options))
    print(f"{summarise(run)}\n\nRun: {store.runs / run.attrs['id']}.zarr")


def _add_flags(parser: argparse.ArgumentParser, model: "type[Settings]") -> None:
    group = parser.add_argument_group(model.__doc__)
    for name, field in model.model_fields.items():
        shown = f" (default: {field.default:g})" if field.annotation in (int, float) else ""
        group.add_argument(
            "--" + name.replace("_", "-"),
            action="store_true" if field.annotation is bool else "store",
            default=argparse.SUPPRESS,
            help=f"{field.description}{shown}",
        )


def _settings(model: "type[Settings]", options: argparse.Namespace) -> Any:
    given = {name: value for name, value in vars(options).items() if name in model.model_fields}
    return model.checked(**given)
