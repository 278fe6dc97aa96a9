"""The commands that take a study as a file."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..execution.forks import prepare_workers
from ..resources import Resources, Schedule, Server, TreeResources
from ..simulation_study import Simulation, Variation
from ..study import Sweep
from .analyses import analyse, show
from .flags import add_flags, settings


def run(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.toml")
    parser.add_argument("--store", metavar="DIR", help="in place of the study's store")
    parser.add_argument("--seed", help="in place of the study's seeds")
    parser.add_argument("--prefect", action="store_true", help="run it as a Prefect flow")
    parser.add_argument(
        "--dry-run", action="store_true", help="show the shards, and estimate time and memory"
    )
    add_flags(parser, TreeResources, Server)
    options = parser.parse_args(arguments)

    prepare_workers()
    from ..inputs.study_file import read_study

    study, server = (
        read_study(options.study, options.seed, options.store),
        settings(Server, options),
    )
    if options.dry_run:
        from ..dry_run import dry_run

        print(dry_run(study, settings(TreeResources, options)))
    elif options.prefect:
        from ..flows.serve import run_flow

        show(run_flow(study, settings(TreeResources, options), server))
    elif server != Server():
        raise InputError("--server-folder and --port need --prefect.")
    else:
        show(analyse(study, options))


def schedule(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.toml")
    add_flags(parser, Schedule, TreeResources, Server)
    options = parser.parse_args(arguments)
    timing, resources = settings(Schedule, options), settings(TreeResources, options)

    from ..flows.serve import serve_study

    serve_study(options.study, timing, resources, settings(Server, options))


def simulate(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument(
        "study", metavar="DESIGN", help="gradient, microbial, grassland, power, or a TOML file"
    )
    parser.add_argument("--store", metavar="DIR", help="for the results; for power, of the run")
    parser.add_argument("--prefect", action="store_true", help="run it as a Prefect flow")
    add_flags(parser, Variation, Resources, Server)
    options = parser.parse_args(arguments)

    prepare_workers()
    from ..inputs.study_file import read_simulation
    from ..progress import Progress
    from ..simulating import run_simulation
    from ..store.runs import open_simulation
    from ..summary.simulation import summarise_simulation

    given = {
        n: v for n, v in vars(options).items() if n in Simulation.model_fields and v is not None
    }
    study, resources = read_simulation(options.study, given), settings(TreeResources, options)
    if options.prefect:
        from ..flows.serve import run_flow

        path = run_flow(study, resources, settings(Server, options))
    else:
        path = str(run_simulation(study, resources, Progress(), processes=True))
    print(f"{summarise_simulation(open_simulation(path))}\n\nSimulation: {path}")


def demo(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument(
        "--store", default="biodivdask-demo", metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument("--seed", default=0, help="seed of the simulation and the fits")
    add_flags(parser, Resources)
    options = parser.parse_args(arguments)

    from ..demo import write_demo
    from ..inputs.study_file import read_study
    from ..report.page import write_report
    from ..store.folder import Store

    store, seed = Store(options.store), Sweep.checked(seed=options.seed).seed
    store.require_writable()
    if store.remote:
        raise InputError("The demo writes its data beside its results, so it needs a folder.")
    written = write_demo(store.root, seed)
    print(f"{written.truth}\n")
    show(path := analyse(read_study(written.study, None, store.root), options))
    print(f"Report: {write_report(path)}")
