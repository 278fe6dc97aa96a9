"""A result in plain text."""

import xarray as xr

from ..analyses.listed import analyses_in
from ..data.provenance import notes_of
from ..store.schema import DATA


def summarise(run: xr.DataTree) -> str:
    data = DATA.find(run)
    blocks = [] if data is None else [notes_of(data)]
    for analysis in analyses_in(run):
        blocks += analysis.summary(run)
    return "\n\n".join(filter(None, blocks))
