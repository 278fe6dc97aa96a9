"""The shifts in the terminal, the report and the exports."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

from ...data.provenance import notes_of
from ...display.exhibits import Finding, PageTable, View
from ...display.text import frame_as_text, printable, text_table
from ...display.tidy import NamedTables, tidy, tidy_along
from ..communities.names import community_labels
from .variables import SHIFTS

SURE = 0.9  # of the selected number


def summary(run: xr.DataTree) -> Iterator[str]:
    shifts = SHIFTS.of(run)
    yield "\n".join(filter(None, [_count(shifts), _sites(shifts), notes_of(shifts), *_doubts(run)]))
    columns = {"shifts": (shifts["number"], "{}")}
    for name, style in (
        ("probability", "{:.2f}"),
        ("log_likelihood", "{:.2f}"),
        ("criterion", "{:.1f}"),
    ):
        if name in shifts:
            columns[name.replace("_", "-")] = shifts[name], style
    if shifts.sizes["number"] > 1:
        yield text_table(columns)
    if shifts.sizes["shift"]:
        yield frame_as_text(_table(run))


def _count(shifts: xr.Dataset) -> str:
    along, count = printable(shifts.attrs["along"]), int(shifts["selected_shifts"])
    first, last = (_when(shifts, shifts["survey_time"].values[end]) for end in (0, -1))
    series = f"Along {along}, in {shifts.sizes['survey']:,} surveys from {first} to {last},"
    if shifts.sizes["community"] == 1:
        return f"{series} there is one community, and so no shift."
    times = {1: "once", 2: "twice"}.get(count, f"{count} times")
    if count:
        return f"{series} the shares shifted {times}."
    beyond = " that a trend or a slow wander would not explain" if "probability" in shifts else ""
    return f"{series} there is no shift{beyond}."


def _sites(shifts: xr.Dataset) -> str:
    if sites := shifts.attrs["sites"]:
        return f"Plots that share their {printable(sites)} are visits to one site."
    return "No column names sites." if shifts["survey_plots"].max() > 1 else ""


def _when(shifts: xr.Dataset, value: np.generic) -> str:
    if not isinstance(value, np.datetime64):
        return f"{value:.7g}"
    is_brief = np.ptp(shifts["survey_time"].values) < np.timedelta64(30, "D")
    return np.datetime_as_string(value, "m" if is_brief else "D").replace("T", " ")


def _table(run: xr.DataTree) -> pd.DataFrame:
    shifts = SHIFTS.of(run)
    names, shares, rows = community_labels(run, int(shifts["K"])), shifts["regime_share"].values, []
    for number, (before, after) in enumerate(pairwise(shares)):
        ends = (shifts[f"time{end}"].values[number] for end in ("", "_low", "_high"))
        time, low, high = (_when(shifts, end) for end in ends)
        rose, fell = (
            f"{names[k]}, from {before[k]:.0%} to {after[k]:.0%}"
            for k in ((after - before).argmax(), (after - before).argmin())
        )
        rows.append((time, f"{low} to {high}", rose, fell))
    return pd.DataFrame(rows, columns=["shift", "95% interval", "rose most", "fell most"])


def page_tables(run: xr.DataTree, view: View) -> Iterator[PageTable]:
    if len(table := _table(run)):
        title = "Shifts, with the mean shares of the regimes on either side"
        yield PageTable.of(title, table, "rose most", "fell most")


def findings(run: xr.DataTree, view: View) -> Iterator[Finding]:
    yield Finding(_count(SHIFTS.of(run)), " ".join(_doubts(run)))
    for time, interval, rose, fell in _table(run).to_numpy():
        yield Finding(
            f"At {time} (95% interval {interval}), the greatest gain was of community {rose}, and "
            f"the greatest loss of community {fell}."
        )


def _doubts(run: xr.DataTree) -> Iterator[str]:
    shifts = SHIFTS.of(run)
    count = int(shifts["selected_shifts"])
    if "probability" not in shifts:
        yield "The method of LDATS also takes a steady trend or a slow wander for shifts."
    elif (own := float(shifts["probability"][count])) < SURE:
        second = int(shifts["probability"].to_series().drop(count).idxmax())
        yield (
            f"The number of shifts is uncertain: {count} has a probability of {own:.0%}, and "
            f"{second} of {float(shifts['probability'][second]):.0%}."
        )
    if 0 < count == shifts.sizes["number"] - 1:
        yield f"No more shifts than {count} were looked for."


def methods(run: xr.DataTree) -> Iterator[str]:
    settings = SHIFTS.of(run).attrs
    seasons = f", a cycle of {settings['season']}" if settings["season"] else ""
    if settings["method"] == "ldats":
        yield (
            f"Change points along {settings['along']} were found as in Christensen et al. (2018), "
            f"with a multinomial regression on a constant{seasons} in each segment. Their "
            "posterior was computed exactly, by dynamic programming."
        )
        return
    yield (
        f"Shifts along {settings['along']} were modelled as steps in the mean shares, at least "
        f"{settings['shortest']} surveys apart, beside a linear trend{seasons} and a Gaussian "
        "process. Their number was chosen by marginal likelihood, and their intervals were "
        "averaged over posterior draws of the communities."
    )


def tables(run: xr.DataTree, view: View) -> NamedTables:
    shifts = SHIFTS.of(run)
    yield "shifts", tidy_along(shifts, "shift")
    yield "numbers_of_shifts", tidy_along(shifts, "number")
    yield "regimes", tidy(shifts[["regime_share"]])
    yield "surveys", tidy_along(shifts, "survey", "community")
