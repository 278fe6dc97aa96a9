"""Every analysis, each after those that it builds on. They run, and are reported, in this order."""

import xarray as xr

from ..display.exhibits import Exhibit, View
from .analysis import Analysis
from .change import analysis as change
from .communities import analysis as communities
from .cube import analysis as cube
from .effects import analysis as effects
from .estimates import analysis as estimates
from .groups import analysis as groups
from .prediction import analysis as prediction
from .revision import analysis as revision
from .shifts import analysis as shifts
from .simulation import analysis as simulation

ANALYSES = (
    communities.ANALYSIS,
    change.ANALYSIS,
    effects.ANALYSIS,
    shifts.ANALYSIS,
    estimates.ANALYSIS,
    groups.ANALYSIS,
    cube.ANALYSIS,
    revision.ANALYSIS,
    prediction.ANALYSIS,
    simulation.ANALYSIS,
)


def analyses_in(run: xr.DataTree) -> list[Analysis]:
    return [analysis for analysis in ANALYSES if analysis.is_in(run)]


def checked_view(run: xr.DataTree, k: int | None, sigma: int | None) -> View:
    for analysis in ANALYSES:
        analysis.check_view(run, View(k, sigma))
    return View(k, sigma)


def exhibits_of(run: xr.DataTree, view: View) -> list[Exhibit]:
    return [exhibit for analysis in analyses_in(run) for exhibit in analysis.gallery(run, view)]
