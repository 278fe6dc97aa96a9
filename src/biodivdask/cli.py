"""The command line. Heavy imports wait until a command needs them."""

import argparse
import io
import sys
from collections.abc import Container, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from .settings import Settings
    from .study import Study

COMMANDS = {
    "demo": "run the whole job on a small simulated inventory",
    "communities": "find component communities in FIA data or a table of counts",
    "groups": "find the functional groups of species that explain a function",
    "change": "measure how the communities changed between two surveys",
    "predict": "fold new plots into a stored run",
    "run": "run a TOML study: either method, or both and their cube",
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
    command = {"demo": _demo, "predict": _predict, "run": _run, "runs": _runs}.get(arguments[0])
    try:
        (command or partial(_method, arguments[0]))(parsers[arguments[0]], arguments[1:])
    except InputError as error:
        print(f"biodivdask: {str(error).strip()}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nStopped. The same command continues from the finished work.", file=sys.stderr)
        return 130
    return 0


def _method(name: str, parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
    from .study import Change, Grouping, Resources, Sweep, TreeResources

    methods: dict[str, dict[str, type[Settings]]] = {
        "communities": {"communities": Sweep},
        "groups": {"groups": Grouping},
        "change": {"change": Change, "communities": Sweep},
    }
    for model in methods[name].values():
        _add_flags(parser, model)
    _add_flags(parser, TreeResources if name == "groups" else Resources)
    _analyse(*_study(parser, arguments, methods[name]))


def _predict(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
    from .study import Folding, Resources, TreeResources

    parser.add_argument("--run", help="id of the run to fold into (default: the latest)")
    for model in Folding, Resources:
        _add_flags(parser, model)
    study, options = _study(parser, arguments, {})

    from .pipeline import predict_into_store
    from .summary.posterior import describe_prediction

    settings = _settings(Folding, options), _settings(TreeResources, options)
    prediction, path = predict_into_store(study, options.run, *settings)
    print(f"{describe_prediction(prediction)}\n\nPrediction: {path}")


def _study(
    parser: argparse.ArgumentParser, arguments: Sequence[str], sections: "dict[str, type[Settings]]"
) -> "tuple[Study, argparse.Namespace]":
    """Add the flags of the inputs, and parse. A flag that a section has is that section's."""
    from .study import Coverage, FiaFilter, Study, TableLayout

    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="FIA zips, folders, CSV or SQLite files; or one table",
    )
    parser.add_argument("--store", required=True, metavar="DIR", help="folder for the results")
    taken = {name for model in sections.values() for name in model.model_fields}
    for model in FiaFilter, TableLayout, Coverage:
        _add_flags(parser, model, taken)
    options = parser.parse_intermixed_args(arguments)
    study = Study(
        inputs=options.inputs,
        store=options.store,
        unsurveyed=_settings(Coverage, options).unsurveyed,
        fia=_settings(FiaFilter, options, taken),
        table=_settings(TableLayout, options),
        **{name: _settings(model, options) for name, model in sections.items()},
    )
    return study, options


def _run(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
    from .study import TreeResources

    parser.add_argument("study", type=Path, metavar="STUDY.toml")
    parser.add_argument("--store", metavar="DIR", help="in place of the study's store")
    parser.add_argument("--seed", help="in place of the study's seeds")
    _add_flags(parser, TreeResources)
    options = parser.parse_args(arguments)

    from .inputs.study_file import read_study

    _analyse(read_study(options.study, options.seed, options.store), options)


def _demo(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
    from .study import Resources, Sweep

    parser.add_argument(
        "--store", default="biodivdask-demo", metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument("--seed", default=0, help="seed of the simulation and the fits")
    _add_flags(parser, Resources)
    options = parser.parse_args(arguments)

    from .demo import write_demo
    from .inputs.study_file import read_study
    from .store.folder import Store

    store, seed = Store(options.store), Sweep.checked(seed=options.seed).seed
    store.require_writable()
    study, account = write_demo(store.root, seed)
    print(f"{account}\n")
    _analyse(read_study(study, None, store.root), options)


def _runs(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("--store", required=True, metavar="DIR", help="folder of the results")
    options = parser.parse_args(arguments)

    from .store.runs import runs

    table = runs(options.store).reset_index().dropna(axis=1, how="all").astype(object).fillna("-")
    print(table.to_string(index=False) if len(table) else f"There is no run in {options.store}.")


def _analyse(study: "Study", options: argparse.Namespace) -> None:
    from .pipeline import run_study
    from .store.folder import Store
    from .study import TreeResources
    from .summary.run import summarise

    run = run_study(study, _settings(TreeResources, options), progress=True, processes=True)
    print(f"{summarise(run)}\n\nRun: {Store(study.store or '').runs / run.attrs['id']}.zarr")


def _add_flags(
    parser: argparse.ArgumentParser, model: "type[Settings]", taken: Container[str] = ()
) -> None:
    group = parser.add_argument_group(model.__doc__)
    for name, field in model.model_fields.items():
        if name in taken:
            continue
        default = f"{field.default:g}" if type(field.default) in (int, float) else field.default
        shown = f" (default: {default})" if isinstance(default, str) else ""
        group.add_argument(
            "--" + name.replace("_", "-"),
            action="store_true" if field.annotation is bool else "store",
            default=argparse.SUPPRESS,
            required=field.is_required(),
            help=f"{field.description}{shown}",
        )


def _settings(
    model: "type[Settings]", options: argparse.Namespace, taken: Container[str] = ()
) -> Any:
    given = {
        name: value
        for name, value in vars(options).items()
        if name in model.model_fields and name not in taken
    }
    return model.checked(**given)
