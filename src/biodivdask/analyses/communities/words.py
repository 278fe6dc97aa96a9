"""What each model is called, and what its shares are of."""

from typing import NamedTuple

import xarray as xr

from .queries import model_of


class Words(NamedTuple):
    model: str  # for the summary
    whole: str  # that shares are of
    method: str  # how a plot's data comes about


_CLUMPS = "Each plot held a Poisson number of clumps of each species, and "
WORDS = {
    "clumped": Words(
        "counts of individuals that come in clumps",
        "individuals",
        f"{_CLUMPS}each clump a logarithmic number of individuals, with a mean for each species.",
    ),
    "presence": Words(
        "a species is seen if the plot holds a clump of it",
        "clumps",
        f"{_CLUMPS}a species was recorded as present if it had any.",
    ),
    "amounts": Words(
        "cover, biomass or the like, in clumps",
        "abundance",
        f"{_CLUMPS}each clump a gamma-distributed amount, with a mean for each species.",
    ),
    "independent": Words(
        "each individual is an independent draw, as in Valle et al. (2014)",
        "individuals",
        "Each individual was taken for an independent draw.",
    ),
}


def words_of(fits: xr.Dataset) -> Words:
    return WORDS[model_of(fits)]
