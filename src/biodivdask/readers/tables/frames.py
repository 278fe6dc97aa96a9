"""A DataFrame's index, as the columns that a file would have."""

from pathlib import Path

import pandas as pd

from ...data.headings import names_plots, names_species
from ..settings import TableLayout


def by_index_levels(source: Path | pd.DataFrame, layout: TableLayout) -> TableLayout:
    """All the levels of a frame's index name its plots, but for those with another role."""
    levels = source.index.names if isinstance(source, pd.DataFrame) else []
    if len(levels) < 2 or not all(levels) or layout.plot or layout.transpose:
        return layout
    taken = {name.casefold() for name in [*layout.metadata, *layout.drop, *layout.species]}
    plot = [n for n in map(str, levels) if n.casefold() not in taken and not names_species(n)]
    return layout.model_copy(update={"plot": tuple(plot)})


def as_saved(frame: pd.DataFrame, layout: TableLayout) -> pd.DataFrame:
    """A frame as a file would hold it: an index that labels the rows becomes the first column."""
    first = frame.iloc[:, 0]
    row_numbers = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    may_label = (
        isinstance(first.name, str)
        and first.name not in layout.keep
        and (names_plots(first.name) or first.dtype.kind not in "biuf" or first.is_unique)
    )
    if row_numbers and (layout.plot or may_label):
        return frame
    labels = frame.index.to_frame(index=False).set_axis(
        [str(n or "") for n in frame.index.names], axis=1
    )
    return pd.concat([labels, frame.reset_index(drop=True)], axis=1)
