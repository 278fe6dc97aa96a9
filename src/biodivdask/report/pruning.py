"""Which of a store's runs succeed each other, and so may be pruned."""

from collections.abc import Mapping
from typing import Any

from ..analyses.listed import ANALYSES
from ..locations import Location
from ..store.prune import Pruning


def planned_pruning(store: Location, keep: int | None) -> Pruning:
    return Pruning(store, keep, {analysis.folder for analysis in ANALYSES}, _subject)


def _subject(study: Mapping[str, Any]) -> list[object]:
    return [
        study[analysis.name].get(setting)
        for analysis in ANALYSES
        if analysis.name in study
        for setting in analysis.subject
    ]
