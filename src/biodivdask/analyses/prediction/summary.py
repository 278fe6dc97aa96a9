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
            shares = (
                shown[f"theta{end}"].sel(community=number).values for end in ("", "_low", "_high")
            )
            cells = [
                None if np.isnan(mean) else f"{mean:.2f} ({low:.2f}-{high:.2f})"
                for mean, low, high in zip(*shares, strict=True)
            ]
            columns[f"community {number}"] = np.array(cells), "{}"
    if "predicted" in shown:
        for name, values in zip(shown["function"].values, shown["predicted"].values, strict=True):
            columns[f"predicted {printable(name)}"] = values, "{:.5g}"
    columns["unknown"] = shown["unknown_share"], "{:.0%}"
    plots = prediction.sizes["plot"]
    which = f"The first {MOST_PLOTS} of {plots:,} plots" if plots > MOST_PLOTS else "The plots"
    return [further_notes(prediction, DATA.of(run)), f"{which}:\n{text_table(columns)}"]
