"""The commands that take a study as flags."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from ..execution.forks import prepare_workers
from ..resources import Resources, TreeResources
from ..settings import Settings
from ..study import Change, Folding, Grouping, Study, Sweep
from .flags import add_flags, add_store, parse_study, settings


def communities(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    _method(parser, arguments, Resources, communities=Sweep)


def groups(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    _method(parser, arguments, TreeResources, groups=Grouping)


def change(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    _method(parser, arguments, Resources, change=Change, communities=Sweep)


def predict(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    add_store(parser)
    parser.add_argument("--run", help="id of the run to fold into (default: the latest)")
    add_flags(parser, Folding, Resources)
    study, options = parse_study(parser, arguments, {})

    from ..pipeline import predict_into_store
    from ..summary.posterior import describe_prediction

    folding, resources = settings(Folding, options), settings(TreeResources, options)
    prediction, path = predict_into_store(study, options.run, folding, resources)
    print(f"{describe_prediction(prediction)}\n\nPrediction: {path}")


def _method(
    parser: ArgumentParser,
    arguments: Sequence[str],
    resources: type[Resources],
    **sections: type[Settings],
) -> None:
    add_store(parser)
    add_flags(parser, *sections.values(), resources)
    show(analyse(*parse_study(parser, arguments, sections)))


def analyse(study: Study, options: Namespace) -> str:
    prepare_workers()
    from ..pipeline import run_study
    from ..progress import Progress

    return run_study(study, settings(TreeResources, options), Progress(), processes=True).path


def show(path: str) -> None:
    from ..store.runs import open_run
    from ..summary.run import summarise

    print(f"{summarise(open_run(path))}\n\nRun: {path}")
