"""The first plots of a prediction, in plain text."""

from typing import Any

import numpy as np
import xarray as xr

from ...data.provenance import further_notes
from ...display.text import printable, text_table
from ...store.schema import DATA
from .variables import PREDICTION

MOST_PLOTS = 20


def summary(run: xr.DataTree) -> list[str]:
    prediction = PREDICTION.of(run)
    shown = prediction.isel(plot=slice(MOST_PLOTS))
    columns: dict[str, Any] = {"plot": (list(map(printable, shown["plot"].values)), "{}")}
    if "theta" in shown:
        for number in shown["community"].values:
            cells = _with_intervals(shown.sel(community=number), "theta", "{:.2f} ({:.2f}-{:.2f})")
            columns[f"community {number}"] = cells, "{}"
    if "predicted" in shown:
        style = "{:.5g} ({:.5g} to {:.5g})" if "predicted_low" in shown else "{:.5g}"
        for name in shown["function"].values:
            cells = _with_intervals(shown.sel(function=name), "predicted", style)
            columns[f"predicted {printable(name)}"] = cells, "{}"
    columns["unknown"] = shown["unknown_share"], "{:.0%}"
    plots = prediction.sizes["plot"]
    which = f"The first {MOST_PLOTS} of {plots:,} plots" if plots > MOST_PLOTS else "The plots"
    return [further_notes(prediction, DATA.of(run)), f"{which}:\n{text_table(columns)}"]


def _with_intervals(plots: xr.Dataset, name: str, style: str) -> np.ndarray:
    ends = (plots[each].values for each in (name, f"{name}_low", f"{name}_high") if each in plots)
    rows = zip(*ends, strict=True)
    return np.array([None if np.isnan(row[0]) else style.format(*row) for row in rows])
