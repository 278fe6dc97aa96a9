"""The time or gradient: from the user's column to surveys, and from their gaps back to dates."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data.provenance import with_notes
from ...data.variables import in_years
from ...errors import InputError, some
from ...methods.mixture.posterior.diagnostics import INTERVAL
from ...methods.shifts.series import Surveys, seasons
from .settings import Shifting
from .shards import Timeline
from .variables import SHIFTS

FEWEST_TIMES, FEWEST_FOR_SEASONS = 5, 12
MOST_SURVEYS = {"steps": 500, "ldats": 1000}  # more times than this are pooled with neighbours
SHORTEST = 1 / 20  # of the series; what is briefer is an episode, and no regime
DAYS_IN_A_YEAR = 365.2425


class Axis:
    """`positions` has a number or a date for each plot, or NaN."""

    def __init__(
        self, positions: pd.Series, place: np.ndarray, totals: np.ndarray, settings: Shifting
    ) -> None:
        kept, self.name = positions.notna().to_numpy(), str(positions.name)
        self.settings, self.are_dates = settings, positions.dtype.kind == "M"
        self.note, known = "", positions[kept]
        if not kept.all():
            lacking = f"{(~kept).sum():,} ({some(positions.index[~kept])})"
            self.note = f"Plots left out of the shifts, for want of {self.name!r}: {lacking}."
        times = (in_years(known) if self.are_dates else known).to_numpy(float)
        surveys = Surveys.of(times, MOST_SURVEYS[settings.method])
        if (count := len(surveys.first)) < FEWEST_TIMES:
            raise InputError(
                f"{self.name!r} has {count} values, and shifts need at least {FEWEST_TIMES}. To "
                "compare a few surveys, use `effects` or `change`."
            )
        by_survey = known.groupby(surveys.of_plot)
        self.first, self.last = by_survey.min().to_numpy(), by_survey.max().to_numpy()
        by_default = 1 if settings.method == "ldats" else max(2, int(SHORTEST * count))
        if 2 * (shortest := settings.shortest or by_default) > count:
            raise InputError(f"Among {count:,} times, --shortest can be at most {count // 2:,}.")
        most = min(settings.max_shifts, count // shortest - 1)
        place = np.unique(place[kept], return_inverse=True)[1]
        period = self._period(surveys.middle)
        self.line = Timeline(kept, surveys, place, totals[kept], period, most, shortest)

    def _period(self, times: np.ndarray) -> float | None:
        """In the unit of the times, which for dates is the year."""
        season = self.settings.season
        if season == "none" or (season is None and not self.are_dates):
            return None
        if season == "year" and not self.are_dates:
            raise InputError(f"{self.name!r} holds numbers, so give --season in their unit.")
        period = 1.0
        if isinstance(season, float):
            is_year = self.are_dates and 365 <= season <= 366
            period = 1 if is_year else season / (DAYS_IN_A_YEAR if self.are_dates else 1)
        spread = seasons(times, period, 1).var(axis=0).sum()  # 1 if even around the cycle
        is_whole_days = self.are_dates and period * DAYS_IN_A_YEAR < 2 and not self._has_hours()
        is_shown = spread > 0.1 and np.ptp(times) >= 1.5 * period and not is_whole_days
        if is_shown and len(times) >= FEWEST_FOR_SEASONS:
            return period
        if season is None:
            return None
        unit = "For dates it is in days, or `year`. " if self.are_dates else ""
        raise InputError(
            f"The surveys cannot show a --season of {season}. {unit}It takes {FEWEST_FOR_SEASONS} "
            "times, at different points of the cycle, over one and a half cycles."
        )

    def _has_hours(self) -> bool:
        return bool((self.first != self.first.astype("datetime64[D]")).any())

    def part(self, found: dict[str, Any], communities: Any) -> xr.Dataset:
        values = dict(found)
        gaps, reached = values.pop("gaps"), values["chance"].cumsum(axis=1)
        low, high = ((reached < end).sum(axis=1) for end in INTERVAL)
        before, after = self.last[gaps], self.first[gaps + 1]
        values |= {
            "selected_shifts": len(gaps),
            "time": before + (after - before) / 2,
            # Where times were pooled, the shift may lie within a survey.
            "time_low": self.first[np.minimum(low, gaps)],
            "time_high": self.last[np.maximum(high, gaps) + 1],
            "last_before": before,
            "first_after": after,
            "survey_time": self.first + (self.last - self.first) / 2,
            "survey_plots": self.line.surveys.plots,
        }
        coords = {
            "shift": np.arange(1, len(gaps) + 1),
            "regime": np.arange(1, len(gaps) + 2),
            "number": np.arange(
                len(found["probability" if "probability" in found else "criterion"])
            ),
            "community": communities,
        }
        part = SHIFTS.build(values, coords).assign_attrs(
            along=self.name,
            method=self.settings.method,
            season=self._season_in_words(),
            shortest=self.line.shortest,
        )
        return with_notes(part, self.note)

    def _season_in_words(self) -> str:
        if (period := self.line.period) is None:
            return ""
        if not self.are_dates:
            return f"{period:g}"
        return "a year" if period == 1 else f"{period * DAYS_IN_A_YEAR:g} days"
