"""Component communities in plot-by-species counts, at the scale of a continent."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import InputError
    from .inputs.fia.read import read_fia
    from .inputs.table import read_table
    from .pipeline import fit_communities
    from .store.runs import open_run, runs

__all__ = ["InputError", "fit_communities", "open_run", "read_fia", "read_table", "runs"]

# Imported on first use, so that `biodivdask --help` need not wait for numba and Dask.
_MODULES = {
    "InputError": "errors",
    "fit_communities": "pipeline",
    "open_run": "store.runs",
    "read_fia": "inputs.fia.read",
    "read_table": "inputs.table",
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
