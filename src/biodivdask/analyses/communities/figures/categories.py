"""Any category of the plots, as the colours or the panels of a figure."""

import numpy as np
from matplotlib.patches import Patch

from ....data.variables import as_labels, as_variable, plot_column
from ....display.palette import palette
from ....display.style import Figure, legend_below
from ....errors import InputError
from ....store.schema import DATA, Run
from ..variables import COMMUNITIES

MOST_CATEGORIES = 24


def categories_of(run: Run, by: str | None) -> dict[str, np.ndarray]:
    """A mask of the plots for each. Without a column, all plots are one."""
    if by is None:
        return {"": np.ones(COMMUNITIES.of(run).sizes["plot"], bool)}
    values = as_variable(plot_column(DATA.of(run), by))
    labels = as_labels(values).astype(object).fillna("not recorded")
    in_order = labels[values.sort_values(kind="stable").index].unique()
    if len(in_order) > MOST_CATEGORIES:
        raise InputError(
            f"{by!r} has {len(in_order):,} values, and a figure can show {MOST_CATEGORIES}."
        )
    return {label: (labels == label).to_numpy() for label in in_order}


def legend_of_categories(figure: Figure, categories: dict[str, np.ndarray]) -> None:
    patches = [Patch(color=colour) for colour in palette()[: len(categories)]]
    legend_below(figure, patches, list(categories))
