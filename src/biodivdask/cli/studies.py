"""The commands that take a study as a file."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from ..analyses.communities.settings import Sweep
from ..analyses.simulation.settings import Variation
from ..engine.clusters.forks import prepare_on_spare_core, prepare_workers
from ..engine.resources import Resources, Workers
from ..errors import InputError
from ..flow_settings import Schedule, Server
from .analyses import analyse, show, show_opened
from .flags import add_flags, settings


def run(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.toml")
    parser.add_argument("--store", metavar="DIR", help="in place of the study's store")
    parser.add_argument("--seed", help="in place of the study's seeds")
    parser.add_argument("--prefect", action="store_true", help="run it as a Prefect flow")
    parser.add_argument(
        "--dry-run", action="store_true", help="show the shards, and estimate time and memory"
    )
    add_flags(parser, Resources, Server)
    options = parser.parse_args(arguments)

    prepare_on_spare_core()
    from ..study_file import read_study

    study = read_study(options.study, options.seed, options.store)
    server = settings(Server, options)
    if options.dry_run:
        from ..pipeline import try_pipeline

        print(try_pipeline(study, settings(Resources, options)))
    elif options.prefect:
        from ..flows.serve import run_flow

        paths = run_flow(study, settings(Resources, options), server)
        show(*paths.values() if isinstance(paths, dict) else [paths])
    elif server != Server():
        raise InputError("--server-folder and --port need --prefect.")
    else:
        show_opened(analyse(study, options))


def schedule(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.toml")
    add_flags(parser, Schedule, Resources, Server)
    options = parser.parse_args(arguments)
    timing, resources = settings(Schedule, options), settings(Resources, options)

    from ..flows.serve import serve_study

    serve_study(options.study, timing, resources, settings(Server, options))


def simulate(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument(
        "study", metavar="DESIGN", help="gradient, microbial, grassland, power, or a TOML file"
    )
    parser.add_argument("--store", metavar="DIR", help="for the results; for power, of the run")
    parser.add_argument("--prefect", action="store_true", help="run it as a Prefect flow")
    add_flags(parser, Variation, Workers, Server)
    options = parser.parse_args(arguments)

    prepare_workers()
    from ..analyses.simulation.designs import run_simulation
    from ..progress import Progress
    from ..study_file import read_simulation

    study, resources = read_simulation(options.study, vars(options)), settings(Resources, options)
    if options.prefect:
        from ..flows.serve import run_flow

        path = run_flow(study, resources, settings(Server, options))
    else:
        path = str(run_simulation(study, resources, Progress(), processes=True))
    show(path, kind="Simulation")


def demo(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument(
        "--store", default="biodivdask-demo", metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument("--seed", default=0, help="seed of the simulation and the fits")
    parser.add_argument("--data-only", action="store_true", help="write its files, and stop")
    add_flags(parser, Workers)
    options = parser.parse_args(arguments)

    from ..demo import write_demo
    from ..report.page import write_report
    from ..store.folder import Store
    from ..study_file import read_study

    store, seed = Store(options.store), Sweep.checked(seed=options.seed).seed
    store.require_writable()
    if store.remote:
        raise InputError("The demo writes its data beside its results, so it needs a folder.")
    written = write_demo(store.root, seed)
    if options.data_only:
        print(written.workbook, written.spreadsheet, written.inventory, written.study, sep="\n")
        return
    print(f"{written.truth}\n")
    runs = analyse(read_study(written.study, store=store.root), options)
    show_opened(runs)
    [path] = runs
    print(f"Report: {write_report(path)}")
