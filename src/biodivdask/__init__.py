"""Component communities and functional groups of species, at the scale of a continent."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import figures
    from .api import (
        fit_change,
        fit_communities,
        fit_groups,
        fit_posterior,
        predict,
        run_study,
        simulate,
    )
    from .demo import write_demo
    from .errors import InputError, RunError
    from .inputs.fetch import fetch_fia
    from .inputs.fia.read import read_fia
    from .inputs.table import read_table
    from .queries.communities import (
        best_fit,
        communities_by,
        community_species,
        plot_table,
        worst_plots,
    )
    from .queries.groups import group_table, motif_table, predict_function
    from .report.export import export
    from .report.page import write_report
    from .store.runs import open_run, open_simulation, runs
    from .store.stack import stack_runs

__all__ = [
    "InputError",
    "RunError",
    "best_fit",
    "communities_by",
    "community_species",
    "export",
    "fetch_fia",
    "figures",
    "fit_change",
    "fit_communities",
    "fit_groups",
    "fit_posterior",
    "group_table",
    "motif_table",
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

# Imported on first use, so that `biodivdask --help` need not wait for numba and Dask.
_EXPORTS = {
    "api": "fit_change fit_communities fit_groups fit_posterior predict run_study simulate",
    "demo": "write_demo",
    "errors": "InputError RunError",
    "inputs.fetch": "fetch_fia",
    "inputs.fia.read": "read_fia",
    "inputs.table": "read_table",
    "queries.communities": "best_fit communities_by community_species plot_table worst_plots",
    "queries.groups": "group_table motif_table predict_function",
    "report.export": "export",
    "report.page": "write_report",
    "store.runs": "open_run open_simulation runs",
    "store.stack": "stack_runs",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name == "figures":
        return import_module(".figures", __name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
