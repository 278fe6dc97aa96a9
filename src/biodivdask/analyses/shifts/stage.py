"""The search for shifts in a run, as the part `shifts`."""

from typing import Any, Self

import numpy as np
import xarray as xr

from ...data.dataset import without_nan
from ...data.roles import columns_or, named_like_sites, place_numbers, roles_of
from ...data.variables import per_plot, positions
from ...engine.plan import Plan
from ...engine.shards import Cost, Shard
from ..communities.stage import CommunitiesStage
from ..communities.unshrunk import StageOnShares
from .axis import Axis
from .settings import Shifting
from .shards import in_run
from .variables import SHIFTS


class ShiftsStage(StageOnShares):
    name, noun = SHIFTS.name, "searches for shifts"
    settings: Shifting

    @classmethod
    def planned(cls, plan: Plan) -> Self | None:
        settings, communities = plan.section(Shifting), plan.stage(CommunitiesStage)
        return cls(plan, communities, settings) if settings and communities else None

    def __init__(self, plan: Plan, communities: CommunitiesStage, settings: Shifting) -> None:
        super().__init__(plan, communities)
        data, roles = plan.data, roles_of(plan.data)
        time = str(per_plot(data, settings.time).name)
        sites = roles.place or (roles.naming_apart_from(time) if len(roles.naming) > 1 else ())
        named = [name for name in named_like_sites(data) if name != time]
        self.sites = columns_or(settings.location, sites or named)
        place = place_numbers(data, self.sites)
        totals = without_nan(plan.counts).sum(axis=1)
        self.axis = Axis(positions(data, settings.time), place, totals, settings)
        self.settings, self.arrays = settings, self.axis.line

    def shards(self, data_hash: str, k: int) -> list[Shard]:
        surveys = len(self.axis.first)
        cost = Cost(0.1 + 2e-8 * k * surveys**3, 300 * k * surveys**2)
        return [Shard.of(f"shifts-K{k}", in_run, data_hash, {"method": self.settings.method}, cost)]

    def part(self, found: dict[str, Any], k: int) -> xr.Dataset:
        part = self.axis.part(found, np.arange(1, k + 1))
        return part.assign_coords(K=k).assign_attrs(sites=" and ".join(self.sites))
