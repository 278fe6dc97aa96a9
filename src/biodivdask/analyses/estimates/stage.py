"""All the forest of an evaluation folded in and added up, as the part `estimates`."""

import json
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ...data.dataset import text
from ...data.provenance import notes_of, with_notes
from ...data.stands import ESTIMATED, amounts_of
from ...data.variables import per_plot
from ...engine.plan import Plan, Stage, Step
from ...engine.runner import Runner
from ...engine.shards import digest
from ...errors import InputError, some
from ...methods.mixture.attribution import is_rare, raked, unbiased_shares
from ...methods.survey.strata import Domains, Figures
from ...store.schema import Parts
from ...store.shards import Results
from ..communities.stage import CommunitiesStage
from ..communities.stands import FoldedStands, Held
from .settings import Estimation
from .variables import ESTIMATES, UNITS, WHOLE

MOST_DOMAINS = 20_000  # the country has about 3,000 counties
UNKNOWN = "not recorded"


class EstimatesStage(Stage):
    name = "estimate"
    settings: Estimation

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        settings, communities = plan.section(Estimation), plan.stage(CommunitiesStage)
        return cls(plan, communities, settings) if settings and communities else None

    def __init__(self, plan: Plan, communities: CommunitiesStage, settings: Estimation) -> None:
        if communities.model == "presence":
            raise InputError("Forest is shared out by abundance, so not under --model presence.")
        self.settings, self.most_tasks = settings, communities.most_tasks
        if (stands := plan.stands.get("evaluated")) is None:
            raise InputError("The evaluation has no forest there.")
        self.stands = stands
        self.folded = FoldedStands(stands, plan, communities)
        number, labels = _domains_of(stands, settings.domains)
        self.labels = [WHOLE, *labels]
        self.levels = [self.folded.domains(0 * number)]
        if labels:
            self.levels.append(self.folded.domains(number))
        trees = (amounts_of(stands, measure).sum(axis=1) for measure in ESTIMATED)
        sampled, state = self.folded.sampled, stands["state"].values
        self.values = np.column_stack([sampled.forest, *trees])  # by stand and measure
        self.areas = sampled.forest * sampled.hectares / sampled.visits
        self.states = list(pd.Series(state).groupby(state).indices.values())
        self.other_input = digest(
            self.folded.content, self.labels, number, stands.attrs["evaluations"]
        )

    def steps(self, results: Results) -> list[Step]:
        return self.folded.steps(results)

    def run(self, runner: Runner, done: Parts, previous: xr.DataTree | None) -> Parts:
        draws = self.folded.fold(runner, done)
        held, area = next(draws), self.values[:, :1]
        is_unassigned = ~held.shares.any(axis=1, keepdims=True)
        figures = {
            "total": self._by_domain(Domains.totals, self.values),
            "unassigned_total": self._by_domain(Domains.totals, self.values * is_unassigned),
            "per_hectare": self._by_domain(Domains.ratios, self.values, area),
            **self._of_communities(held, draws),
        }
        evaluations = json.loads(self.stands.attrs["evaluations"])
        values: dict[str, Any] = {
            "plots": np.concatenate([level.plots for level in self.levels]),
            "units": text(UNITS.values()),
            "covers": text(evaluations.values()),
        }
        for name, (value, variance) in figures.items():
            values |= {name: value, f"{name}_se": np.sqrt(variance)}
        coords = {
            "domain": text(self.labels),
            "measure": text(UNITS),
            "community": np.arange(1, len(held.phi) + 1),
            "evaluation": text(evaluations),
            "K": len(held.phi),
        }
        estimates = ESTIMATES.build(values, coords).assign_attrs(
            by=", ".join(self.settings.domains)
        )
        return {ESTIMATES.name: with_notes(estimates, notes_of(self.stands))}

    def _by_domain(self, estimator: Callable[..., Figures], *values: np.ndarray) -> Figures:
        by_level = [estimator(level, *values) for level in self.levels]
        return Figures(*map(np.concatenate, zip(*by_level, strict=True)))

    def _of_communities(self, held: Held, draws: Iterator[Held]) -> dict[str, Figures]:
        """The unbiased shares set each state's areas, and give the errors of the totals."""
        unbiased, shares = self._unbiased(held), held.shares.copy()
        doubtful = np.empty_like(shares)
        for rows in self.states:
            areas = self.areas[rows]
            shares[rows] = raked(shares[rows], areas, areas @ unbiased[rows])
            doubtful[rows] = shares[rows] * is_rare(areas @ shares[rows])
        area, measures = self.values[:, :1], self.values.T[..., None]
        totals = [self._by_domain(Domains.totals, unbiased * own) for own in measures]
        ratios = [self._by_domain(Domains.ratios, shares * own, shares * area) for own in measures]
        drawn_totals, drawn_ratios = [], []
        for draw in draws:
            drawn_totals.append(self._sums(self._unbiased(draw)))
            sums = self._sums(draw.shares)
            drawn_ratios.append(sums / np.where(sums[:, :1] > 0, sums[:, :1], np.nan))
        variance = np.stack(totals, axis=2)[1] + self._sums(doubtful) ** 2
        total = Figures(self._sums(shares), variance)
        return {
            "community_total": total.with_spread_of(drawn_totals),
            "community_per_hectare": Figures(*np.stack(ratios, axis=2)).with_spread_of(
                drawn_ratios
            ),
        }

    def _unbiased(self, held: Held) -> np.ndarray:
        shares = np.empty_like(held.shares)
        for rows in self.states:
            own = self.folded.counts[rows], held.shares[rows]
            shares[rows] = unbiased_shares(*own, held.phi, self.areas[rows])
        return shares

    def _sums(self, shares: np.ndarray) -> np.ndarray:
        """By domain, measure and community."""
        by_measure = (shares * own[:, None] for own in self.values.T)
        sums = [np.vstack([level.sums(own) for level in self.levels]) for own in by_measure]
        return np.stack(sums, axis=1)


def _domains_of(stands: xr.Dataset, columns: tuple[str, ...]) -> tuple[np.ndarray, list[str]]:
    """Each stand's number, and the labels in the order of their values."""
    if not columns:
        return np.zeros(stands.sizes["plot"], int), []
    table = pd.DataFrame({name: per_plot(stands, name).values for name in columns}).replace(
        "", None
    )
    number = table.groupby(list(table), dropna=False).ngroup().to_numpy()
    if number.max() >= MOST_DOMAINS:
        raise InputError(f"{some(columns)} make more than {MOST_DOMAINS:,} domains.")
    first = table.iloc[np.unique(number, return_index=True)[1]]
    words = first.map(lambda v: f"{v:.15g}" if isinstance(v, float) else str(v), "ignore")
    labels = words.astype(object).fillna(UNKNOWN).agg(", ".join, axis=1).tolist()
    if WHOLE in labels:
        raise InputError(f"A domain is called {WHOLE!r}, which stands for them all. Rename it.")
    return number, labels
