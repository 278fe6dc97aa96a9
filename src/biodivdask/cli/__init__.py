"""The command line. Heavy imports wait until a command needs them."""

import argparse
import atexit
import gc
import io
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module

from ..errors import Doubt, InputError, RunError

# Each is the function of its name in one of this package's modules.
COMMANDS = {
    "demo": ("studies", "run the whole job on a small simulated inventory"),
    "communities": ("analyses", "find component communities in FIA data or a table of counts"),
    "groups": ("analyses", "find the functional groups of species that explain a function"),
    "change": ("analyses", "measure how the communities changed between two surveys"),
    "effects": ("analyses", "find what the communities' shares depend on, and map them"),
    "shifts": ("analyses", "find when the communities' shares changed abruptly"),
    "estimate": ("analyses", "estimate each community's area, trees and carbon from FIA data"),
    "predict": ("analyses", "fold new plots into a stored run"),
    "run": ("studies", "run a TOML study: either method, or both and their cube"),
    "schedule": ("studies", "run a TOML study again and again, with Prefect"),
    "simulate": ("studies", "run the papers' simulations, or ask whether your plots are enough"),
    "inspect": ("data", "show how an input is understood"),
    "fia": ("data", "download FIA data"),
    "runs": ("results", "list the runs in a store"),
    "report": ("results", "write a run as one HTML page"),
    "export": ("results", "write a run as tables, maps and figures"),
    "query": ("queries", "print one answer from a run, as CSV"),
    "name": ("results", "give a community a name that lasts across runs"),
    "prune": ("results", "free a store's shards and old runs"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        arguments = sys.argv[1:]
        # Searching the libraries for garbage, as they load and at exit, would take a second.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    parser = argparse.ArgumentParser(
        prog="biodivdask", description="Learn what ecological communities are made of."
    )
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    parsers = {
        name: commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        for name, (_, purpose) in COMMANDS.items()
    }
    if not arguments or arguments[0] not in COMMANDS:
        parser.parse_args(arguments or ["--help"])
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    name, *rest = arguments
    if threading.current_thread() is threading.main_thread():  # so that workers' jobs end too
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        module, _ = COMMANDS[name]
        command = getattr(import_module(f".{module}", __name__), name)
        command(parsers[name], rest)
    except (InputError, RunError) as error:
        message = str(error)
        if isinstance(error, Doubt) and module != "studies":  # whose settings are in their files
            message = error.ending_in("run", ["biodivdask", *arguments])
        print(f"biodivdask: {message.rstrip()}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("\nStopped. The same command continues from the finished work.", file=sys.stderr)
        return 130
    return 0
