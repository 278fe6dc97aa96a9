"""The commands about inputs."""

from argparse import ArgumentParser
from collections.abc import Sequence

from ..study import DataMart
from .flags import add_flags, settings


def fia(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("action", choices=["fetch"])
    parser.add_argument("states", nargs="+", metavar="STATES", help="such as MN,IN; east; or all")
    add_flags(parser, DataMart)
    options = parser.parse_intermixed_args(arguments)

    from ..inputs.fetch import fetch_fia

    print(*fetch_fia(*options.states, **dict(settings(DataMart, options))), sep="\n")
