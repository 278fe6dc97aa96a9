from . import figures
from .analyses.change.api import fit_change
from .analyses.communities.api import fit_communities, fit_posterior
from .analyses.communities.means import communities_by
from .analyses.communities.misfits import worst_plots
from .analyses.communities.names import community_names, name_community
from .analyses.communities.queries import (
    best_fit,
    community_species,
    plot_table,
)
from .analyses.effects.api import fit_effects
from .analyses.estimates.api import estimate
from .analyses.groups.api import fit_groups
from .analyses.groups.predicting import predict_function
from .analyses.groups.queries import group_effects, group_interactions, group_table, motif_table
from .analyses.prediction.api import predict
from .analyses.revision.queries import stack_runs
from .analyses.shifts.api import find_shifts, fit_shifts
from .api.opening import open_run, open_simulation
from .api.running import run_study, simulate
from .demo import write_demo
from .errors import Doubt, InputError, RunError
from .readers.api import fetch_fia, read_fia, read_table
from .report.export import export
from .report.listing import runs
from .report.page import write_report
from .version import __version__

__all__ = [
    "Doubt",
    "InputError",
    "RunError",
    "__version__",
    "best_fit",
    "communities_by",
    "community_names",
    "community_species",
    "estimate",
    "export",
    "fetch_fia",
    "figures",
    "find_shifts",
    "fit_change",
    "fit_communities",
    "fit_effects",
    "fit_groups",
    "fit_posterior",
    "fit_shifts",
    "group_effects",
    "group_interactions",
    "group_table",
    "motif_table",
    "name_community",
    "open_run",
    "open_simulation",
    "plot_table",
    "predict",
    "predict_function",
    "read_fia",
    "read_table",
    "run_study",
    "runs",
    "simulate",
    "stack_runs",
    "worst_plots",
    "write_demo",
    "write_report",
]
