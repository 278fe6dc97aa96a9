"""Mean shares of groups of plots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...data.dataset import sparse_counts
from ...data.roles import place_numbers, roles_of
from ...data.variables import in_one_spelling, plot_column
from ...errors import InputError
from ...methods.regression.means import group_means
from ...store.schema import DATA, Run, opened
from .queries import best_fit, posterior_at, shares_of
from .unshrunk import unshrunk_of
from .variables import COMMUNITIES


def communities_by(run: Run, variable: str | Sequence[str], k: int | None = None) -> pd.DataFrame:
    """For each value of a variable, or each combination of several: its plots and mean shares.

    At a K that has intervals, the means are free of the prior's pull, and `community_1_low`,
    `community_1_high` and so on are the ends of their 95% intervals.
    """
    run = opened(run, COMMUNITIES)
    names = [variable] if isinstance(variable, str) else list(variable)
    if not names:
        raise InputError("Name at least one variable.")
    categories = [_in_one_spelling(plot_column(DATA.of(run), name)) for name in names]
    grouped = categories[0].groupby(categories, dropna=False)
    plots = grouped.size().rename("plots")
    tables = [
        pd.DataFrame(own, plots.index, [f"community_{n + 1}{end}" for n in range(own.shape[1])])
        for own, end in zip(
            mean_shares(run, grouped.ngroup().to_numpy(), k), ("", "_low", "_high"), strict=False
        )
    ]
    return pd.concat([plots, *tables], axis=1)


def _in_one_spelling(column: pd.Series) -> pd.Series:
    return column if column.dtype.kind in "biufM" else in_one_spelling(column.astype(str))


def mean_shares(run: Run, group: np.ndarray, k: int | None) -> tuple[np.ndarray, ...]:
    """By group and community, and then any ends of their intervals. A plot of -1 is in no group."""
    best, data, kept = best_fit(run, k), DATA.of(run), group >= 0
    posterior = posterior_at(run, best.sizes["community"])
    if posterior is None or "theta_unshrunk" not in posterior:
        return (shares_of(best)[kept].astype(float).groupby(group[kept]).mean().to_numpy(),)
    own = unshrunk_of(posterior, sparse_counts(data)).rows(kept)
    place = place_numbers(data, roles_of(data).place)[kept]
    return group_means(own.shares, group[kept], place, own.errors())
