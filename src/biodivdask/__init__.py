"""Component communities and functional groups of species, at the scale of a continent."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import (
        fit_change,
        fit_communities,
        fit_groups,
        fit_posterior,
        predict,
        run_study,
        simulate,
    )
    from .errors import InputError, RunError
    from .inputs.fetch import fetch_fia
    from .inputs.fia.read import read_fia
    from .inputs.table import read_table
    from .queries import motif_table, predict_function
    from .store.runs import open_run, open_simulation, runs
    from .store.stack import stack_runs

__all__ = [
    "InputError",
    "RunError",
    "fetch_fia",
    "fit_change",
    "fit_communities",
    "fit_groups",
    "fit_posterior",
    "motif_table",
    "open_run",
    "open_simulation",
    "predict",
    "predict_function",
    "read_fia",
    "read_table",
    "run_study",
    "runs",
    "simulate",
    "stack_runs",
]

# Imported on first use, so that `biodivdask --help` need not wait for numba and Dask.
_EXPORTS = {
    "api": "fit_change fit_communities fit_groups fit_posterior predict run_study simulate",
    "errors": "InputError RunError",
    "inputs.fetch": "fetch_fia",
    "inputs.fia.read": "read_fia",
    "inputs.table": "read_table",
    "queries": "motif_table predict_function",
    "store.runs": "open_run open_simulation runs",
    "store.stack": "stack_runs",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
