"""The shares regressed on covariates and predicted elsewhere, as the part `effects`."""

import json
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ...data.dataset import text
from ...data.provenance import with_notes
from ...data.variables import variables_like
from ...display.text import in_words
from ...engine.plan import Plan
from ...engine.shards import Cost, Shard, digest
from ...errors import InputError, some
from ...locations import in_full, locate
from ...methods.regression.layout import KNOTS_IN_SPACE
from ...readers.files.hashes import file_hash
from ...settings import split_condition
from ..communities.stage import CommunitiesStage
from ..communities.unshrunk import StageOnShares
from . import grid
from .alike import Alike
from .design import Design, covariates_of
from .settings import Dependence
from .shards import Questions, Regressors, predict_places, regress
from .variables import EFFECTS


class EffectsStage(StageOnShares):
    name, noun = EFFECTS.name, "regressions"
    settings: Dependence
    arrays: Regressors

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        settings, communities = plan.section(Dependence), plan.stage(CommunitiesStage)
        return cls(plan, communities, settings) if settings and communities else None

    def __init__(self, plan: Plan, communities: CommunitiesStage, settings: Dependence) -> None:
        super().__init__(plan, communities)
        data, formula = plan.data, settings.model()
        table = covariates_of(data, formula)
        if not (kept := table.notna().all(axis=1).to_numpy()).any():
            raise InputError(f"No plot has a value for all of {some(formula.names, 20)}.")
        self.note = "" if kept.all() else _lacking(table, kept)
        reference = {name: value for name, _, value in map(split_condition, settings.reference)}
        self.design = Design(formula, table[kept], reference)
        self.terms, self.points = list(self.design.terms()), list(self.design.points())
        self.plots = data.isel(plot=kept)
        self.alike = Alike.settled(self.plots, settings, self.design.levels)
        layout = self.alike.layout(self.plots)
        self.alike.require_replicated(layout, self.design.matrix)
        self.arrays = Regressors(kept, self.design.matrix, layout, communities.settings.seed)
        self.settings, self.files = settings, {}
        if isinstance(settings.grid, Path):
            path = locate(settings.grid)
            self.settings = settings.model_copy(update={"grid": Path(in_full(path))})
        self.grid = self._grid()
        if isinstance(self.settings.grid, Path):
            self.files = {str(self.settings.grid): file_hash(self.settings.grid)}
        self.other_input = digest(self.grid)

    def _in_words(self, covariate: str) -> str:
        if not (found := variables_like(self.plan.data, covariate)):
            return covariate
        words = in_words(self.plan.data[found[0]])
        return f"{words} (years)" if covariate in self.design.dated else words

    def _grid(self) -> grid.Grid | None:
        coordinates, own, source = self.alike.coordinates, self.arrays, self.settings.grid
        plots = np.empty((0, 2))
        if coordinates:
            plots = coordinates.of(self.plots)[own.layout.located]
        elif self.settings.cell or not self.terms:
            raise InputError(
                "Name the --covariates. A map without them needs the plots' coordinates, such as "
                "`lat` and `lon`."
                if not self.terms
                else "--cell needs the plots' coordinates, such as `lat` and `lon`."
            )
        if source is not None:
            table = source if isinstance(source, Path) else pd.DataFrame(source)
            return grid.given(table, plots, coordinates, self.design)
        return grid.around(plots, coordinates, self.settings.cell) if coordinates else None

    def shards(self, data_hash: str, k: int) -> list[Shard]:
        plots, columns = self.arrays.design.shape
        knots = min(plots, KNOTS_IN_SPACE) if self.alike.coordinates else 0
        cost = Cost(0.1 + 2e-8 * knots**3 + 1e-5 * plots * k, 200 * plots * (columns + 2 * k + 20))
        shards = []
        if self.terms:
            tested = self.design.tested()
            asked = Questions(
                terms=np.array([row for _, row in self.terms]),
                points=np.array([row for _, row in self.points]),
                covariate=np.array([list(tested).index(term.covariate) for term, _ in self.terms]),
                tested=np.array(list(tested.values())),
                alone=self.design.alone(),
            )
            shards.append(Shard.of(f"regression-K{k}", regress, data_hash, {"asked": asked}, cost))
        if self.grid:
            arguments = {name: getattr(self.grid, name) for name in ("covered", "rows", "points")}
            shards.append(Shard.of(f"map-K{k}", predict_places, data_hash, arguments, cost))
        return shards

    def part(self, found: dict[str, Any], k: int) -> xr.Dataset:
        values = found | {"regressed_plots": self.arrays.kept.sum()}
        coords: dict[str, Any] = {"community": np.arange(1, k + 1), "K": k}
        attrs = {"alike": self.alike.in_words()}
        if self.terms:
            terms = pd.DataFrame([term for term, _ in self.terms])
            points = pd.DataFrame([point for point, _ in self.points])
            tests = pd.Series(found["covariate_p_value"], list(self.design.tested()))
            coords |= {"term": text(terms["label"]), "covariate": text(tests.index)}
            values |= {
                "p_value": tests[terms["covariate"]].to_numpy(),
                "term_covariate": text(terms["covariate"]),
                "term_words": text(map(self._in_words, terms["covariate"])),
                "versus": text(terms["versus"]),
                "step": terms["step"].to_numpy(),
                "point_covariate": text(points["covariate"]),
                "point_value": points["value"].to_numpy(),
                "point_label": text(points["label"]),
            }
        if self.grid:
            coords["cell"] = np.arange(1, len(self.grid.covered) + 1)
            values |= dict(zip("xy", self.grid.xy.T, strict=False))
            attrs["predicted_from"] = self.grid.source
        if coordinates := self.alike.coordinates:
            attrs["axes"] = json.dumps(coordinates._asdict())
        if self.files:
            attrs["input_hashes"] = json.dumps(self.files)
        return with_notes(EFFECTS.build(values, coords).assign_attrs(attrs), self.note)


def _lacking(table: pd.DataFrame, kept: np.ndarray) -> str:
    return (
        f"Plots left out of the effects, for want of {some(table.columns[table.isna().any()])}: "
        f"{(~kept).sum():,} ({some(table.index[~kept])})."
    )
