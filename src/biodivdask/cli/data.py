"""The commands about inputs."""

from argparse import ArgumentParser
from collections.abc import Sequence

from ..errors import InputError
from ..readers.settings import DataMart
from .flags import add_flags, parse_study, settings


def inspect(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    study, _ = parse_study(parser, arguments, {})

    from ..analyses.communities.observing import default_model, require_fittable
    from ..data.checks import prepare_counts
    from ..display.account import describe_data
    from ..readers.inputs import read_inputs

    [data] = read_inputs(study)
    data, counts = prepare_counts(data)
    print(describe_data(data, counts))
    try:
        require_fittable(data, counts, model := default_model(data, counts))
        print(f"\nIt suits both `communities`, with the model {model!r}, and `groups`.")
    except InputError as error:
        print(f"\nIt suits `groups`, as presence, but not `communities`. {error}")


def fia(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("action", choices=["fetch"])
    parser.add_argument("states", nargs="+", metavar="STATES", help="such as MN,IN; east; or all")
    add_flags(parser, DataMart)
    options = parser.parse_intermixed_args(arguments)

    from ..readers.api import fetch_fia

    print(*fetch_fia(*options.states, **dict(settings(DataMart, options))), sep="\n")
