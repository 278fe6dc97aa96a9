"""Component communities and functional groups of species, at the scale of a continent."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import fit_change, fit_communities, fit_groups, fit_posterior, predict, run_study
    from .errors import InputError
    from .inputs.fia.read import read_fia
    from .inputs.table import read_table
    from .queries import motif_table, predict_function
    from .store.runs import open_run, runs

__all__ = [
    "InputError",
    "fit_change",
    "fit_communities",
    "fit_groups",
    "fit_posterior",
    "motif_table",
    "open_run",
    "predict",
    "predict_function",
    "read_fia",
    "read_table",
    "run_study",
    "runs",
]

# Imported on first use, so that `biodivdask --help` need not wait for numba and Dask.
_MODULES = {
    "InputError": "errors",
    "fit_change": "api",
    "fit_communities": "api",
    "fit_groups": "api",
    "fit_posterior": "api",
    "motif_table": "queries",
    "open_run": "store.runs",
    "predict": "api",
    "predict_function": "queries",
    "read_fia": "inputs.fia.read",
    "read_table": "inputs.table",
    "run_study": "api",
    "runs": "store.runs",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
