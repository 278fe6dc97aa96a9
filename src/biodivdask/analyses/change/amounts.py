"""Change in stems and basal area, on all of FIA's remeasured forest."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from ...data.dataset import text
from ...data.stands import CHANGING, COMPONENTS, amounts_of
from ...engine.runner import Runner
from ...methods.mixture.attribution import attributed
from ...methods.survey.strata import Figures
from ...store.schema import Parts
from ..communities.stands import FoldedStands, Held

OTHER = "other"
SPECIES_AT_ONCE = 32
MOST_FOLLOWED = 0.9  # of a region's forest, for its change to be split into components


class ChangeInAmounts:
    """Of the `regions` that have remeasured stands. `region` has each stand's."""

    def __init__(self, folded: FoldedStands, region: np.ndarray, regions: Sequence[str]) -> None:
        self.folded, self.regions = folded, pd.Index(regions)
        self.rows = np.flatnonzero(np.isin(region, regions))
        number, self.found = pd.factorize(region[self.rows], sort=True)
        self.domains = folded.domains(number, self.rows)
        self.forest = folded.sampled.forest[self.rows, None]
        self.years = folded.stands["years_apart"].values[self.rows, None]

    def measured(self, runner: Runner, done: Parts) -> tuple[dict[str, Any], dict[str, Any]]:
        """Variables, and their labels."""
        stands, draws = self.folded.stands, self.folded.fold(runner, done)
        held, drawn = next(draws), defaultdict(list)
        tables = {
            (measure, part): self.folded.on_fitted_species(f"{measure}_{part}")
            for measure in CHANGING
            for part in ("before", "after", *COMPONENTS)
        }
        for draw in draws:
            for measure in CHANGING:
                before, after = (self._of(tables[measure, p], draw) for p in ("before", "after"))
                for name, sums in self._ratios(before, after).items():
                    drawn[measure, name].append(self.domains.quotients(*sums))
        by_measure = []
        for measure in CHANGING:
            parts = {p: self._of(table, held) for (m, p), table in tables.items() if m == measure}
            own = {name: each for (m, name), each in drawn.items() if m == measure}
            by_measure.append(self._of_communities(parts, own) | self._of_species(measure))
        values = {
            name: self._by_region(np.stack([each[name] for each in by_measure], axis=1))
            for name in by_measure[0]
        }
        values["remeasured"] = np.nan_to_num(self._by_region(self.domains.plots)).astype(int)
        coords = {
            "measure": text(CHANGING),
            "component": text([*COMPONENTS, OTHER]),
            **{str(name): label.variable for name, label in stands["species"].coords.items()},
        }
        return values, coords

    def _of(self, table: sparse.csr_array, held: Held) -> np.ndarray:
        return attributed(table, *held)[self.rows]

    def _ratios(
        self, before: np.ndarray, after: np.ndarray
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {
            "amount_change": ((after - before) / self.years, self.forest),
            "relative_change": (after - before, before),
        }

    def _figures(
        self, before: np.ndarray, after: np.ndarray, drawn: dict[str, list[np.ndarray]]
    ) -> dict[str, np.ndarray]:
        values = {"amount": self.domains.quotients(before, self.forest)}
        for name, sums in self._ratios(before, after).items():
            figures = self.domains.ratios(*sums)
            values |= self._with_interval(
                name, figures.with_spread_of(drawn[name]) if drawn else figures
            )
        return values

    def _with_interval(self, name: str, figures: Figures) -> dict[str, np.ndarray]:
        margin = special.stdtrit(self.domains.plots[:, None] - 1, 0.975) * np.sqrt(figures.variance)
        value = figures.value
        return {name: value, f"{name}_low": value - margin, f"{name}_high": value + margin}

    def _of_communities(
        self, parts: dict[str, np.ndarray], drawn: dict[str, list[np.ndarray]]
    ) -> dict[str, np.ndarray]:
        values = self._figures(parts["before"], parts["after"], drawn)
        rates = [self.domains.quotients(parts[p] / self.years, self.forest) for p in COMPONENTS]
        components = np.stack([*rates, values["amount_change"] - sum(rates)], axis=1)
        followed = self.forest * self.folded.stands["followed"].values[self.rows, None]
        components[self.domains.quotients(followed, self.forest)[:, 0] < MOST_FOLLOWED] = np.nan
        return values | {"amount_components": components}

    def _of_species(self, measure: str) -> dict[str, np.ndarray]:
        before, after = (
            amounts_of(self.folded.stands, f"{measure}_{part}")[self.rows].tocsc()
            for part in ("before", "after")
        )
        firsts = range(0, before.shape[1], SPECIES_AT_ONCE)
        blocks = [
            self._figures(before[:, block].toarray(), after[:, block].toarray(), {})
            for block in (slice(first, first + SPECIES_AT_ONCE) for first in firsts)
        ]
        return {f"species_{n}": np.hstack([block[n] for block in blocks]) for n in blocks[0]}

    def _by_region(self, values: np.ndarray) -> np.ndarray:
        filled = np.full((len(self.regions), *values.shape[1:]), np.nan)
        filled[self.regions.get_indexer(self.found)] = values
        return filled
