"""Flags from the models of the settings, and back."""

import argparse
from collections.abc import Container, Mapping, Sequence

from ..readers.settings import Coverage, DataMart, FiaFilter, Filters, TableLayout
from ..settings import Settings
from ..study import Study

_ACTIONS = {"where": "append"}


def add_flags(
    parser: argparse.ArgumentParser, *models: type[Settings], taken: Container[str] = ()
) -> None:
    for model in models:
        group = parser.add_argument_group(model.__doc__)
        for name, field in model.model_fields.items():
            if name in taken:
                continue
            shown = ""
            if isinstance(field.default, str):
                shown = f" (default: {field.default})"
            elif type(field.default) in (int, float):
                shown = f" (default: {field.default:g})"
            group.add_argument(
                "--" + name.replace("_", "-"),
                action="store_true" if field.annotation is bool else _ACTIONS.get(name, "store"),
                default=argparse.SUPPRESS,
                required=field.is_required(),
                help=f"{field.description}{shown}",
            )


def add_store(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--store", required=True, metavar="DIR", help="folder of the results")


def add_run(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument("--run", help="its id (default: the latest)")


def add_view(parser: argparse.ArgumentParser) -> None:
    for name in "--k", "--sigma":
        parser.add_argument(name, type=int, help="default: the selected one")


def settings[S: Settings](
    model: type[S], options: argparse.Namespace, taken: Container[str] = ()
) -> S:
    return model.among({name: value for name, value in vars(options).items() if name not in taken})


def parse_study(
    parser: argparse.ArgumentParser,
    arguments: Sequence[str],
    sections: Mapping[str, type[Settings]],
) -> tuple[Study, argparse.Namespace]:
    """Add the flags of the inputs, and parse. A flag that a section has is that section's."""
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="one table; or FIA zips, folders, CSV or SQLite files; or fia:MN,IN, fia:east or "
        "fia:all to download",
    )
    taken = {name for model in sections.values() for name in model.model_fields}
    add_flags(parser, FiaFilter, DataMart, TableLayout, Filters, Coverage, taken=taken)
    options = parser.parse_intermixed_args(arguments)
    study = Study.checked(
        inputs=options.inputs,
        store=getattr(options, "store", None),
        by=getattr(options, "by", None),
        **dict(settings(Coverage, options)),
        **dict(settings(Filters, options)),
        **dict(settings(DataMart, options)),
        fia=settings(FiaFilter, options, taken),
        table=settings(TableLayout, options),
        **{name: settings(model, options) for name, model in sections.items()},
    )
    return study, options
