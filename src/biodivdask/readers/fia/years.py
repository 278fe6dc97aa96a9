"""The newest complete five years of an inventory."""

import pandas as pd

SPAN = 5
LEAST_PANEL = 2 / 3  # a move from a five-year cycle to a seven-year one leaves 5/7


def latest_window(visits: pd.DataFrame) -> tuple[int, int]:
    """It ends with the last year that is complete in every state that is visited yearly."""
    panels = [state.value_counts().sort_index() for _, state in visits.groupby("STATECD")["INVYR"]]
    ends = [_last_complete(sizes) for sizes in panels]
    # An island that is visited once a decade would hold all the others back.
    yearly = [
        end
        for end, sizes in zip(ends, panels, strict=True)
        if len(sizes.loc[end - SPAN + 1 : end]) > SPAN / 2
    ]
    last = min(yearly or ends)
    return last - SPAN + 1, last


def _last_complete(sizes: pd.Series) -> int:
    usual = [sizes.loc[year - SPAN + 1 : year - 1].median() for year in sizes.index]
    return int(sizes.index[~(sizes < LEAST_PANEL * pd.Series(usual, sizes.index))][-1])
