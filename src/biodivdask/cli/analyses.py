"""The commands that take a study as flags."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence

import xarray as xr

from ..analyses.change.settings import Change
from ..analyses.communities.settings import Sweep
from ..analyses.effects.settings import Dependence
from ..analyses.estimates.settings import Estimation
from ..analyses.groups.settings import Grouping
from ..analyses.prediction.settings import Folding
from ..analyses.shifts.settings import Shifting
from ..engine.clusters.forks import prepare_on_spare_core
from ..engine.resources import Resources, Workers
from ..locations import Location, locate
from ..settings import Settings
from ..study import Study
from .flags import add_flags, add_run, add_store, parse_study, settings


def communities(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    _method(parser, arguments, Workers, communities=Sweep)


def groups(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    _method(parser, arguments, Resources, groups=Grouping)


def change(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    _method(parser, arguments, Workers, change=Change, communities=Sweep)


def effects(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    _method(parser, arguments, Workers, effects=Dependence, communities=Sweep)


def shifts(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    _method(parser, arguments, Workers, shifts=Shifting, communities=Sweep)


def estimate(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    _method(parser, arguments, Workers, estimate=Estimation, communities=Sweep)


def predict(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    add_run(parser)
    add_flags(parser, Folding, Workers)
    study, options = parse_study(parser, arguments, {})

    from ..analyses.prediction.api import publish_prediction

    folding, resources = settings(Folding, options), settings(Resources, options)
    show(
        publish_prediction(study, options.store, options.run, folding, resources), kind="Prediction"
    )


def _method(
    parser: ArgumentParser,
    arguments: Sequence[str],
    resources: type[Workers],
    **sections: type[Settings],
) -> None:
    add_store(parser)
    add_flags(parser, *sections.values(), resources)
    parser.add_argument("--by", metavar="COL", help=Study.model_fields["by"].description)
    show_opened(analyse(*parse_study(parser, arguments, sections)))


def analyse(study: Study, options: Namespace) -> dict[str, xr.DataTree]:
    """The runs, by path."""
    prepare_on_spare_core()
    from ..pipeline import run_pipeline
    from ..progress import Progress

    outcomes = run_pipeline(study, settings(Resources, options), Progress(), processes=True)
    return {outcome.path: outcome.run for outcome in outcomes.values()}


def show(*paths: Location, kind: str = "Run") -> None:
    from ..store.runs import open_published

    show_opened({str(path): open_published(locate(path)) for path in paths}, kind)


def show_opened(runs: Mapping[str, xr.DataTree], kind: str = "Run") -> None:
    from ..report.summary import summarise

    print(*(f"{summarise(run)}\n\n{kind}: {path}" for path, run in runs.items()), sep="\n\n\n")
